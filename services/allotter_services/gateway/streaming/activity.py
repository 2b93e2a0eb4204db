"""A pool's latest decisions that are news, however many heartbeats and questions have come since."""

import asyncio
from collections import deque

from allotter_services.gateway.news import in_brief
from allotter_services.gateway.streaming.cache import Event
from allotter_services.gateway.streaming.searching import Batches, search
from allotter_services.views.results import Row

KEPT = 60
_SEARCHED = 100_000  # how many decisions from before the feed began are read, at most
_STRIDE = 5000


class Activity:
    def __init__(self, batch: Batches) -> None:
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
        first = max(self._unread - _STRIDE, self._floor) + 1
        found = await search(self._batch, first, self._unread, lambda _: True)
        self._news = deque([*(found or ()), *self._news], maxlen=KEPT)
        self._unread = self._floor if found is None else first - 1
