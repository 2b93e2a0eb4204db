"""One request's turn: free capacity first, then what it may borrow, take over or evict. It changes nothing."""

from collections.abc import Iterable
from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, hosts_of
from allotter_services.core.model.resources import Tally, exceeds
from allotter_services.core.placement.clearing import BORROW, EVICT, YIELD, Query
from allotter_services.core.placement.gangs import place_gang
from allotter_services.core.placement.kernels.layout import NONE, Array, Verdict
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import EVERYWHERE, NO_BUDGET, Placer
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.allowances import Allowances
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.indexes import Indexes
from allotter_services.core.scheduler.limits import Limit, budget_of, guarantee_as_limits, limits_of
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.rights import (
    LEAVING,
    LENT_TO_GUEST,
    OWN,
    YIELDED_HOLD,
    YIELDED_NOMINATION,
    Rights,
)
from allotter_services.core.scheduler.sparing import spare
from allotter_services.core.scheduler.standings import Standing, Standings
from allotter_services.core.scheduler.trial import Selection, Trial
from allotter_services.core.scheduler.victims import VictimSearch
from allotter_services.core.state.ledger import Ledger

Found = tuple[Rights, Selection]

_BUDGET: Final[int] = Verdict.BUDGET.value
_PROMISED: Final[int] = Verdict.PROMISED.value
_NO_LIMITS: Final[list[Limit]] = []
_NOTHING: Final[Tally] = {}


class Planner:
    def __init__(
        self,
        ledger: Ledger,
        matcher: Matcher,
        catalogue: Catalogue,
        standings: Standings,
        backlog: Backlog,
        indexes: Indexes,
        allowances: Allowances,
    ) -> None:
        self._ledger, self._matcher, self._catalogue = ledger, matcher, catalogue
        self._standings, self._backlog, self._indexes, self._allowances = standings, backlog, indexes, allowances
        self.fresh_from = 0  # the serial of the present command's first grant
        self.first_id = 0  # and the id of its first decision
        self._was_refused = False

    def rights(self, asking: Allocation, gang: Gang | None = None, delay: int = 0) -> Rights:
        """With a gang, it claims to be owed room wherever that is within the guarantee as things stand."""
        ledger, request = self._ledger, asking.request
        is_patient = request.max_wait is None or asking.since + request.max_wait >= ledger.time + ledger.policy.grace
        reach = EVICT if request.wait and request.max_wait != 0 and is_patient else YIELD
        query = Query(asking, reach if ledger.policy.preempt else BORROW, ledger.time)
        query.horizon, query.fresh_from = ledger.time + ledger.policy.grace, self.fresh_from
        if (earmark := ledger.earmarks.get(asking.name)) is not None and earmark.is_nomination:
            query.nominated = earmark.charge
        rights = Rights(self._standings, query)
        rights.delay, rights.fence = delay, self._matcher.timeline.fence(asking, delay)
        if gang is not None and ledger.has_guarantees and ledger.policy.preempt and request.booking is None:
            charge = self._likely_charge(gang)
            for depth, standing in enumerate(rights.leaf.lineage):
                if (spent := rights.spent_types(standing, charge, _NOTHING)) is not None:
                    query.owed[depth] = spent
        return rights

    def limits(self, asking: Allocation, gang: Gang) -> list[Limit]:
        ledger, request = self._ledger, asking.request
        is_bound = ledger.has_limits or ledger.budgeted or request.booking is not None
        if is_bound or (ledger.has_guarantees and not request.preemptible):
            return self.limits_under(self.rights(asking, gang))
        return _NO_LIMITS

    def limits_under(self, rights: Rights) -> list[Limit]:
        return self._allowances.limits(rights) + limits_of(self._ledger, rights)

    def in_free_capacity(self, asking: Allocation, among: Array, explains: bool) -> Plan | list[Miss]:
        """The first alternative that fits, in what is free or earmarked for it; or else how each one missed."""
        placer, misses = self._matcher.present(), []
        own, mark = self._ledger.earmarks.get(asking.name), placer.view.mark()
        if own is not None:
            placer.view.toggle(own)
        for alternative, gang in enumerate(self._catalogue.gangs(asking)):
            limits = self.limits(asking, gang)
            budget = budget_of(limits) if limits else _NOTHING
            if budget and exceeds(gang.least_charge, budget):
                misses.append(Miss(_BUDGET, charge=gang.least_charge, is_proof=False))
                continue
            if self._ledger.bookings or self._ledger.windows:
                outcome = self._place_by_calendar(placer, asking, gang, budget, among, explains)
            elif budget or not gang.is_single:
                outcome = place_gang(placer, gang, budget, among, explains)
            else:
                outcome = placer.place(gang.shape, NO_BUDGET, among)
            if not isinstance(outcome, Miss):
                placer.view.undo(mark)
                return Plan(outcome, alternative)
            misses.append(outcome)
        placer.view.undo(mark)
        return misses

    def fits_on(self, asking: Allocation, hosts: Iterable[str]) -> bool:
        rows = self._matcher.present().columns.rows_of(hosts)
        return len(rows) > 0 and isinstance(self.in_free_capacity(asking, rows, explains=False), Plan)

    def _place_by_calendar(
        self, placer: Placer, asking: Allocation, gang: Gang, budget: Tally, among: Array, explains: bool
    ) -> Members | Miss:
        timeline = self._matcher.timeline
        if (fence := timeline.fence(asking)) is None:
            # Booked room is lent only when there is no other.
            unbooked = EVERYWHERE if len(among) else timeline.unbooked(placer.columns)
            outcome = place_gang(placer, gang, budget, unbooked, False) if len(unbooked) else None
            return outcome if isinstance(outcome, tuple) else place_gang(placer, gang, budget, among, explains)
        if (hosts := fence.narrow(placer.columns, gang, among)) is not None:
            placer.view.put_fence(fence)
            outcome = place_gang(placer, gang, budget, hosts, False)
            placer.view.put_fence(None)
            if not (explains and isinstance(outcome, Miss)):
                return outcome
        if not explains or (hosts is None and fence.booking is not None):
            return Miss(_PROMISED, is_proof=False)
        # The reason is the calendar only if it would otherwise fit.
        outcome = place_gang(placer, gang, budget, among if hosts is None or fence.booking is None else hosts)
        host = None if isinstance(outcome, Miss) else placer.view.breach(outcome, fence)
        return outcome if host is None else Miss(_PROMISED, host, is_proof=False)

    def by_moving_others(self, asking: Allocation, among: Array) -> Plan | None:
        """For the first alternative that room can be made for."""
        ledger, leaf = self._ledger, self._standings.of[asking.queue]
        has_claim = ledger.has_guarantees or asking.request.booking is not None
        if not (has_claim or self._standings.holds or leaf.lowest < asking.request.priority):
            return None
        harmless: Plan | None = None  # it only waits for work that is about to end, so it beats evicting
        for alternative, gang in enumerate(self._catalogue.gangs(asking)):
            found = self._cheapest(asking, gang, among, ledger.time + ledger.policy.grace)
            if found is None:
                continue
            rights, selection = found
            plan = self._plan(rights, selection, alternative)
            if not lifecycle.is_writable(ledger.policy, plan.members, plan.victims):
                continue
            # Work that is about to end costs nothing, but only to a request that would otherwise evict someone.
            needs_no_right = selection.cost[0] <= LEAVING and not all(
                it.notice("preempted") and rights.could_have_evicted(it) for it in plan.victims
            )
            if needs_no_right and rights.booking is None and self._cheapest(asking, gang, among, NONE) is None:
                harmless = harmless or plan
            else:
                return harmless if harmless is not None and plan.victims else plan
        return None

    def is_too_soon(self, asking: Allocation, plan: Plan) -> bool:
        """One command neither grants a request and evicts it, nor queues one and grants it."""
        for victim in plan.victims:
            if victim.serial >= self.fresh_from:
                return True
        is_immediate = not (plan.victims and self._ledger.policy.grace)
        return is_immediate and asking.id >= self.first_id and asking.name in self._ledger.waiting

    def _cheapest(self, asking: Allocation, gang: Gang, among: Array, horizon: int) -> Found | None:
        ledger = self._ledger
        rights = self.rights(asking, gang, ledger.policy.grace)
        rights.query.horizon = horizon
        leaf, request = rights.leaf, asking.request
        if rights.booking is not None:
            best = self._search(rights, gang, among, [])
            return None if best is None else (rights, best)
        has_lower = ledger.policy.preempt and (leaf.lowest < request.priority or asking.id in self._standings.guests)
        if not (has_lower or rights.query.owed):
            if not self._may_borrow(rights):
                return None
            rights.query.reach = BORROW
        best = self._search(rights, gang, among, [])
        if best is None and rights.query.owed and self._was_refused:  # such as for being charged more than it asked
            rights.query.owed = {}
            best = self._search(rights, gang, among, [])
        found = None if best is None else (rights, best)
        if not (ledger.has_guarantees and rights.query.reach == EVICT):
            return found
        if best is not None and _may_be_reclaimed(rights, best):
            return self._by_swapping(rights, gang, EVERYWHERE, None) or found
        found = self._by_swapping(rights, gang, among, found) if has_lower else found
        return None if found is None else self._if_owed_more_widely(found[0], gang, found[1])

    def _by_swapping(self, rights: Rights, gang: Gang, among: Array, best: Found | None) -> Found | None:
        """It may also come to be owed room, by evicting lower priorities or guests of its own queue."""
        asking, charge = rights.asking, self._likely_charge(gang)
        lowest_own = OWN + 2**31 + min(rights.leaf.lowest, 2**31)
        for depth, standing in enumerate(rights.leaf.lineage):
            if depth in rights.query.owed or (best is not None and best[1].cost[0] <= lowest_own):
                continue
            limits = guarantee_as_limits(self._ledger, rights, standing, charge)
            # Far past its guarantee, a queue would lose much more work than the request stands for.
            is_near = all(standing.use(it.resource) <= standing.queue.guarantee[it.resource] for it in limits)
            if limits and (is_near or asking.since <= self._backlog.patient_since):
                swapping = self.rights(asking, gang, self._ledger.policy.grace)
                swapping.query.owed[depth], swapping.query.horizon = [], rights.query.horizon
                found = self._search(swapping, gang, EVERYWHERE if is_near and best else among, limits)
                if found is None or (best is not None and found.cost >= best[1].cost):
                    continue
                if (thrifty := self._without_waste(swapping, gang, found, standing)) is not None:
                    best = swapping, thrifty
        return best

    def _if_owed_more_widely(self, rights: Rights, gang: Gang, best: Selection) -> Found:
        """Some of its victims may bring a queue above it within its guarantee, and so make the others needless."""
        if len([it for it in best.moved if isinstance(it, Allocation)]) < 2 or not self._standings.holds:
            return rights, best
        wider = self.rights(rights.asking, gang, self._ledger.policy.grace)
        claimed = rights.query.owed
        wider.query.owed, wider.query.horizon = claimed | self._owed_after(rights, best), rights.query.horizon
        while wider.query.owed != claimed:
            found = self._search(wider, gang, EVERYWHERE, [])
            if found is None or found.cost >= best.cost:
                break
            # With fewer victims it may be owed at fewer queues, and would take the headroom of holds with no right.
            lost = wider.query.owed.keys() - claimed.keys() - self._owed_after(rights, found).keys()
            if not (lost and self._ledger.has_limits):
                return wider, found
            wider.query.owed = {depth: spent for depth, spent in wider.query.owed.items() if depth not in lost}
        return rights, best

    def _owed_after(self, rights: Rights, selection: Selection) -> dict[int, list[str]]:
        charge, owed = self._ledger.charger.charge(selection.members), dict[int, list[str]]()
        for depth, standing in enumerate(rights.leaf.lineage):
            if (spent := rights.spent_types(standing, charge, rights.relief(selection.moved, standing))) is not None:
                owed[depth] = spent
        return owed

    def _without_waste(self, rights: Rights, gang: Gang, selection: Selection, standing: Standing) -> Selection | None:
        """No work beneath that queue is ended only so as to be owed capacity that stands idle."""
        victims = [it for it in selection.moved if isinstance(it, Allocation)]
        if any(standing not in self._standings.of[it.queue].lineage for it in victims):
            return selection
        trial = self._trial(rights, gang, [])
        for occupant in selection.moved:
            trial.move(occupant)
        members = spare(trial, selection.members, self._matcher.columns.rows_of(hosts_of(selection.members)))
        thrifty = trial.selection(members) if trial.is_allowed(members) else None
        trial.close()
        return selection if all(it in trial.moved for it in victims) else thrifty

    def _search(self, rights: Rights, gang: Gang, among: Array, more_limits: list[Limit]) -> Selection | None:
        clearing, self._was_refused = self._indexes.clearing(), False
        fence, may_evict = rights.fence, rights.query.reach == EVICT
        hosts = among if fence is None else fence.narrow(clearing.tables.columns, gang, among, may_evict)
        if hosts is None:
            return None
        trial = self._trial(rights, gang, more_limits)
        search = VictimSearch(trial, clearing)
        found = search.run(hosts)
        trial.close()
        self._was_refused = search.was_refused
        return found

    def _trial(self, rights: Rights, gang: Gang, more_limits: list[Limit]) -> Trial:
        own, limits = self._ledger.earmarks.get(rights.asking.name), self.limits_under(rights) + more_limits
        return Trial(self._ledger, self._matcher.planned(), rights, gang, limits, own)

    def _may_borrow(self, rights: Rights) -> bool:
        ends_at, is_preemptible = rights.query.ends_at, rights.asking.request.preemptible
        for hold in self._standings.holds.values():
            if ends_at <= hold.lend_until or (hold.lends_all and is_preemptible):
                return True
        return False

    def _plan(self, rights: Rights, selection: Selection, alternative: int) -> Plan:
        victims, yielding = [it for it in selection.moved if isinstance(it, Allocation)], list[Earmark]()
        for earmark in [it for it in selection.moved if isinstance(it, Earmark)]:
            tier = rights.tier(earmark)
            # As a guest, it might clear the way for the holder and be evicted at once, over and over.
            if (victims and tier == LENT_TO_GUEST) or tier in (YIELDED_HOLD, YIELDED_NOMINATION):
                yielding.append(earmark)
        return Plan(selection.members, alternative, victims, yielding)

    def _likely_charge(self, gang: Gang) -> Tally:
        """A claim on a device is also charged in types that it does not ask for. How much depends on the device."""
        ledger, charge = self._ledger, dict(gang.least_charge)
        if ledger.quotas_are_stale:
            ledger.refresh_quotas()
        devices = ledger.types.devices
        for name in ledger.guaranteed_types:
            if name in devices and name not in charge:
                is_asked = any(devices.get(other) == devices[name] for other in gang.least_charge)
                if is_asked or not self._matcher.present().columns.types_of_parts.keys().isdisjoint(gang.least_charge):
                    charge[name] = 1
        return charge


def _may_be_reclaimed(rights: Rights, selection: Selection) -> bool:
    """A firm holder that evicts other queues' guests has to be owed the room, or they would take it back at once."""
    hold, asking = rights.leaf.hold, rights.asking
    if hold is None or not hold.is_firm or hold.waiter is not asking or rights.query.owed:
        return False
    return any(isinstance(it, Allocation) and it.queue != asking.queue for it in selection.moved)
