"""What falls due next. Every timer follows from a deadline that the ledger stores."""

import heapq
from enum import IntEnum


class Timer(IntEnum):
    """Timers that fall due together go in this order."""

    SILENCE = 0
    ALLOCATION = 1
    MAX_WAIT = 2


class Timers:
    def __init__(self) -> None:
        self.due: dict[tuple[Timer, str], int] = {}
        self._heap: list[tuple[int, Timer, str]] = []  # may also hold timers since moved or cancelled

    def set(self, timer: Timer, name: str, due: int | None) -> None:
        """Set, move or, with None, cancel a timer."""
        if due is None:
            self.due.pop((timer, name), None)
            return
        self.due[timer, name] = due
        heapq.heappush(self._heap, (due, timer, name))
        if len(self._heap) > 2 * len(self.due) + 64:
            self._heap = sorted((when, *key) for key, when in self.due.items())

    def first(self) -> tuple[int, Timer, str] | None:
        heap = self._heap
        while heap and self.due.get(heap[0][1:]) != heap[0][0]:
            heapq.heappop(heap)
        return heap[0] if heap else None
