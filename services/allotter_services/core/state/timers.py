"""What falls due next. Every timer follows from a deadline that the ledger stores."""

import heapq

from allotter_services.core.model.timers import Timer


class Timers:
    def __init__(self) -> None:
        self.due: dict[tuple[Timer, str], int] = {}
        self.postponed: dict[tuple[Timer, str], int] = {}  # the earliest that each may fall due
        self._heap: list[tuple[int, Timer, str]] = []  # may also hold timers since moved or cancelled

    def set(self, timer: Timer, name: str, due: int | None) -> None:
        """Set, move or, with None, cancel a timer."""
        key = timer, name
        if due is None:
            self.due.pop(key, None)
            if self.postponed:
                self.postponed.pop(key, None)
            return
        if self.postponed:
            due = max(due, self.postponed.get(key, 0))
        self.due[key] = due
        heapq.heappush(self._heap, (due, timer, name))
        if len(self._heap) > 2 * len(self.due) + 64:
            self._heap = sorted([(when, kind, its) for (kind, its), when in self.due.items()])

    def postpone(self, timer: Timer, name: str, until: int) -> None:
        self.postponed[timer, name] = until
        self.set(timer, name, self.due[timer, name])

    def may_be_due(self, now: int) -> bool:
        return bool(self._heap) and self._heap[0][0] <= now

    def first(self) -> tuple[int, Timer, str] | None:
        heap = self._heap
        while heap:
            due, timer, name = heap[0]
            if self.due.get((timer, name)) == due:
                return heap[0]
            heapq.heappop(heap)
        return None
