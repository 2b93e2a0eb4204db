"""What is decided and not yet being committed.

A transaction of its own costs a heartbeat's decision ten times the bytes that it needs in a compressed batch. So the
heartbeats that no one waits for are held for a few seconds, or until anything else is committed.
"""

import math
import time

from allotter.envelope import UNHURRIED_SECONDS
from allotter_services.allocator.batches import Batch

_MOST_HELD = 200  # compressing more would delay the command that they go with


class Outbox:
    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self._decisions = 0
        self._due = math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def add(self, batch: Batch) -> None:
        self.batches.append(batch)
        self._decisions += len(batch.values)
        may_wait = batch.is_unhurried and self._decisions < _MOST_HELD
        self._due = min(self._due, time.monotonic() + UNHURRIED_SECONDS * may_wait)

    def hurry(self) -> None:
        if self.batches:
            self._due = 0.0

    def take(self) -> list[Batch]:
        batches, self.batches, self._decisions, self._due = self.batches, [], 0, math.inf
        return batches
