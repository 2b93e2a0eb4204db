"""Older decisions, for streams that start far back or fall behind. They take turns with one reader."""

import asyncio
from contextlib import AsyncExitStack, aclosing

from allotter import AllotterError, Settings, Unreachable, kafka
from allotter.archive import DecisionReader, Removed
from allotter_services.gateway.streaming.cache import Event, EventCache

_CACHE_BYTES = 32 * 2**20
_FETCH_BYTES = 2**20
_RECORDS_PER_READ = 1000
# A search starts at a multiple of this, so that streams at nearby positions share what it reads.
_ALIGNMENT = 100


class History:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = EventCache(_CACHE_BYTES)
        self._turn = asyncio.Lock()
        self._connection = AsyncExitStack()
        self._reader: DecisionReader | None = None
        self._reading: asyncio.Task[list[Event]] | None = None
        self._closed = False

    async def aclose(self) -> None:
        self._closed = True
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
        await self._connection.aclose()

    async def batch(self, start: int, previous: Event | None) -> list[Event]:
        """Events from a committed decision on. The one before it, if known, saves a search."""
        if events := self._cache.batch(start):
            return events
        async with self._turn:
            if self._reading:
                await asyncio.wait([self._reading])  # its stream may have left
            if events := self._cache.batch(start):
                return events
            if not self._closed:
                # A request's own task is cancelled again at every await, so it could not clean up after a consumer.
                reading = self._reading = asyncio.create_task(self._read(start, previous))
                reading.add_done_callback(lambda task: task.cancelled() or task.exception())
                await asyncio.wait([reading])
                if not reading.cancelled():
                    return reading.result()
        raise Unreachable(f"{self._settings.topics().decisions} is no longer being read")

    async def _read(self, start: int, previous: Event | None) -> list[Event]:
        topic = self._settings.topics().decisions
        if self._reader is None:
            opening = kafka.open_reader(self._settings, topic, max_partition_fetch_bytes=_FETCH_BYTES)
            self._reader = DecisionReader(await self._connection.enter_async_context(opening), self._settings)
        if previous and previous.id == start - 1:
            self._reader.seek(previous.offset + 1, start)
        else:
            try:
                await self._reader.find(start - start % _ALIGNMENT)
            except Removed:
                await self._reader.find(start)
        found: list[Event] = []
        async with aclosing(self._reader.read_to(max_records=_RECORDS_PER_READ)) as batches:
            async for records in batches:
                events = [Event.of(record) for record in records]
                for event in events:
                    if event.id == start or found:
                        found.append(event)
                    self._cache.add(event)
                if events[-1].id >= start:
                    break
        if not found:
            raise AllotterError(f"{topic} no longer holds decision {start}")
        return self._cache.batch(start) or found
