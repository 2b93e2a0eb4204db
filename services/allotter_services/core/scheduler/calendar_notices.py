"""Clears a host for the bookings and the maintenance that are starting there, and takes back what is needless."""

from allotter_services.core.model.allocations import Allocation, Notice
from allotter_services.core.model.calendar import STARTING, Booking
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.model.reasons import Drained, ForBooking, Reason
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.drains import first_drain
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.recorder import Recorder


class CalendarNotices:
    def __init__(self, recorder: Recorder, matcher: Matcher) -> None:
        self._recorder, self._ledger, self._matcher = recorder, recorder.ledger, matcher

    def settle(self, host: Host) -> None:
        if host.windows or host.name in self._ledger.booked:
            self._drop_late_earmarks(host)
        for work in list(host.allocations.values()):
            if host.windows or work.notice("drained"):
                self._settle_drain(work)
        for work in [it for it in host.allocations.values() if it.notices]:
            if (booking := work.leaves_for_booking) is not None and not self._is_in_the_way(work, booking):
                nominations = self._ledger.nominations.get(work.name)
                self._hand_over(work, lifecycle.preemption_by(nominations[0].waiter) if nominations else None)
        starting = [it for it in self._ledger.booked.get(host.name, {}).values() if it.phase == STARTING]
        for it in sorted(starting, key=lambda it: it.terms.id):
            self._clear_room(it, host)

    def _drop_late_earmarks(self, host: Host) -> None:
        """A request that could no longer start in its earmark has to plan again, before its victims go in vain."""
        for earmark in reversed(host.earmarks):
            delay = self._matcher.timeline.delay_of(earmark.members, earmark.waiter)
            if self._matcher.breaks_promise(earmark.waiter, earmark.members, delay, earmark.victims.values()):
                lifecycle.drop_earmark(self._recorder, earmark)

    def _settle_drain(self, work: Allocation) -> None:
        given, due = work.notice("drained"), first_drain(self._ledger, work)
        if due and due.deadline <= self._ledger.time and _is_for_maintenance(due.reason):
            lifecycle.end(self._recorder, work, due.reason)
            return
        has_moved = (given and given.deadline) != (due and due.deadline)
        if has_moved or (given and due and _is_for_maintenance(given.reason) and given.reason != due.reason):
            lifecycle.replace_notice(self._recorder, work, "drained", due)

    def _clear_room(self, booking: Booking, host: Host) -> None:
        ledger = self._ledger
        deadline = max(booking.starts_at, ledger.time + ledger.policy.grace)
        reason = ForBooking(booking=booking.name)
        for work in self._matcher.timeline.in_the_way(booking, host) if booking.ends_at > ledger.time else []:
            given = work.notice("preempted")
            if given is not None and given.deadline <= deadline and work.leaves_for_booking is None:
                self._hand_over(work, reason)  # or it would be reprieved with the request, and leave too late
            else:
                lifecycle.give_notice(self._recorder, work, deadline, reason)

    def _hand_over(self, work: Allocation, reason: Reason | None) -> None:
        """Its notice of preemption keeps its deadline, for another reason. With none, it is withdrawn."""
        given = work.notice("preempted")
        notice = None if given is None or reason is None else Notice(given.deadline, reason)
        lifecycle.replace_notice(self._recorder, work, "preempted", notice)

    def _is_in_the_way(self, work: Allocation, name: str) -> bool:
        if (booking := self._ledger.bookings.get(name)) is None:
            return False
        hosts = [self._ledger.hosts[it] for it in hosts_of(work.members) if it in booking.by_host]
        return any(work in self._matcher.timeline.in_the_way(booking, host) for host in hosts)


def _is_for_maintenance(reason: Reason) -> bool:
    return isinstance(reason, Drained) and reason.maintenance is not None
