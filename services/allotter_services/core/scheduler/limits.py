"""How much more a request's queues, and its user, may be charged."""

from collections.abc import Container
from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.reasons import OverLimit, Reason
from allotter_services.core.model.resources import ResourceType, Tally
from allotter_services.core.placement.occupants import Occupant
from allotter_services.core.scheduler.rights import NEVER, Rights
from allotter_services.core.scheduler.standings import Hold, Standing, Standings
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

QUEUE_LIMIT: Final = "queue_limit"
USER_LIMIT: Final = "user_limit"
NOT_PREEMPTIBLE: Final = "not_preemptible"
GUARANTEE: Final = "guarantee"  # binds only a request that evicts its own queue's work in order to be owed room
_NOTHING: Final[Tally] = {}


class Limit:
    """One bound on one type, as a request meets it. A trial may suppose that some of what counts has gone."""

    def __init__(self, code: str, standing: Standing, user: str | None, resource: str, most: int) -> None:
        self.code, self.standing, self.user, self.resource, self.most = code, standing, user, resource, most
        self.used = self.incoming = self.leaving = self.held = 0
        self.held_for: str | None = None
        self.is_booked = False  # whether `used` is what bookings and firm work take at some time to come
        self.staying: Container[str] = ()  # victims that `leaving` leaves out

    @property
    def left(self) -> int:
        """Victims make room only for the nominations that they were chosen for."""
        pending = self.incoming - self.leaving
        return self.most - self.used - self.held - (pending if self.code == GUARANTEE else max(0, pending))

    def covers(self, standings: Standings, other: Allocation) -> bool:
        """Whether evicting the other would help."""
        if self.code == NOT_PREEMPTIBLE or self.is_booked:
            return False
        is_beneath = self.standing in standings.of[other.queue].lineage
        return is_beneath and (self.user is None or self.user == other.request.user)

    def reason(self, asking: Allocation, resource: ResourceType, needed: int, alternative: int) -> Reason:
        return OverLimit(
            code=self.code,
            request=asking.request,
            queue=self.standing.queue.path,
            user=self.user,
            resource=resource,
            needed=needed,
            left=max(0, self.left),
            limit=self.most,
            held_for=self.held_for if needed <= self.left + self.held else None,
            is_booked=self.is_booked,
            alternative=alternative,
        )

    def suppose_gone(self, rights: Rights, occupant: Occupant, sign: int) -> None:
        amount, standings = sign * occupant.charge.get(self.resource, 0), rights.standings
        if isinstance(occupant, Earmark):
            is_incoming = occupant.is_nomination and occupant.waiter is not rights.asking
            if is_incoming and self.covers(standings, occupant.waiter):
                self.incoming -= amount
        elif self.covers(standings, occupant):
            self.used -= amount
            self.leaving -= amount if occupant.name in standings.leaving and occupant.name not in self.staying else 0


def limits_of(ledger: Ledger, rights: Rights, heeds_holds: bool = True) -> list[Limit]:
    """Every limit at or above its queue, the nearest first."""
    request, found = rights.asking.request, []
    if ledger.quotas_are_stale:
        ledger.refresh_quotas()
    for standing in reversed(rights.leaf.lineage) if ledger.has_limits else []:
        queue, user = standing.queue, request.user
        holds = _holds_before(rights, standing) if heeds_holds and (queue.limit or queue.user_limit) else []
        for name, most in queue.limit.items():
            limit = Limit(QUEUE_LIMIT, standing, None, name, most)
            found.append(_counted(limit, rights, queue.used, standing.incoming, standing.leaving, holds))
        for name, most in queue.user_limit.items():
            limit, used = Limit(USER_LIMIT, standing, user, name, most), queue.used_by_user.get(user, _NOTHING)
            pending = standing.incoming_by_user.get(user, _NOTHING), standing.leaving_by_user.get(user, _NOTHING)
            found.append(_counted(limit, rights, used, pending[0], pending[1], holds))
    if not request.preemptible and ledger.has_guarantees and request.booking is None:
        found += [_fixed_limit(ledger, rights, name) for name in ledger.guaranteed_types]
    return found


def guarantee_as_limits(ledger: Ledger, rights: Rights, standing: Standing, charge: Tally) -> list[Limit]:
    """Of its guaranteed devices, or else of all the guaranteed types that it is charged."""
    names, found = [name for name in standing.queue.guarantee if name in charge], []
    for name in [name for name in names if name in ledger.types.devices] or names:
        limit = Limit(GUARANTEE, standing, None, name, rights.slack(standing, name) + standing.use(name))
        limit.used, limit.incoming = standing.queue.used.get(name, 0), standing.incoming.get(name, 0)
        limit.leaving = standing.leaving.get(name, 0)
        found.append(limit)
    return found


def budget_of(limits: list[Limit]) -> Tally:
    budget: Tally = {}
    for limit in limits:
        budget[limit.resource] = max(0, min(limit.left, budget.get(limit.resource, limit.left)))
    return budget


def binding(limits: list[Limit], charge: Tally) -> Limit | None:
    for limit in limits:
        if charge.get(limit.resource, 0) > max(0, limit.left):
            return limit
    return None


def _counted(limit: Limit, rights: Rights, used: Tally, incoming: Tally, leaving: Tally, holds: list[Hold]) -> Limit:
    name = limit.resource
    limit.used, limit.leaving = used.get(name, 0), leaving.get(name, 0)
    limit.incoming = incoming.get(name, 0) - rights.query.nominated.get(name, 0)
    for hold in holds:
        if name in hold.earmark.charge and (limit.user is None or limit.user == hold.waiter.request.user):
            limit.held += hold.earmark.charge[name]
            limit.held_for = min(limit.held_for or hold.waiter.name, hold.waiter.name)
    return limit


def _holds_before(rights: Rights, standing: Standing) -> list[Hold]:
    """The holds whose headroom it may not use. Of two holds the older goes first, or each might wait for the other."""
    asking, own = rights.asking, rights.leaf.hold
    if rights.query.nominated:
        return []
    is_holder = own is not None and own.waiter is asking
    others = [hold for hold in standing.holds.values() if not is_holder or hold.waiter.id < asking.id]
    return [hold for hold in others if rights.tier_of_hold(hold) == NEVER]


def _fixed_limit(ledger: Ledger, rights: Rights, name: str) -> Limit:
    """What cannot be evicted may fill the guarantees on its own path, and then what is guaranteed to no one."""
    standings, leaf = rights.standings, rights.leaf
    top = [standing.queue for standing in standings.of.values() if len(standing.lineage) == 1]
    left = max(0, ledger.working_capacity.get(name, 0) - _spoken_for(standings, top, name))
    for standing in leaf.lineage:
        left += max(0, standing.queue.guarantee.get(name, 0) - _fixed_load(standings, standing.queue, name))
    used = _fixed_load(standings, leaf.queue, name)
    limit = Limit(NOT_PREEMPTIBLE, leaf, None, name, used + left)
    limit.used = used - rights.query.nominated.get(name, 0)
    return limit


def _fixed_load(standings: Standings, queue: Queue, name: str) -> int:
    if queue.children:
        return _spoken_for(standings, queue.children, name)
    return queue.fixed.get(name, 0) + standings.of[queue.path].incoming_fixed.get(name, 0)


def _spoken_for(standings: Standings, siblings: list[Queue], name: str) -> int:
    return sum([max(queue.guarantee.get(name, 0), _fixed_load(standings, queue, name)) for queue in siblings])
