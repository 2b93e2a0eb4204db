"""The open streams. Each is only a position in its pool's feed, so a slow reader holds up no other."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from allotter import AllotterError, Settings
from allotter_services.gateway.metrics import STREAMS
from allotter_services.gateway.pacing import Pacer
from allotter_services.gateway.problems import Refused, refusal_of
from allotter_services.gateway.streaming.feed import Feed
from allotter_services.gateway.tokens import Caller

MOST_STREAMS = 10_000


@dataclass(frozen=True)
class Subscription:
    """`reader` says who is reading, and raises once that token may not, so that it is cut off within a heartbeat."""

    start: int
    subject: str | None
    heartbeat_seconds: float
    reader: Callable[[], Caller]


class Streams:
    def __init__(self, settings: Settings, most: int = MOST_STREAMS) -> None:
        self._settings = settings
        self._most = most
        self._open = 0
        self._closed = False
        self._feeds: dict[str, Feed] = {}
        self._pacer = Pacer(step=4, rest=2)
        STREAMS.set_function(lambda: self._open)

    def feed(self, pool: str) -> Feed:
        """Ask only for a pool that exists."""
        feed = self._feeds.get(pool)
        if self._closed:
            raise Refused(503, "unreachable", "the gateway is stopping")
        if feed is None or feed.failure:
            feed = self._feeds[pool] = Feed(self._settings.model_copy(update={"pool": pool}), self._pacer)
        return feed

    @contextmanager
    def open(self, feed: Feed, subscription: Subscription) -> Iterator[AsyncIterator[bytes]]:
        if self._open >= self._most:
            raise Refused(429, "too_many_streams", f"the gateway already has {self._most} open streams")
        self._open += 1
        try:
            with feed.in_use():
                yield self._events(feed, subscription)
        finally:
            self._open -= 1

    async def aclose(self) -> None:
        """End every stream. Their readers resume elsewhere."""
        self._closed = True
        await asyncio.gather(*(feed.aclose() for feed in self._feeds.values()))

    async def _events(self, feed: Feed, subscription: Subscription) -> AsyncIterator[bytes]:
        start, subject = subscription.start, subscription.subject
        # An id with no data is not an event, but it lets a reader that has had none resume from here.
        yield b"id: %d\nretry: 1000\n\n" % (start - 1)
        previous = None
        try:
            while not feed.failure:
                if start > feed.latest:
                    start = await feed.wait(subject, subscription.heartbeat_seconds)
                else:
                    await self._pacer.turn()
                caller = subscription.reader()
                if start > feed.latest:
                    yield b": heartbeat\nid: %d\n\n" % (start - 1)  # keeps proxies from closing a quiet stream
                    continue
                events = await feed.batch(start, previous)
                previous, start = events[-1], events[-1].id + 1
                wanted = b"".join(event.text_for(caller) for event in events if subject in (None, event.subject))
                yield wanted or b"id: %d\n\n" % previous.id
            failure: Exception = feed.failure
        except (AllotterError, Refused) as error:
            failure = error
        if not self._closed:
            problem = refusal_of(failure).problem.model_dump_json(exclude_none=True)
            yield b"event: problem\ndata: %b\n\n" % problem.encode()
