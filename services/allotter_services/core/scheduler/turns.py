"""Takes turns, and carries out what they come to, within the present command's steps."""

from typing import Final

from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.occupants import leaves_at
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.earmarks import Earmarks
from allotter_services.core.scheduler.holds import Holds
from allotter_services.core.scheduler.lending import Lending
from allotter_services.core.scheduler.planner import Planner
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.recorder import Recorder

# How a turn ends.
STARTED: Final = 0  # or nominated
REFUSED: Final = 1
CUT_SHORT: Final = 2
TOO_SOON: Final = 3


class Turns:
    def __init__(
        self,
        recorder: Recorder,
        agenda: Agenda,
        standings: Standings,
        wakeups: Wakeups,
        lending: Lending,
        planner: Planner,
        earmarks: Earmarks,
        holds: Holds,
    ) -> None:
        self._recorder, self._ledger, self._agenda, self._standings = recorder, recorder.ledger, agenda, standings
        self._lending, self._planner, self._earmarks, self._holds = lending, planner, earmarks, holds
        self._wakeups = wakeups

    def take(self, waiter: Allocation, among: Array, steps: int) -> int:
        """`among` are the only hosts where it might now start. A gang looks everywhere."""
        agenda, earmark = self._agenda, self._ledger.earmarks.get(waiter.name)
        among = EVERYWHERE if waiter.request.count > 1 or waiter.request.colocate else among
        self._begin(waiter, steps)
        plan = None if earmark is None else self._earmarks.in_own_place(earmark)
        if plan is None:
            outcome = self._planner.in_free_capacity(waiter, among, explains=False)
            if isinstance(outcome, Plan):
                plan = outcome
            elif earmark is None or not earmark.is_nomination:
                plan = self._planner.by_moving_others(waiter, among)
        if plan is None:
            ending = CUT_SHORT if agenda.ran_out else REFUSED
        elif self._planner.is_too_soon(waiter, plan) or (len(among) and self._may_do_without(waiter, plan)):
            ending = TOO_SOON
        else:
            self.carry_out(waiter, plan)
            ending = STARTED
        agenda.end_turn()
        return ending

    def take_anywhere(self, waiter: Allocation, steps: int) -> None:
        if self.take(waiter, EVERYWHERE, steps) >= CUT_SHORT:
            self._agenda.defer_turn(waiter)

    def start(self, nomination: Earmark) -> None:
        """For one whose victims have all gone. If something else is now in its way, it has to plan again."""
        self._begin(nomination.waiter, self._agenda.turn_steps)
        if (plan := self._earmarks.in_own_place(nomination)) is not None:
            self.carry_out(nomination.waiter, plan)
        else:
            lifecycle.drop_earmark(self._recorder, nomination)
        self._agenda.end_turn()

    def review(self, nomination: Earmark) -> None:
        self._begin(nomination.waiter, self._agenda.turn_steps)
        if not self._earmarks.is_sound(nomination):
            lifecycle.drop_earmark(self._recorder, nomination)
        elif (plan := self._earmarks.narrowed(nomination)) is not None:
            if self._planner.is_too_soon(nomination.waiter, plan):
                self._agenda.defer_turn(nomination.waiter)
            else:
                self.carry_out(nomination.waiter, plan)
        self._agenda.end_turn()

    def carry_out(self, asking: Allocation, plan: Plan) -> None:
        recorder, ledger = self._recorder, self._ledger
        for earmark in plan.yielding:
            lifecycle.drop_earmark(recorder, earmark)
        if plan.victims and ledger.policy.grace:
            self._nominate(asking, plan)
        else:
            for victim in plan.victims:
                lifecycle.end(recorder, victim, lifecycle.preemption_by(asking))
            lent_by = self._earmarks.lenders(asking, plan) if self._standings.holds else ()
            lifecycle.grant(recorder, asking, plan.members, plan.alternative, lent_by)
        self._agenda.spend_on(len(plan.members) + len(plan.victims))
        for earmark in plan.yielding:
            if not earmark.is_nomination and len(earmark.members) > 1:
                self._holds.mend(earmark, hosts_of(plan.members))

    def _may_do_without(self, waiter: Allocation, plan: Plan) -> bool:
        """Whether it would evict, though it fits in room that earlier turns have freed for the next pass."""
        return bool(plan.victims and self._wakeups.hosts) and self._planner.fits_on(waiter, self._wakeups.hosts)

    def _begin(self, waiter: Allocation, steps: int) -> None:
        self._agenda.begin_turn(waiter, steps)
        if self._lending.stale:
            self._lending.refresh()

    def _nominate(self, asking: Allocation, plan: Plan) -> None:
        recorder, ledger = self._recorder, self._ledger
        if asking.name not in ledger.waiting:
            recorder.emit(events.Queued(asking, plan.reason()), is_reply=True)
        elif (own := ledger.earmarks.get(asking.name)) is not None:
            lifecycle.drop_earmark(recorder, own)
        recorder.emit(events.Earmarked(asking, plan.members, plan.alternative, tuple(plan.victims)))
        deadline, reason = ledger.time + ledger.policy.grace, lifecycle.preemption_by(asking)
        for victim in plan.victims:
            if leaves_at(victim) > deadline:
                lifecycle.give_notice(recorder, victim, deadline, reason)
