"""The log time of commands that a topic took before it was set to stamp them with the broker's clock."""

from collections.abc import Sequence
from contextlib import aclosing

from allotter import kafka
from allotter.settings import Settings
from allotter_services.recovery.records import Record

# Begins the key of a command that `allotter restore` wrote, with the time that it had before.
RESTORED = b"allotter.restored:"
_BY_BROKER = 1


class Stamps:
    """A sender's stamp counts only up to the next stamp of the broker, so a wrong clock cannot move time ahead.

    That depends on the log alone, and so holds alike for the allocator, a replay and an export.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._offsets = range(0)  # a run of records that their senders stamped
        self._latest: int | None = None  # the broker's stamp after that run

    async def times(self, records: Sequence[Record]) -> list[int]:
        return [it.timestamp if it.timestamp_type == _BY_BROKER else await self._bounded(it) for it in records]

    async def unbounded(self) -> bool:
        """Called when no stamp of the broker follows yet. Returns whether to look again."""
        return False

    async def _bounded(self, record: Record) -> int:
        if (record.key or b"").startswith(RESTORED):
            return record.timestamp
        while record.offset not in self._offsets:
            end, self._latest = await self._next_by_broker(record.offset)
            if self._latest is not None or not await self.unbounded():
                self._offsets = range(record.offset, end)
        return record.timestamp if self._latest is None else min(record.timestamp, self._latest)

    async def _next_by_broker(self, offset: int) -> tuple[int, int | None]:
        async with kafka.open_reader(self._settings, self._settings.topics().commands) as reader:
            reader.seek(offset)
            async with aclosing(reader.read_to()) as batches:
                async for records in batches:
                    for record in records:
                        if record.timestamp_type == _BY_BROKER:
                            return record.offset, record.timestamp
            return await reader.position(), None
