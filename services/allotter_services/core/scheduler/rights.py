"""Whom a request may move out of its way, and at what cost."""

from collections.abc import Iterator, Sequence
from typing import Final

from allotter_services.core.model.allocations import NO_GRANT, Allocation, Earmark
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.placement.clearing import EVICT, WAIT, YIELD, Query
from allotter_services.core.placement.kernels import occupants as tiers
from allotter_services.core.placement.occupants import Occupant, leaves_at
from allotter_services.core.placement.timeline import RequestFence
from allotter_services.core.scheduler.standings import Hold, Standing, Standings

LENT: Final[int] = tiers.LENT
YIELDED_HOLD: Final[int] = tiers.YIELDED_HOLD
LENT_TO_GUEST: Final[int] = tiers.LENT_TO_GUEST
LEAVING: Final[int] = tiers.LEAVING
YIELDED_NOMINATION: Final[int] = tiers.YIELDED_NOMINATION
GUEST: Final[int] = tiers.GUEST
BORROWED: Final[int] = tiers.BORROWED
OWN: Final[int] = tiers.OWN
NEVER: Final[int] = tiers.NEVER
_borrowed_tier: Final = tiers.borrowed_tier.py_func  # type: ignore[attr-defined]


class Rights:
    """Those of one request. `query.owed` says at which of the queues on its path it claims to be owed room."""

    def __init__(self, standings: Standings, query: Query) -> None:
        self.standings, self.query, self.asking = standings, query, query.asking
        self.leaf = standings.of[query.asking.queue]
        self.booking = query.asking.request.booking  # with one, it may move whatever has none
        self.delay = 0  # before it would start
        self.fence: RequestFence | None = None  # what the calendar keeps from it

    def tier(self, occupant: Occupant) -> int:
        """What moving it costs, taken alone."""
        query, asking = self.query, self.asking
        if isinstance(occupant, Earmark):
            if occupant.waiter is asking:
                return LENT
            if query.reach == WAIT:
                return NEVER
            if not occupant.is_nomination:
                return self.tier_of_hold(self.standings.holds[occupant.waiter.queue])
            is_outranked = query.reach == EVICT and self._right_to(occupant.waiter, occupant.charge, {}) != NEVER
            return YIELDED_NOMINATION if is_outranked else NEVER
        is_guest = asking.id in occupant.grant.lent_by
        if query.reach != EVICT:
            return NEVER if query.reach != WAIT else LENT if is_guest else leaves_at(occupant)
        if leaves_at(occupant) <= query.horizon:
            return LEAVING
        if occupant.notices and occupant.notice("preempted"):
            return LEAVING if self.could_have_evicted(occupant) else NEVER
        return GUEST if is_guest else self._right_to(occupant, occupant.charge, {})

    def could_have_evicted(self, victim: Allocation) -> bool:
        """For one that is leaving already, and so no longer counts as borrowed."""
        return self.asking.id in victim.grant.lent_by or self._right_to(victim, None, {}) != NEVER

    def tier_of_hold(self, hold: Hold) -> int:
        query, charge = self.query, hold.earmark.charge
        if query.ends_at <= hold.lend_until:
            return LENT
        if query.reach >= YIELD and self.booking is not None:
            return YIELDED_HOLD
        if query.reach >= YIELD and self._right_to(hold.waiter, charge, charge) != NEVER:
            is_guest = hold.is_firm and self.asking.request.preemptible and hold.waiter.queue != self.asking.queue
            return LENT_TO_GUEST if is_guest else YIELDED_HOLD
        if hold.lends_all and self.asking.request.preemptible:
            return LENT_TO_GUEST
        return YIELDED_HOLD if hold.lends_all and query.owed else NEVER

    def parting(self, other: Allocation) -> tuple[int, Standing]:
        """The depth at which the path to another leaf parts from the request's own, and the other's queue there."""
        lineage, depth = self.standings.of[other.queue].lineage, 0
        while lineage[depth] is self.leaf.lineage[depth]:
            depth += 1
        return depth, lineage[depth]

    def slack(self, standing: Standing, name: str) -> int:
        """How much of its guarantee is open to the request, whose own nomination is not counted."""
        return standing.queue.guarantee[name] - standing.use(name) + self.query.nominated.get(name, 0)

    def spent_types(self, standing: Standing, charge: Tally, relief: Tally) -> list[str] | None:
        """The types in which that charge would pass the guarantee; or None if it is within none that it has."""
        spent, is_within_one = [], False
        for name in standing.queue.guarantee:
            if amount := charge.get(name, 0):
                if amount <= self.slack(standing, name) + relief.get(name, 0):
                    is_within_one = True
                else:
                    spent.append(name)
        return spent if is_within_one else None

    def allows(self, moved: Sequence[Occupant], charge: Tally, lacked: set[str]) -> bool:
        """Whether all that it takes from other queues is owed to it, and borrowed."""
        if self.booking is not None:
            return True
        depths = set()
        for it in moved:
            other = it.waiter if isinstance(it, Earmark) else it
            if other.queue != self.asking.queue and self._is_by_right(it):
                depths.add(self.parting(other)[0])
        for depth in depths:
            standing = self.leaf.lineage[depth]
            spent = self.spent_types(standing, charge, self.relief(moved, standing))
            if spent is None or not lacked.isdisjoint(spent):
                return False
        return not depths or self.are_borrowed(moved, lacked)

    def are_borrowed(self, moved: Sequence[Occupant], lacked: set[str] | None) -> bool:
        """Whether each lender's victims can go in an order in which each is still borrowed."""
        by_lender: dict[Standing, tuple[list[Tally], list[Tally]]] = {}  # the charges of nominations, and of work
        for it in moved if self.query.owed else ():
            tier, other = self.tier(it), it.waiter if isinstance(it, Earmark) else it
            if (tier == YIELDED_NOMINATION or BORROWED <= tier < OWN) and other.queue != self.asking.queue:
                nominations, work = by_lender.setdefault(self.parting(other)[1], ([], []))
                (nominations if tier == YIELDED_NOMINATION else work).append(it.charge)
        for lender, (nominations, work) in by_lender.items():
            change: Tally = {}
            for charge in nominations + work:
                add_to(change, charge, -1)
            if not (_come_back(lender, work, change, lacked) and _come_back(lender, nominations, change, lacked)):
                return False
        return True

    def is_borrowed_after(self, occupant: Occupant, lost: dict[str, Tally]) -> bool:
        """Once these leaves have lost so much. True of any that need not be borrowed."""
        if not (isinstance(occupant, Allocation) and BORROWED <= self.tier(occupant) < OWN):
            return True
        lender, change = self.parting(occupant)[1], dict[str, int]()
        for path in lost if lender.queue.children else [occupant.queue]:
            if path in lost and lender in self.standings.of[path].lineage:
                add_to(change, lost[path], -1)
        return _is_borrowed(lender, occupant.charge, change, None)

    def running_candidates(self, beneath: Standing | None) -> Iterator[list[Allocation]]:
        """The work that it may evict, tier by tier, each the latest first and in runs of at most 64."""
        if self.query.reach != EVICT:
            return
        yield list(self.standings.guests.get(self.asking.id, {}).values())
        levels = []
        is_leaf_only = not (self.query.owed or self.booking) or beneath is self.leaf
        for leaf in [self.leaf] if is_leaf_only else self.standings.of.values():
            for peers in leaf.queue.preemptible.values() if beneath is None or beneath in leaf.lineage else ():
                latest = next(reversed(peers.values()))
                if (tier := self._right_to(latest, None, {})) != NEVER and self._may_lend(latest):
                    levels.append((tier, leaf.queue.path, peers))
        for _, _, peers in sorted(levels):
            run = []
            for allocation in reversed(peers.values()):
                run.append(allocation)
                if len(run) == 64:
                    yield run
                    run = []
            yield run
        if self.booking is not None:
            yield [it for it in self.standings.work_of(self.booking) if self._right_to(it, None, {}) != NEVER]

    def _may_lend(self, allocation: Allocation) -> bool:
        if allocation.queue == self.asking.queue or self.booking is not None:
            return True
        lender = self.parting(allocation)[1]
        guarantee = lender.queue.guarantee
        return guarantee.keys().isdisjoint(allocation.charge) or any(lender.use(it) > guarantee[it] for it in guarantee)

    def _right_to(self, other: Allocation, charge: Tally | None, uncounted: Tally) -> int:
        """With no `charge`, it need not be borrowed."""
        request = other.request
        if self.booking is not None and request.booking is None:
            return GUEST + request.priority + 2**31 if request.preemptible or other.grant is NO_GRANT else NEVER
        if not request.preemptible or request.booking != self.booking:
            return NEVER
        if other.queue == self.asking.queue:
            return OWN + request.priority + 2**31 if request.priority < self.asking.request.priority else NEVER
        if not self.query.owed:
            return NEVER
        depth, lender = self.parting(other)
        if depth not in self.query.owed or (charge is not None and not _is_borrowed(lender, charge, uncounted, None)):
            return NEVER
        standings = self.standings
        return int(
            _borrowed_tier(standings.share(lender), standings.share(standings.of[other.queue]), request.priority)
        )

    def _is_by_right(self, occupant: Occupant) -> bool:
        tier = self.tier(occupant)
        if tier == LEAVING and isinstance(occupant, Allocation):
            return leaves_at(occupant) > self.query.horizon and self.asking.id not in occupant.grant.lent_by
        if tier == YIELDED_HOLD and isinstance(occupant, Earmark):
            return not self.standings.holds[occupant.waiter.queue].lends_all
        return tier == YIELDED_NOMINATION or tier >= BORROWED

    def relief(self, moved: Sequence[Occupant], standing: Standing) -> Tally:
        """By how much a queue's use falls once these have moved."""
        relief: Tally = {}
        for it in moved:
            if isinstance(it, Earmark):
                other, is_counted = it.waiter, it.is_nomination and it.waiter is not self.asking
            else:
                other, is_counted = it, it.name not in self.standings.leaving
            if is_counted and standing in self.standings.of[other.queue].lineage:
                add_to(relief, it.charge)
        return relief


def _come_back(lender: Standing, charges: list[Tally], change: Tally, lacked: set[str] | None) -> bool:
    """Add them to `change`, the last to go first. False if one is then not borrowed, whatever the order."""
    while charges:
        left = []
        for charge in charges:
            add_to(change, charge)
            if not _is_borrowed(lender, charge, change, lacked):
                add_to(change, charge, -1)
                left.append(charge)
        if len(left) == len(charges):
            return False
        charges = left
    return True


def _is_borrowed(lender: Standing, charge: Tally, change: Tally, lacked: set[str] | None) -> bool:
    """Past its guarantee in a type that is lacked, or in all that the work is charged. With None, any may be lacked."""
    in_all = True
    for name, guarantee in lender.queue.guarantee.items():
        if name in charge:
            if lender.use(name) + change.get(name, 0) <= guarantee:
                in_all = False
            elif lacked is None or name in lacked:
                return True
    return in_all
