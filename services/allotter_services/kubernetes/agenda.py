"""Which allocations and hosts need another look, and when.

Nothing here says what to do. A look starts from the present state, so one look serves any number of causes.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Topic = Hashable

_FIRST_PAUSE_SECONDS = 0.1


@dataclass(slots=True)
class _Entry:
    topics: set[Topic] = field(default_factory=set)
    alarm: asyncio.TimerHandle | None = None
    deadlines: dict[Hashable, float] = field(default_factory=dict)
    pause: float = 0
    paused_until: float = 0


class Agenda:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.hosts: set[str] = set()
        self.stirred = asyncio.Event()
        self._entries: dict[str, _Entry] = defaultdict(_Entry)
        self._readers: dict[Topic, set[str]] = defaultdict(set)
        self._subject: str | None = None

    def mark(self, name: str) -> None:
        self.names.add(name)
        self.stirred.set()

    def mark_host(self, host: str) -> None:
        self.hosts.add(host)
        self.stirred.set()
        self.changed(("host", host))

    def mark_after(self, name: str, seconds: float) -> None:
        loop, entry = asyncio.get_running_loop(), self._entries[name]
        if entry.alarm and loop.time() < entry.alarm.when() <= loop.time() + seconds:
            return
        if entry.alarm:
            entry.alarm.cancel()
        entry.alarm = loop.call_later(seconds, self.mark, name)

    @contextmanager
    def looking_at(self, name: str) -> Iterator[None]:
        """What is read in the block is remembered, so that a change to it brings another look."""
        self._unsubscribe(name)
        self._subject = name
        try:
            yield
        finally:
            self._subject = None

    def reads(self, topic: Topic) -> None:
        if self._subject is not None:
            self._entries[self._subject].topics.add(topic)
            self._readers[topic].add(self._subject)

    def changed(self, topic: Topic, *, delay: float = 0) -> None:
        """A delay gathers the changes to a topic that changes often."""
        for name in self._readers.pop(topic, ()):
            if delay:
                self.mark_after(name, delay)
            else:
                self.mark(name)

    def has_waited(self, name: str, cause: Hashable, seconds: float) -> bool:
        """Whether that long has passed since this was first asked for the cause. If not, it is looked at then."""
        left = self._entries[name].deadlines.setdefault(cause, time.monotonic() + seconds) - time.monotonic()
        if left > 0:
            self.mark_after(name, left)
        return left <= 0

    def stop_waiting(self, name: str, *causes: Hashable) -> None:
        """For these causes, or else for all."""
        if entry := self._entries.get(name):
            entry.deadlines = {it: due for it, due in entry.deadlines.items() if causes and it not in causes}

    def back_off(self, name: str, longest: float = 30) -> None:
        """Each failure pauses the name for twice as long."""
        entry = self._entries[name]
        entry.pause = min(2 * entry.pause or _FIRST_PAUSE_SECONDS, longest)
        entry.paused_until = time.monotonic() + entry.pause
        self.mark(name)

    def is_paused(self, name: str) -> bool:
        """If so, it is looked at when the pause ends."""
        left = self._entries[name].paused_until - time.monotonic() if name in self._entries else 0
        if left > 0:
            self.mark_after(name, left)
        return left > 0

    def end_pauses(self) -> None:
        for name, entry in self._entries.items():
            if entry.pause:
                entry.pause = entry.paused_until = 0
                self.mark(name)

    def forget(self, name: str) -> None:
        self._unsubscribe(name)
        if (entry := self._entries.pop(name, None)) and entry.alarm:
            entry.alarm.cancel()

    def _unsubscribe(self, name: str) -> None:
        topics = self._entries[name].topics if name in self._entries else set()
        while topics:
            self._readers[topic := topics.pop()].discard(name)
            if not self._readers[topic]:
                del self._readers[topic]
