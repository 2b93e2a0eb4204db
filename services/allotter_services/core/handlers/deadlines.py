"""Decides what has fallen due, in the order in which it did."""

from typing import Final

from allotter_services.core.handlers.hosts import change_host
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.reasons import Expired, GaveUp
from allotter_services.core.model.timers import Timer
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.state.recorder import Recorder

_POSTPONEMENT: Final = 600_000
_LAPSED: Final = Expired(is_lease=True)


class Deadlines:
    def __init__(self, recorder: Recorder, scheduler: Scheduler) -> None:
        self._recorder, self._ledger, self._scheduler = recorder, recorder.ledger, scheduler
        self.deciding: tuple[str, str] | None = None  # the timer, while one is decided

    def decide_what_is_due(self) -> None:
        ledger = self._ledger
        while (first := ledger.timers.first()) and first[0] <= ledger.time:
            due, timer, name = first
            self.deciding = timer.name, name
            if self._may_serve():
                self._scheduler.catch_up(due)
            if ledger.timers.first() != first:  # that has granted the request, or withdrawn the notice
                continue
            if timer is Timer.SILENCE:
                change_host(self._recorder, name, events.Silenced(name), is_reply=False)
            elif timer is Timer.ALLOCATION:
                self._expire(ledger.allocations[name], due)
            elif timer is Timer.MAX_WAIT:
                self._give_up(ledger.waiting[name])
            else:
                self._scheduler.upkeep.advance(timer, name)
            # What ends together is served together, and before anyone gives up waiting for it.
            following = ledger.timers.first()
            if (not following or following[0] != due or following[1] is Timer.MAX_WAIT) and self._may_serve():
                self._scheduler.serve(due)
        self.deciding = None

    def postpone(self, timer: Timer, name: str) -> None:
        """Set aside a timer that could not be decided. It is tried again, as an upgrade may have mended the fault."""
        if (timer, name) in self._ledger.timers.due:
            self._recorder.emit(events.Postponed(timer, name, self._ledger.time + _POSTPONEMENT))

    def postpone_what_is_due(self) -> None:
        while (first := self._ledger.timers.first()) and first[0] <= self._ledger.time:
            self.postpone(first[1], first[2])

    def _may_serve(self) -> bool:
        """Not while the calendar is behind the time, or work would be granted in what is already closed to it."""
        ledger = self._ledger
        return not (ledger.bookings or ledger.windows) or self._scheduler.upkeep.next_step_at() > ledger.time

    def _expire(self, allocation: Allocation, due: int) -> None:
        ends_at, ledger = allocation.grant.ends_at, self._ledger
        if ends_at is not None and ends_at <= due:
            lifecycle.end(self._recorder, allocation, lifecycle.expiry(ledger, allocation))
        elif allocation.notices and allocation.notices[0].deadline <= due:
            lifecycle.end(self._recorder, allocation, allocation.notices[0].reason)
        else:
            lifecycle.give_notice(self._recorder, allocation, ledger.time + ledger.policy.grace, _LAPSED)

    def _give_up(self, waiter: Allocation) -> None:
        cause = self._scheduler.why_it_waits(waiter)
        code = "never_fits" if cause.code == "never_fits" else "max_wait"
        lifecycle.deny(self._recorder, waiter, GaveUp(code=code, waited=waiter.request.max_wait or 0, cause=cause))
