"""A pool's latest decisions that are news, however many heartbeats and questions have come since."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from allotter import AllotterError, Unreachable
from allotter_services.gateway.news import in_brief
from allotter_services.gateway.streaming.cache import Event
from allotter_services.views.results import Row

KEPT = 60
_SEARCHED = 100_000  # how many decisions from before the feed began are read, at most
_STRIDE = 2000


class Activity:
    def __init__(self, batch: Callable[[int, Event | None], Awaitable[list[Event]]]) -> None:
        self._batch = batch
        self._news: deque[Event] = deque(maxlen=KEPT)
        self._searching = asyncio.Lock()
        self._unread = self._floor = 0  # the ids after `_floor`, up to `_unread`, are still to be searched

    def start_after(self, id: int) -> None:
        self._unread, self._floor = id, max(id - _SEARCHED, 0)

    def take(self, event: Event) -> None:
        if event.is_news:
            self._news.append(event)

    @property
    def is_whole(self) -> bool:
        return len(self._news) == KEPT or self._unread <= self._floor

    async def latest(self) -> list[Row]:
        """Newest first. Until it is whole, each call searches a little further back."""
        async with self._searching:
            if not self.is_whole:
                await self._search()
        return [in_brief(event.decision()) for event in reversed(self._news)]

    async def _search(self) -> None:
        first = start = max(self._unread - _STRIDE, self._floor) + 1
        found, previous = [], None
        try:
            while start <= self._unread:
                events = await self._batch(start, previous)
                found += [event for event in events if event.is_news and event.id <= self._unread]
                previous, start = events[-1], events[-1].id + 1
        except Unreachable:
            raise
        except AllotterError:  # the log no longer reaches back so far
            self._floor = self._unread
        self._news = deque([*found, *self._news], maxlen=KEPT)
        self._unread = first - 1
