"""Keeps a pool's state up with its committed decisions, and knows where in the log that state stands."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from allotter import kafka
from allotter.archive.decisions import DecisionReader, Record
from allotter.envelope import decode_decision
from allotter.settings import Settings
from allotter_services.allocator.state import PoolState
from allotter_services.allocator.state_process import StateProcess
from allotter_services.recovery.packing import Anchor, Cause
from allotter_services.recovery.snapshots import Start, find_start


class DecisionLog:
    """`offset` is just after the last decision in the state. After a cancelled call, discard this and the state."""

    def __init__(self, reader: DecisionReader, state: StateProcess, start: Start[Cause]) -> None:
        self.state = state
        self.offset = start.offset
        self.snapshot_bytes = start.size
        self.bytes_since_snapshot = 0
        self._reader = reader
        self._first_sequence = start.sequence
        self._first_cause = (start.anchor and start.anchor.cause) or start.loaded
        self._last_value = b""
        self.rewind()

    @property
    def sequence(self) -> int:
        return int(decode_decision(self._last_value)["id"]) if self._last_value else self._first_sequence

    @property
    def cause(self) -> Cause | None:
        """The last command that is wholly decided."""
        return Cause.of(decode_decision(self._last_value)) if self._last_value else self._first_cause

    @property
    def next_command(self) -> int:
        return cause.offset + 1 if (cause := self.cause) else 0

    @property
    def anchor(self) -> Anchor:
        return Anchor.at(self.sequence, self.offset - 1, self._last_value)

    async def catch_up(self, end: int | None = None) -> None:
        """Read to the present end, or wait until the committed log reaches the offset `end`."""
        async for records in self._reader.read_to(end):
            await self._apply(records)

    async def poll(self, seconds: float) -> None:
        """Apply what arrives within `seconds`. An outage only makes it fall behind."""
        if records := await self._reader.poll(seconds, outage=None):
            await self._apply(records)

    def advance(self, last_offset: int, last_value: bytes, size: int) -> None:
        """Note `size` bytes of whole commands that are now in both the log and the state."""
        self.offset, self._last_value = last_offset + 1, last_value
        self.bytes_since_snapshot += size

    def rewind(self) -> None:
        """Read on from just after the state's last decision."""
        self._reader.seek(self.offset, self.sequence + 1)

    async def _apply(self, records: Sequence[Record]) -> None:
        values = [(record.offset, record.value or b"") for record in records]
        if last := await self.state.call(PoolState.apply, values):
            self.advance(*last, sum([len(value) for _, value in values]))


@asynccontextmanager
async def recovering(settings: Settings) -> AsyncIterator[DecisionLog]:
    """A state at the newest good snapshot, or at the start of the log."""
    async with StateProcess(settings.pool) as state:
        start = await find_start(settings, settings.pool, lambda *snapshot: state.call(PoolState.load, *snapshot))
        async with kafka.open_reader(settings, settings.topics().decisions) as reader:
            yield DecisionLog(DecisionReader(reader, settings), state, start)
