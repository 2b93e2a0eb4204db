"""The accountant's own ledger of a pool, which follows the log at its own pace."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from allotter.archive.decisions import DecisionReader, Record
from allotter.archive.errors import Removed
from allotter.decisions import Decision
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery.commands import whole_commands
from allotter_services.recovery.errors import LogLost

Note = Callable[[Decision], None]
_RECORDS_PER_STEP = 2000


class Trail:
    """Whenever other tasks run, the ledger is at the end of a command. `last` is that command's last record."""

    def __init__(self, reader: DecisionReader, ledger: Ledger, offset: int) -> None:
        self.ledger = ledger
        self.last: Record | None = None
        self._reader = reader
        self._unfinished: list[Decision] = []
        reader.seek(offset, ledger.sequence + 1)

    async def reach(self, sequence: int) -> None:
        """Go on to the command that has this decision, or to the log's end."""
        try:
            await self._reader.check()
        except Removed as error:
            raise LogLost(str(error)) from None
        if self.ledger.sequence >= sequence:
            return
        async with aclosing(self._reader.read_to(max_records=_RECORDS_PER_STEP)) as batches:
            async for records in batches:
                self._apply(records, lambda _: None, until=sequence)
                if self.last and self.ledger.sequence >= sequence:
                    self._unfinished.clear()
                    self._reader.seek(self.last.offset + 1, self.ledger.sequence + 1)
                    return

    async def catch_up(self, note: Note) -> AsyncGenerator[None]:
        """Go on to the log's present end, with a stop after each batch."""
        async with aclosing(self._reader.read_to(max_records=_RECORDS_PER_STEP)) as batches:
            async for records in batches:
                self._apply(records, note)
                yield

    async def await_more(self, note: Note) -> None:
        """Take the next batch, if one comes within a moment."""
        self._apply(await self._reader.poll(max_records=_RECORDS_PER_STEP), note)

    def _apply(self, records: Sequence[Record], note: Note, until: int | None = None) -> None:
        for decisions, last in whole_commands(records, self.ledger, self._unfinished):
            for decision in decisions:
                apply_decision(self.ledger, decision)
                note(decision)
            self.last = last
            if until is not None and self.ledger.sequence >= until:
                return
