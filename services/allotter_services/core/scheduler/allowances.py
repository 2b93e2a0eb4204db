"""The limits that time puts on a request: its queues' budgets, its own booking, and the bookings to come."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.reasons import OverBudget, Reason
from allotter_services.core.model.resources import ResourceType, Tally, add_to
from allotter_services.core.scheduler.limits import QUEUE_LIMIT, Limit
from allotter_services.core.scheduler.rights import Rights
from allotter_services.core.scheduler.standings import Standing, Standings
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

QUEUE_BUDGET: Final = "queue_budget"
BOOKING_FULL: Final = "booking_full"

ChargePeaks = list[tuple[int, Tally]]


class BudgetLimit(Limit):
    """The charge that what is left of a budget would pay for, over a request's duration."""

    def __init__(self, standing: Standing, resource: str, remainder: int, duration: int | None, renews_at: int) -> None:
        super().__init__(QUEUE_BUDGET, standing, None, resource, max(0, remainder) // (duration or 1))
        self._remainder, self._duration, self._renews_at = max(0, remainder), duration, renews_at

    def covers(self, standings: Standings, other: Allocation) -> bool:
        return False  # a budget ends no running work

    def reason(self, asking: Allocation, resource: ResourceType, needed: int, alternative: int) -> Reason:
        return OverBudget(
            queue=self.standing.queue.path,
            resource=resource,
            needed=None if self._duration is None else needed * self._duration,
            left=self._remainder,
            renews_at=self._renews_at,
        )


class BookingLimit(Limit):
    def __init__(self, standing: Standing, resource: str, booking: Booking) -> None:
        super().__init__(BOOKING_FULL, standing, None, resource, booking.charge.held.get(resource, 0))
        self._booking, self.used = booking.name, booking.used.get(resource, 0)

    def covers(self, standings: Standings, other: Allocation) -> bool:
        return other.request.booking == self._booking


class Allowances(Follower):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._peaks: dict[str, ChargePeaks] = {}  # by limited queue

    def follow(self, changes: Changes) -> None:
        if changes.calendar or changes.configuration_before is not None:
            self._peaks = {}

    def limits(self, rights: Rights) -> list[Limit]:
        ledger, fence = self._ledger, rights.fence
        found = self.budgets(rights) if rights.leaf.queue.budgeted else []
        if rights.booking is not None:
            return self._of_booking(rights, ledger.bookings[rights.booking]) + found
        if fence is None or not ledger.policy.is_firm(rights.asking.request):
            return found
        for standing in rights.leaf.lineage:
            queue = standing.queue
            if queue.limit:
                if queue.path not in self._peaks:
                    self._peaks[queue.path] = charge_peaks(self._bookings_beneath(queue), 0)
                peak = self._highest(queue, [it for it in self._peaks[queue.path] if it[0] < fence.until])
                for name in [name for name in queue.limit if name in peak]:
                    limit = Limit(QUEUE_LIMIT, standing, None, name, queue.limit[name])
                    limit.used, limit.is_booked = peak[name], True
                    found.append(limit)
        return found

    def budgets(self, rights: Rights) -> list[Limit]:
        ledger, duration, found = self._ledger, self._longest_run(rights.asking), list[Limit]()
        for queue in reversed(rights.leaf.queue.budgeted):
            assert queue.budget is not None
            standing, spending = rights.standings.of[queue.path], ledger.accounts.spending(queue, ledger.time)
            promised = self._nominated(rights, standing, spending.until - ledger.time) if standing.nominations else {}
            for name, amount in queue.budget.amounts.items():
                remainder = amount - spending.committed(name, ledger.time + rights.delay) - promised.get(name, 0)
                if duration is not None or remainder <= 0:
                    found.append(BudgetLimit(standing, name, remainder, duration, spending.until))
        return found

    def headroom(self, booking: Booking, since: int, until: int) -> tuple[Tally, dict[str, str]]:
        """How much a booking may be charged for that period; and by type, the queue whose limit says so."""
        headroom: Tally = {}
        binding: dict[str, str] = {}
        for queue in [it for it in self._ledger.queues[booking.terms.queue].lineage if it.limit]:
            others = [it for it in self._bookings_beneath(queue) if it is not booking and it.overlaps(since, until)]
            peak = self._highest(queue, [(since, {}), *charge_peaks(others, since)])
            for name, most in queue.limit.items():
                if (left := max(0, most - peak.get(name, 0))) < headroom.get(name, most + 1):
                    headroom[name], binding[name] = left, queue.path
        return headroom, binding

    def _of_booking(self, rights: Rights, booking: Booking) -> list[Limit]:
        """Of the types that it did not book, a request takes what it can get on the booking's hosts."""
        ledger, found = self._ledger, list[Limit]()
        nominations = [it for it in ledger.earmarks.values() if it.waiter.request.booking == booking.name]
        leaving = [it for it in rights.standings.leaving.values() if it.request.booking == booking.name]
        for name in booking.charge.held:
            limit = BookingLimit(rights.leaf, name, booking)
            limit.incoming = sum([it.charge.get(name, 0) for it in nominations if it.waiter is not rights.asking])
            limit.leaving = sum([it.charge.get(name, 0) for it in leaving])
            found.append(limit)
        return found

    def _longest_run(self, asking: Allocation) -> int | None:
        """It does not shrink as a booking runs out, since nothing would wake the request when it came to fit."""
        duration, name = asking.request.duration, asking.request.booking
        if duration is None or name is None:
            return duration
        booking = self._ledger.bookings[name]
        return min(duration, booking.ends_at - booking.starts_at)

    def _nominated(self, rights: Rights, standing: Standing, time_left: int) -> Tally:
        """What those who are about to start beneath a queue may use."""
        total: Tally = {}
        for earmark in self._ledger.earmarks.values():
            waiter = earmark.waiter
            is_beneath = earmark.is_nomination and standing in rights.standings.of[waiter.queue].lineage
            if is_beneath and waiter is not rights.asking:
                add_to(total, earmark.charge, min(self._longest_run(waiter) or 0, time_left))
        return total

    def _bookings_beneath(self, queue: Queue) -> list[Booking]:
        ledger = self._ledger
        return [it for it in ledger.bookings.values() if queue in ledger.queue(it.terms.queue).lineage]

    def _highest(self, queue: Queue, peaks: ChargePeaks) -> Tally:
        """The most that these peaks come to, each with the work that could not be evicted and would still run."""
        policy, highest, ended = self._ledger.policy, dict[str, int](), 0
        firm = dict(queue.fixed if policy.preempt else queue.used)
        if not policy.preempt:
            add_to(firm, queue.booked, -1)
        for moment, booked in peaks:
            while firm and ended < len(queue.ending) and queue.ending[ended][0] <= moment:
                work, ended = queue.ending[ended][2], ended + 1
                if work.request.booking is None and policy.is_firm(work.request):
                    add_to(firm, work.charge, -1)
            for name in queue.limit:
                if total := booked.get(name, 0) + firm.get(name, 0):
                    highest[name] = max(total, highest.get(name, 0))
        return highest


def charge_peaks(bookings: list[Booking], since: int) -> ChargePeaks:
    """The sum of their charges whenever that reaches a new height in some type."""
    steps = [(max(it.starts_at, since), +1, at) for at, it in enumerate(bookings)]
    steps += [(it.ends_at, -1, at) for at, it in enumerate(bookings)]
    total: Tally = {}
    highest: Tally = {}
    peaks: ChargePeaks = []
    for moment, sign, at in sorted(steps):
        add_to(total, bookings[at].charge.held, sign)
        if higher := {name: amount for name, amount in total.items() if amount > highest.get(name, 0)}:
            highest |= higher
            peaks.append((moment, dict(total)))
    return peaks
