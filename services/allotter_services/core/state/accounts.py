"""What queues have used, as budgets count it: the charge times the milliseconds held."""

from typing import Final

from allotter.times import DAY, period_around
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally, add_to, add_under
from allotter_services.core.state.queues import Queue

_DAYS_KEPT: Final = 31  # the longest period


class Spending:
    """One queue's use in one period. It is linear in time between events, so each sum is a base and a rate."""

    def __init__(self, since: int, until: int) -> None:
        self.since, self.until = since, until
        self.base: Tally = {}
        self.rate: Tally = {}
        self._final: Tally = {}  # of the work that has an end: its charge times that, or the end of the period
        self._final_rate: Tally = {}

    def used(self, name: str, now: int) -> int:
        return self.base.get(name, 0) + self.rate.get(name, 0) * now

    def committed(self, name: str, now: int) -> int:
        """With what running work may still use. Work with no end counts only for what it has used."""
        return self.used(name, now) + self._final.get(name, 0) - self._final_rate.get(name, 0) * now

    def post(self, allocation: Allocation, sign: int, at: int) -> None:
        charge, ends_at = allocation.charge, allocation.grant.ends_at
        add_to(self.base, charge, -sign * max(at, self.since))
        add_to(self.rate, charge, sign)
        if ends_at is not None:
            add_to(self._final, charge, sign * max(self.since, min(ends_at, self.until)))
            add_to(self._final_rate, charge, sign)


class Accounts:
    """Kept for every queue, so that a budget set in the middle of a month counts all of it."""

    def __init__(self, allocations: dict[str, Allocation]) -> None:
        self._allocations = allocations
        self.days: dict[int, dict[str, Tally]] = {}  # the use of work that has ended, by day of UTC and by leaf
        self._spending: dict[str, Spending] = {}  # a cache, by budgeted queue

    def spending(self, queue: Queue, now: int) -> Spending:
        """For a queue with a budget."""
        known = self._spending.get(queue.path)
        if known is None or now >= known.until:
            known = self._spending[queue.path] = self._add_up(queue, now)
        return known

    def forget_budgets(self) -> None:
        self._spending = {}

    def start(self, allocation: Allocation, leaf: Queue) -> None:
        for queue in leaf.budgeted:
            if (spending := self._spending.get(queue.path)) is not None:
                spending.post(allocation, +1, allocation.grant.granted_at)

    def end(self, allocation: Allocation, leaf: Queue, now: int) -> None:
        grant = allocation.grant
        until = now if grant.ends_at is None else min(now, grant.ends_at)  # the end may be decided late
        for queue in leaf.budgeted:
            if (spending := self._spending.get(queue.path)) is not None:
                spending.post(allocation, -1, until)
        since = max(grant.granted_at, (now // DAY - _DAYS_KEPT + 1) * DAY)
        while since < until:
            day = since // DAY
            if day not in self.days:
                self.days = {it: use for it, use in self.days.items() if it > now // DAY - _DAYS_KEPT}
                self.days[day] = {}
            held = min(until, (day + 1) * DAY) - since
            add_under(self.days[day], leaf.path, allocation.charge, held)
            since += held

    def _add_up(self, queue: Queue, now: int) -> Spending:
        assert queue.budget is not None
        since, until = period_around(now, queue.budget.per)
        spending, beneath = Spending(since, until), queue.path + "."
        for day, by_leaf in self.days.items():
            for path, use in by_leaf.items() if day * DAY >= since else ():
                if path == queue.path or path.startswith(beneath):
                    add_to(spending.base, use)
        for allocation in self._allocations.values():
            if allocation.queue == queue.path or allocation.queue.startswith(beneath):
                spending.post(allocation, +1, allocation.grant.granted_at)
        return spending
