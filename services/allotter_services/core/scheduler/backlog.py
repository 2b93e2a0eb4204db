"""The waiting requests of each queue in their order, and how long they have waited."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.deferral import Place
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger


class Level:
    """The requests of one queue and priority, and in a fair queue of one user, oldest first."""

    def __init__(self, priority: int) -> None:
        self.priority = priority
        self.ids: list[int] = []
        self.waiters: list[Allocation] = []


class Backlog(Follower):
    """A request is overdue after `hold_after`, and patient `hold_limit` after that."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._sort()
        self.now = 0
        self.next_change = 0  # `age` finds nothing before this
        self._start_clock()

    def follow(self, changes: Changes) -> None:
        if (waiter := changes.queued) is not None:
            self._add(waiter)
            self._young[waiter.name] = waiter
            self.next_change = min(self.next_change, waiter.since + self._ledger.policy.hold_after)
        if (waiter := changes.dequeued) is not None:
            levels, key = self.levels[waiter.queue], self._key(waiter)
            level = levels[key]
            at = bisect_left(level.ids, waiter.id)
            del level.ids[at], level.waiters[at]
            if not level.ids:
                del levels[key]
                if not levels:
                    del self.levels[waiter.queue]
            if self._young.pop(waiter.name, None) is None:
                self._overdue.pop(waiter.name, None)
        if changes.configuration_before is not None and self._fair != self._read_fair():
            self._sort()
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

    def rank(self, queue: str, user: str) -> int:
        """A user's recent use, which is 0 unless the queue is fair."""
        return self._ledger.recent_use.share((queue, user), self._ledger.time, self._ledger.capacity)

    def first_overdue(self, queue: str) -> Allocation | None:
        """By priority and age alone."""
        first = None
        for level in self.levels[queue].values() if queue in self.levels else []:
            oldest = level.waiters[0]
            if oldest.name not in self._young and (first is None or place_key(oldest) < place_key(first)):
                first = oldest
        return first

    def overdue_in_order(self, queue: str) -> Iterator[Allocation]:
        """In a fair queue, a user whose turn it is goes before the others even if not yet overdue."""
        taken = None
        for level in self._in_order(queue):
            if level.priority != taken:
                for waiter in level.waiters:
                    if waiter.name in self._young:
                        taken = level.priority
                        break
                    yield waiter

    def place_of(self, waiter: Allocation) -> tuple[int, Allocation]:
        """Its place in its queue, from 1, and the request that is first there."""
        levels, own, ahead = self._in_order(waiter.queue), self.levels[waiter.queue][self._key(waiter)], 0
        for level in levels[: levels.index(own)]:
            ahead += len(level.ids)
        return ahead + bisect_left(own.ids, waiter.id) + 1, levels[0].waiters[0]

    def _in_order(self, queue: str) -> list[Level]:
        levels = self.levels.get(queue, {})
        ranked = [(-key[0], self.rank(queue, key[1]), level.ids[0], key) for key, level in levels.items()]
        return [levels[it[3]] for it in sorted(ranked)]

    def _key(self, waiter: Allocation) -> tuple[int, str]:
        return waiter.request.priority, waiter.request.user if waiter.queue in self._fair else ""

    def _add(self, waiter: Allocation) -> None:
        levels, key = self.levels.setdefault(waiter.queue, {}), self._key(waiter)
        level = levels.get(key)
        if level is None:
            level = levels[key] = Level(key[0])
        level.ids.append(waiter.id)
        level.waiters.append(waiter)

    def _read_fair(self) -> set[str]:
        return {path for path, queue in self._ledger.queues.items() if queue.is_fair}

    def _sort(self) -> None:
        self._fair = self._read_fair()
        self.levels: dict[str, dict[tuple[int, str], Level]] = {}  # by queue, and by priority and user
        for waiter in self._ledger.waiting.values():
            self._add(waiter)

    def _start_clock(self) -> None:
        self._policy, self.now = self._ledger.policy, 0
        self._young: OrderedDict[str, Allocation] = OrderedDict(self._ledger.waiting)
        self._overdue: OrderedDict[str, Allocation] = OrderedDict()
        self.age(self._ledger.time)


def _first_since(waiters: "OrderedDict[str, Allocation]") -> int:
    return next(iter(waiters.values())).since if waiters else UNLIMITED


def place_key(waiter: Allocation) -> Place:
    return -waiter.request.priority, waiter.id
