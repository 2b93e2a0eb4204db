"""Keeps a ledger up with a pool's committed decisions, one whole command at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from allotter import kafka
from allotter.decisions import Decision
from allotter.settings import Settings
from allotter_services.recovery.commands import whole_commands
from allotter_services.recovery.packing import Anchor
from allotter_services.recovery.records import Record
from allotter_services.recovery.snapshots import Restored, restore


class Follower:
    """`offset` is just after the last decision applied. `unfinished` are those read of a command that has not ended.

    Decisions are applied in a thread, to keep the event loop free. After a cancelled call, discard the follower.
    """

    def __init__(self, reader: kafka.TopicReader, restored: Restored) -> None:
        self.ledger = restored.ledger
        self.offset = restored.offset
        self.unfinished: list[Decision] = []
        self.snapshot_bytes = restored.size
        self.bytes_since_snapshot = 0
        self._reader = reader
        self._last_value = b""
        self.rewind()

    @property
    def anchor(self) -> Anchor:
        return Anchor.at(self.ledger.sequence, self.offset - 1, self._last_value)

    async def catch_up(self, end: int | None = None) -> None:
        """Read to the present end, or wait until the committed log reaches the offset `end`."""
        async for records in self._reader.read_to(end):
            await asyncio.to_thread(self._apply, records)

    async def poll(self, seconds: float) -> None:
        """Apply what arrives within `seconds`. An outage only makes it fall behind."""
        if records := await self._reader.poll(seconds, outage=None):
            await asyncio.to_thread(self._apply, records)

    def advance(self, last_offset: int, last_value: bytes, size: int) -> None:
        """Note `size` bytes of whole commands that are now in both the log and the ledger."""
        self.offset, self._last_value = last_offset + 1, last_value
        self.bytes_since_snapshot += size

    def rewind(self) -> None:
        """Read on from just after the ledger's last decision."""
        self.unfinished = []
        self._reader.seek(self.offset)

    def _apply(self, records: list[Record]) -> None:
        last = None
        for decisions, record in whole_commands(records, self.ledger, self.unfinished):
            for decision in decisions:
                self.ledger.apply(decision)
            last = record
        self.ledger.take_touched()  # a standby has no use for them, and hosts come and go
        if last:
            self.advance(last.offset, last.value or b"", sum([len(record.value or b"") for record in records]))


@asynccontextmanager
async def following(
    settings: Settings, pool: str | None = None, *, remember_commands: bool = True
) -> AsyncIterator[Follower]:
    """A follower at the newest good snapshot, or at the start of the log."""
    restored = await restore(settings, pool, remember_commands=remember_commands)
    async with kafka.open_reader(settings, settings.topics(pool).decisions) as reader:
        yield Follower(reader, restored)
