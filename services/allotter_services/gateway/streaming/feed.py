"""The one reader of a pool's new decisions, and the streams that wait on it."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field

from allotter import AllotterError, Settings, Unreachable, kafka
from allotter.archive import DecisionReader
from allotter_services.gateway.pacing import Pacer
from allotter_services.gateway.shared_call import SharedCall
from allotter_services.gateway.streaming.activity import Activity
from allotter_services.gateway.streaming.cache import Event, EventCache
from allotter_services.gateway.streaming.history import History

log = logging.getLogger(__name__)

_RECENT_BYTES = 16 * 2**20
_RECORDS_PER_POLL = 250
_ANSWER_SECONDS = 10
_LINGER_SECONDS = 60


@dataclass(eq=False, slots=True)
class _Waiter:
    woken: asyncio.Future[None] = field(default_factory=asyncio.Future)
    first: int | None = None  # the id of the first decision that it wants


class Feed:
    """It ends when its log cannot be read, or when nobody has used it for a while."""

    def __init__(self, settings: Settings, pacer: Pacer) -> None:
        self.latest = 0  # the id of the last decision read
        self.failure: AllotterError | None = None
        self.catch_up = SharedCall(self._catch_up)
        self._settings = settings
        self._pacer = pacer
        self._recent = EventCache(_RECENT_BYTES)
        self._history = History(settings)
        self.activity = Activity(self.batch)
        self._waiters: dict[str | None, set[_Waiter]] = {}
        self._users = 0
        self._used_at = time.monotonic()
        self._reader: kafka.TopicReader | None = None
        self._opened = asyncio.Event()
        self._reading = asyncio.create_task(self._run())

    async def aclose(self) -> None:
        if not self.failure:
            self._end(Unreachable("the gateway is stopping"))
            self._reading.cancel()
        await asyncio.wait([self._reading])

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._used_at = time.monotonic()

    async def batch(self, start: int, previous: Event | None) -> list[Event]:
        """Consecutive events from an id that is at most `latest`."""
        return self._recent.batch(start) or await self._history.batch(start, previous)

    async def wait(self, subject: str | None, seconds: float) -> int:
        """Wait for a decision after `latest`, about this subject if there is one. Returns the id to go on from."""
        waiter = _Waiter()
        self._waiters.setdefault(subject, set()).add(waiter)
        timer = asyncio.get_running_loop().call_later(seconds, self._pacer.wake, waiter.woken)
        try:
            await waiter.woken
        finally:
            timer.cancel()
            others = self._waiters.get(subject, set())
            others.discard(waiter)
            if not others:
                self._waiters.pop(subject, None)
        return waiter.first or self.latest + 1

    async def _catch_up(self) -> int:
        """The id of the last decision that is committed now."""
        with self.in_use():
            async with kafka.answered(self._settings, _ANSWER_SECONDS):
                await self._opened.wait()
                end = await self._live_reader().end()
                while await self._live_reader().position() < end:
                    await asyncio.sleep(0.005)
        return self.latest

    def _live_reader(self) -> kafka.TopicReader:
        if self.failure:
            raise self.failure
        assert self._reader
        return self._reader

    async def _run(self) -> None:
        topic = self._settings.topics().decisions
        try:
            async with aclosing(self._history), kafka.open_reader(self._settings, topic) as reader:
                last = await kafka.last_decision(reader)
                self._reader, self.latest = reader, int(last["id"]) if last else 0
                self.activity.start_after(self.latest)
                self._opened.set()
                decisions = DecisionReader(reader, self._settings)
                decisions.seek(await reader.position(), self.latest + 1)
                while self._users or time.monotonic() < self._used_at + _LINGER_SECONDS:
                    for record in await decisions.poll(max_records=_RECORDS_PER_POLL):
                        self._take(Event.of(record))
                    await asyncio.sleep(0)  # a poll that has records at hand does not yield
                self._end(Unreachable(f"{topic} is no longer being read"))
        except AllotterError as error:
            self._end(error)
        except Exception as error:
            log.exception("cannot read the decisions", extra={"pool": self._settings.pool})
            self._end(AllotterError(f"cannot read {topic}: {error!r}"))

    def _take(self, event: Event) -> None:
        if event.id != self.latest + 1:
            raise AllotterError(f"decision {event.id} follows {self.latest} in pool {self._settings.pool!r}")
        self.latest = event.id
        self._recent.add(event)
        self.activity.take(event)
        for subject in (event.subject, None):
            for waiter in self._waiters.pop(subject, ()):
                waiter.first = event.id
                self._pacer.wake(waiter.woken)

    def _end(self, failure: AllotterError) -> None:
        self.failure = self.failure or failure
        self._opened.set()
        for waiters in self._waiters.values():
            for waiter in waiters:
                self._pacer.wake(waiter.woken)
