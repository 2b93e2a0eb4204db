"""Keeps a ledger up with a pool's committed decisions, one whole command at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from allotter import kafka
from allotter.archive.decisions import DecisionReader, Record
from allotter.decisions import Decision
from allotter.settings import Settings
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery.commands import whole_commands
from allotter_services.recovery.packing import unpack
from allotter_services.recovery.snapshots import find_start


class Follower:
    """`offset` is just after the last decision applied.

    Decisions are applied in a thread, to keep the event loop free. After a cancelled call, discard the follower.
    """

    def __init__(self, reader: DecisionReader, ledger: Ledger, offset: int) -> None:
        self.ledger = ledger
        self.offset = offset
        self._unfinished: list[Decision] = []
        self._reader = reader
        reader.seek(offset, ledger.sequence + 1)

    async def catch_up(self) -> None:
        """Read to the present end."""
        async for records in self._reader.read_to():
            await asyncio.to_thread(self._apply, records)

    def _apply(self, records: Sequence[Record]) -> None:
        for decisions, record in whole_commands(records, self.ledger, self._unfinished):
            for decision in decisions:
                apply_decision(self.ledger, decision)
            self.offset = record.offset + 1


@asynccontextmanager
async def following(
    settings: Settings, pool: str | None = None, *, remember_commands: bool = True
) -> AsyncIterator[Follower]:
    """A follower at the newest good snapshot or checkpoint, or at the start of the log."""
    settings = settings.model_copy(update={"pool": pool or settings.pool})
    load = partial(asyncio.to_thread, partial(unpack, remember_commands=remember_commands))
    start = await find_start(settings, None, load, full=remember_commands)
    async with kafka.open_reader(settings, settings.topics().decisions) as reader:
        ledger = start.loaded or Ledger(remember_commands=remember_commands)
        yield Follower(DecisionReader(reader, settings), ledger, start.offset)
