"""What becomes of an earmark: its request starts in it, or it is narrowed to the victims that it still needs."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Claim, Member, Members, hosts_of
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.occupants import leaves_at
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.limits import binding, guarantee_as_limits, limits_of
from allotter_services.core.scheduler.planner import Planner
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.rights import LENT_TO_GUEST
from allotter_services.core.scheduler.sparing import spare
from allotter_services.core.scheduler.standings import Hold, Standings
from allotter_services.core.scheduler.trial import Trial
from allotter_services.core.state.fit import has_room
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Usage


class Earmarks:
    def __init__(
        self, ledger: Ledger, matcher: Matcher, catalogue: Catalogue, standings: Standings, planner: Planner
    ) -> None:
        self._ledger, self._matcher, self._catalogue = ledger, matcher, catalogue
        self._standings, self._planner = standings, planner

    def in_own_place(self, earmark: Earmark) -> Plan | None:
        """It need not wait for later holds on the same providers, or two of them could each wait for the other."""
        ledger, waiter = self._ledger, earmark.waiter
        if not has_room(earmark.members, ledger.hosts, ledger.types, _running):
            return None
        gang = self._catalogue.gangs(waiter)[earmark.alternative]
        if self._is_capped(earmark, gang) or binding(self._planner.limits(waiter, gang), earmark.charge):
            return None
        if self._matcher.breaks_promise(waiter, earmark.members):
            return None
        if earmark.victims or not earmark.is_nomination:
            view = self._matcher.present().view
            mark = view.mark()
            for other in {other: None for name in earmark.by_host for other in ledger.hosts[name].earmarks}:
                if other is earmark or (not other.is_nomination and other.waiter.id > waiter.id):
                    view.toggle(other)
            is_clear = has_room(earmark.members, ledger.hosts, ledger.types, view.usage)
            view.undo(mark)
            if not is_clear:
                return None
        return Plan(self._as_of_now(earmark.members, gang), earmark.alternative)

    def is_sound(self, nomination: Earmark) -> bool:
        """Whether all its victims are still to leave. One whose lease had lapsed may since have renewed it."""
        horizon = self._ledger.time + self._ledger.policy.grace
        return all(it.notice("preempted") or leaves_at(it) <= horizon for it in nomination.victims.values())

    def narrowed(self, nomination: Earmark) -> Plan | None:
        """A plan with only some of its victims, if there now is one."""
        ledger, waiter = self._ledger, nomination.waiter
        gang = self._catalogue.gangs(waiter)[nomination.alternative]
        rights = self._planner.rights(waiter, gang, ledger.policy.grace)
        limits = self._planner.limits_under(rights)
        others = [it for it in nomination.victims.values() if it.queue != waiter.queue and rights.booking is None]
        for depth in {rights.parting(it)[0] for it in others} if len(others) < len(nomination.victims) else set():
            limits += guarantee_as_limits(ledger, rights, rights.leaf.lineage[depth], nomination.charge)
        for limit in limits:  # a victim that is spared will not leave after all
            for victim in nomination.victims.values():
                limit.leaving -= victim.charge.get(limit.resource, 0) * limit.covers(self._standings, victim)
            limit.staying = nomination.victims
        placer = self._matcher.planned()
        trial = Trial(ledger, placer, rights, gang, limits, nomination)
        for victim in nomination.victims.values():
            trial.move(victim)
        among = placer.columns.rows_of([nomination.members[0].host]) if gang.is_single else EVERYWHERE
        if rights.booking is not None and not gang.is_single:
            among = placer.columns.rows_of(ledger.bookings[rights.booking].by_host | nomination.by_host)
        members = spare(trial, nomination.members, among)
        victims = [it for it in nomination.victims.values() if it in trial.moved]
        trial.close()
        return Plan(members, nomination.alternative, victims) if len(victims) < len(nomination.victims) else None

    def lenders(self, asking: Allocation, plan: Plan) -> tuple[int, ...]:
        """The holders whose guest it becomes: it takes their room or headroom with no better right."""
        ledger, standings, lending = self._ledger, self._standings, dict[Hold, None]()
        if asking.request.booking is not None:
            return ()
        for name in hosts_of(plan.members):
            for earmark in ledger.hosts[name].earmarks:
                if not earmark.is_nomination and (hold := standings.holds[earmark.waiter.queue]).takes_guests:
                    lending[hold] = None
        for standing in standings.of[asking.queue].lineage if ledger.has_limits else []:
            for hold in standing.holds.values() if standing.queue.is_limited else []:
                if hold.takes_guests:
                    lending[hold] = None
        own = standings.of[asking.queue].hold
        lenders = {own.waiter.id} if own is not None and self._takes_guarantee(own, asking, plan.members) else set()
        if not lending:
            return tuple(lenders)
        rights = self._planner.rights(asking, self._catalogue.gangs(asking)[plan.alternative])
        found = [it for it in lending if it.waiter is not asking and rights.tier_of_hold(it) == LENT_TO_GUEST]
        lenders.update([hold.waiter.id for hold in found if self._is_crowded(hold, asking, plan.members)])
        return tuple(sorted(lenders))

    def _takes_guarantee(self, hold: Hold, asking: Allocation, members: Members) -> bool:
        """Whether it takes a part of its queue's guarantee that the hold needs."""
        is_behind = asking is not hold.waiter and asking.request.priority <= hold.waiter.request.priority
        if not (hold.is_firm and is_behind and asking.request.preemptible):
            return False
        charge, held = self._ledger.charger.charge(members), hold.earmark.charge
        return any(
            name in charge and standing.use(name) + charge[name] > guarantee - held[name] >= 0
            for standing in self._standings.of[asking.queue].lineage
            for name, guarantee in standing.queue.guarantee.items()
            if name in held
        )

    def _is_crowded(self, hold: Hold, asking: Allocation, members: Members) -> bool:
        """Whether the members would take what the hold lacks once the work before its guests has ended."""
        ledger, earmark = self._ledger, hold.earmark
        for name in hosts_of(members):
            host = ledger.hosts[name]
            held = host.cells_of(earmark.by_host[name]) if name in earmark.by_host else {}
            taken = host.cells_of(tuple([it for it in members if name in hosts_of((it,))]))
            for cell, amount in held.items():
                is_short = host.usage.cells[cell] + taken.get(cell, 0) + amount > host.lots.cell_sizes[cell]
                if (cell in taken and is_short) or host.tree.frame.has_parts:
                    return True
        charge, rights = ledger.charger.charge(members), self._planner.rights(hold.waiter)
        return any(
            it.covers(self._standings, asking)
            and 0 < charge.get(it.resource, 0) > it.left - earmark.charge.get(it.resource, 0)
            for it in limits_of(ledger, rights, heeds_holds=False)
            if it.resource in earmark.charge
        )

    def _is_capped(self, earmark: Earmark, gang: Gang) -> bool:
        profile, most = gang.constraints.profile, gang.constraints.max_concurrent
        return bool(profile and most) and any(
            self._ledger.hosts[name].usage.profiles.get(profile or "", 0) + sum(it.host == name for it in members)
            > (most or 0)
            for name, members in earmark.by_host.items()
        )

    def _as_of_now(self, members: Members, gang: Gang) -> Members:
        """What is loaded may have changed since the earmark was made."""
        if not any(group.function for it in gang.components for group in it.shape.demand.groups):
            return members
        programmed: set[str] = set()
        return tuple(
            [Member(it.host, tuple([self._reloaded(claim, programmed) for claim in it.claims])) for it in members]
        )

    def _reloaded(self, claim: Claim, programmed: set[str]) -> Claim:
        host = self._ledger.hosts[claim.host]
        if claim.function is None:
            return claim
        is_loaded = host.usage.functions.get(host.tree.index[claim.path]) == claim.function
        must_program = not is_loaded and claim.provider not in programmed
        programmed.add(claim.provider)
        return claim.of(claim.amounts, claim.role, claim.reservation, must_program)


def _running(host: Host) -> Usage:
    return host.usage
