"""The waiting requests of each queue in their order, and how long they have waited."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger


class Level:
    """The requests of one queue and priority, oldest first."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.waiters: list[Allocation] = []


class Backlog(Follower):
    """A request is overdue after `hold_after`, and patient `hold_limit` after that."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.levels: dict[str, dict[int, Level]] = {}  # by queue and priority
        for waiter in ledger.waiting.values():
            self._add(waiter)
        self.now = 0
        self.next_change = 0  # `age` finds nothing before this
        self._start_clock()

    def follow(self, changes: Changes) -> None:
        if (waiter := changes.queued) is not None:
            self._add(waiter)
            self._young[waiter.name] = waiter
            self.next_change = min(self.next_change, waiter.since + self._ledger.policy.hold_after)
        if (waiter := changes.dequeued) is not None:
            levels = self.levels[waiter.queue]
            level = levels[waiter.request.priority]
            at = bisect_left(level.ids, waiter.id)
            del level.ids[at], level.waiters[at]
            if not level.ids:
                del levels[waiter.request.priority]
                if not levels:
                    del self.levels[waiter.queue]
            if self._young.pop(waiter.name, None) is None:
                self._overdue.pop(waiter.name, None)
        if changes.configuration_before is not None and self._ledger.policy != self._policy:
            self._start_clock()

    def age(self, now: int) -> tuple[list[str], list[str]]:
        """Move the clock. Returns the queues where a request has become overdue, and where one has become patient."""
        policy, overdue, patient = self._policy, dict[str, None](), dict[str, None]()
        self.now = max(self.now, now)
        while self._young and (first := next(iter(self._young.values()))).since + policy.hold_after <= now:
            self._overdue[first.name], overdue[first.queue] = self._young.pop(first.name), None
        while self._overdue and (first := next(iter(self._overdue.values()))).since <= self.patient_since:
            patient[self._overdue.pop(first.name).queue] = None
        self.next_change = min(_first_since(self._young) + policy.hold_after, self.next_patient_at())
        return list(overdue), list(patient)

    @property
    def patient_since(self) -> int:
        return self.now - self._policy.hold_after - self._policy.hold_limit

    def next_patient_at(self) -> int:
        return _first_since(self._overdue or self._young) + self._policy.hold_after + self._policy.hold_limit

    def first_overdue(self, queue: str) -> Allocation | None:
        first = None
        for level in self.levels[queue].values() if queue in self.levels else []:
            oldest = level.waiters[0]
            if oldest.name not in self._young and (first is None or oldest.request.priority > first.request.priority):
                first = oldest
        return first

    def overdue_in_order(self, queue: str) -> Iterator[Allocation]:
        levels = self.levels.get(queue, {})
        for priority in sorted(levels, reverse=True):
            for waiter in levels[priority].waiters:
                if waiter.name in self._young:
                    break
                yield waiter

    def place_of(self, waiter: Allocation) -> tuple[int, Allocation]:
        """Its place in its queue, from 1, and the request that is first there."""
        levels, priority = self.levels[waiter.queue], waiter.request.priority
        ahead = sum([len(level.ids) for other, level in levels.items() if other > priority])
        return ahead + bisect_left(levels[priority].ids, waiter.id) + 1, levels[max(levels)].waiters[0]

    def _add(self, waiter: Allocation) -> None:
        levels = self.levels.setdefault(waiter.queue, {})
        level = levels.get(waiter.request.priority)
        if level is None:
            level = levels[waiter.request.priority] = Level()
        level.ids.append(waiter.id)
        level.waiters.append(waiter)

    def _start_clock(self) -> None:
        self._policy, self.now = self._ledger.policy, 0
        self._young: OrderedDict[str, Allocation] = OrderedDict(self._ledger.waiting)
        self._overdue: OrderedDict[str, Allocation] = OrderedDict()
        self.age(self._ledger.time)


def _first_since(waiters: "OrderedDict[str, Allocation]") -> int:
    return next(iter(waiters.values())).since if waiters else UNLIMITED
