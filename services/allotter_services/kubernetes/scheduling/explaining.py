"""Asks the pool why requests still wait. Each question is a command in the log, so they are few."""

import heapq
import time

from allotter.commands import Explain
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.pool.link import command
from allotter_services.kubernetes.pool.mirror import Allocation, Mirror

PER_SECOND = 2

_SHARE_OF_TIME = 0.1  # an answer with an expected start can take the allocator a good part of a second
_FIRST_SECONDS = 2
_LONGEST_SECONDS = 600
_LONGEST_REST_SECONDS = 10


class Explainer:
    """Each request is asked about soon after it is queued, and then ever more rarely."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._due: list[tuple[float, float, str, str]] = []  # a heap of when, after what pause, the name and the id
        self._known: set[str] = set()
        self._asked_at = self._not_before = 0.0

    def follow(self, waiting: Allocation) -> None:
        if waiting.id not in self._known:
            self._known.add(waiting.id)
            heapq.heappush(self._due, (time.monotonic() + _FIRST_SECONDS, _FIRST_SECONDS, waiting.name, waiting.id))

    def questions(self) -> list[Json]:
        """One at most."""
        now = time.monotonic()
        while self._due and max(self._due[0][0], self._not_before) <= now:
            _, pause, name, id = heapq.heappop(self._due)
            if (it := self._mirror.allocations.get(name)) and it.id == id and not it.seats:
                pause, self._asked_at = min(4 * pause, _LONGEST_SECONDS), now
                heapq.heappush(self._due, (now + pause, pause, name, id))
                return [command(Explain, name=name)]
            self._known.remove(id)
        return []

    def on_answer(self) -> None:
        taken = time.monotonic() - self._asked_at
        self._not_before = self._asked_at + min(max(taken / _SHARE_OF_TIME, 1 / PER_SECOND), _LONGEST_REST_SECONDS)
