"""Why a request is not placed: the code, and the figures that a person can act on."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import STARTED, Booking
from allotter_services.core.model.reasons import Nearest, Obstacle, OutsideBooking, Promised, Reason, Unplaced
from allotter_services.core.model.resources import ResourceTypes, Tally
from allotter_services.core.model.selectors import untolerated
from allotter_services.core.placement.clearing import BORROW, EVICT
from allotter_services.core.placement.kernels.layout import Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.shapes import Gang, Shape
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.limits import NOT_PREEMPTIBLE, Limit, binding, limits_of
from allotter_services.core.scheduler.near_misses import meant_tag
from allotter_services.core.scheduler.planner import Planner
from allotter_services.core.scheduler.rights import NEVER, Rights
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

_WHERE: Final[int] = Verdict.WHERE.value
_TAINT: Final[int] = Verdict.TAINT.value
_PROMISED: Final[int] = Verdict.PROMISED.value
_HOST_CAP: Final[int] = Verdict.HOST_CAP.value
_GROUP: Final[int] = Verdict.GROUP.value
_RESOURCE: Final[int] = Verdict.RESOURCE.value
_CONSTRAINTS: Final[dict[int, str]] = {
    Verdict.UNHEALTHY: "healthy",
    Verdict.WHERE: "where",
    Verdict.TAINT: "taint",
    Verdict.CLOSED: "available",
    Verdict.HELD: "held",
    Verdict.COMBINATION: "combination",
    Verdict.SEARCH_LIMIT: "search",
    Verdict.HOST_CAP: "per_host",
    Verdict.BUDGET: "limit",
}
_CODES: Final[dict[int, str]] = {
    Verdict.CLOSED: "unavailable",
    Verdict.HELD: "held",
    Verdict.SEARCH_LIMIT: "search_limit",
}


class Reasons:
    def __init__(self, ledger: Ledger, catalogue: Catalogue, planner: Planner) -> None:
        self._ledger, self._catalogue, self._planner = ledger, catalogue, planner

    def never_fits(self, asking: Allocation) -> Reason | None:
        """Only if that is proved of every alternative."""
        gangs = self._catalogue.gangs(asking)
        for gang in gangs:
            if not self._catalogue.best_case(asking, gang).is_proof:
                return None
        miss = self._catalogue.best_case(asking, gangs[0])
        shape = gangs[0].components[miss.component].shape
        nearest = _nearest(self._ledger, shape, miss)
        meant = meant_tag(self._ledger, shape.demand.where) if nearest and nearest.mismatch else None
        ruled_out = _ruled_out(self._ledger.types, miss)
        return Unplaced(
            code="never_fits",
            request=asking.request,
            nearest=nearest,
            ruled_out=ruled_out,
            placed=miss.placed,
            alternative=miss.component,
            meant=meant,
        )

    def before_booking(self, asking: Allocation) -> Reason | None:
        booking = None if asking.request.booking is None else self._ledger.bookings[asking.request.booking]
        if booking is None or booking.phase == STARTED:
            return None
        return OutsideBooking(code="before_booking", booking=booking.name, starts_at=booking.starts_at)

    def why_not(self, asking: Allocation, misses: list[Miss]) -> Reason:
        """The reason of the first alternative that could ever fit."""
        gangs, at = self._catalogue.gangs(asking), 0
        while at + 1 < len(gangs) and self._catalogue.best_case(asking, gangs[at]).is_proof:
            at += 1
        ledger, gang, miss = self._ledger, gangs[at], misses[at]
        if miss.charge and (limit := binding(self._planner.limits(asking, gang), miss.charge)):
            return self._over_limit(asking, limit, miss.charge, at)
        if miss.verdict == _PROMISED:
            return self._promised(asking, miss.host)
        shape = gang.components[miss.component].shape
        is_capped = miss.verdict == _HOST_CAP and shape.constraints.max_concurrent
        code = "max_concurrent" if is_capped else _CODES.get(miss.verdict, "no_capacity")
        nearest, obstacle, earmarked_for = _nearest(ledger, shape, miss), None, None
        if nearest is not None:
            host = ledger.hosts[nearest.host]
            if code == "held":
                earmarked_for = next((it.waiter.name for it in host.earmarks if it.waiter is not asking), None)
            elif nearest.resource is not None:
                obstacle = self._obstacle(asking, gang, host, nearest.resource.name)
        return Unplaced(
            code=code,
            request=asking.request,
            nearest=nearest,
            ruled_out=_ruled_out(ledger.types, miss),
            placed=miss.placed,
            alternative=at + miss.component,
            obstacle=obstacle,
            earmarked_for=earmarked_for,
        )

    def limit_passed(self, adopted: Allocation, charge: Tally) -> Reason | None:
        limits = limits_of(self._ledger, self._planner.rights(adopted), heeds_holds=False)
        limit = binding([limit for limit in limits if limit.code != NOT_PREEMPTIBLE], charge)
        return None if limit is None else self._over_limit(adopted, limit, charge, 0)

    def _over_limit(self, asking: Allocation, limit: Limit, charge: Tally, alternative: int) -> Reason:
        return limit.reason(asking, self._ledger.types[limit.resource], charge[limit.resource], alternative)

    def _promised(self, asking: Allocation, host: str | None) -> Reason:
        fence = self._planner.rights(asking).fence
        if host is None or fence is None:  # its booking is so short that it has no host
            return OutsideBooking(code="booking_full", booking=asking.request.booking or "")
        period = fence.cause(host)
        code = "booked" if isinstance(period, Booking) else "maintenance"
        return Promised(code=code, host=host, name=period.name, starts_at=period.starts_at)

    def _obstacle(self, asking: Allocation, gang: Gang, host: Host, resource: str) -> Obstacle | None:
        """Why it does not evict the work that has what it lacks there."""
        ledger, found = self._ledger, None
        if not (ledger.has_guarantees or asking.request.priority or ledger.queue(asking.queue).fixed):
            return None  # all are equal, as far as it is concerned
        rights = self._planner.rights(asking, gang)
        for other in host.allocations.values():
            if resource in other.charge and rights.tier(other) == NEVER:
                if other.request.booking is not None and other.request.booking != rights.booking:
                    return Obstacle("booked", other.name, other.request.booking)
                if not other.request.preemptible:
                    return Obstacle("not_preemptible", other.name)
                found = found or _protection(rights, other)
        return found


def _protection(rights: Rights, other: Allocation) -> Obstacle:
    asking = rights.asking
    if other.queue == asking.queue and other.request.priority >= asking.request.priority:
        return Obstacle("priority", other.name)
    if rights.query.reach != EVICT:
        return Obstacle("off" if rights.query.reach == BORROW else "impatient", other.name)
    depth, lender = rights.parting(other)
    if depth in rights.query.owed:
        return Obstacle("not_borrowed", other.name, lender.queue.path)
    return Obstacle("not_owed", other.name, rights.leaf.lineage[depth].queue.path)


def _ruled_out(types: ResourceTypes, miss: Miss) -> dict[str, int]:
    return {_constraint(types, verdict): hosts for verdict, hosts in miss.ruled_out.items()}


def _nearest(ledger: Ledger, shape: Shape, miss: Miss) -> Nearest | None:
    if miss.host is None:
        return None
    host, constraint = ledger.hosts[miss.host], _constraint(ledger.types, miss.verdict)
    if miss.verdict >= _RESOURCE:
        kind = ledger.types[constraint]
        return Nearest(
            host.name, constraint, resource=kind, needed=miss.needed, left=miss.left, is_draining=bool(host.drains)
        )
    if miss.verdict >= _GROUP:
        return Nearest(host.name, constraint, function=shape.demand.groups[miss.verdict - _GROUP].function)
    if miss.verdict == _TAINT:
        return Nearest(host.name, constraint, untolerated(host.all_taints(), shape.demand.tolerates))
    for at, where in enumerate((shape.demand.where, *shape.constraints.confined_to) if miss.verdict == _WHERE else ()):
        if mismatch := host.mismatch(where):
            return Nearest(host.name, constraint, mismatch, by_queue=at > 0)
    return Nearest(host.name, constraint)


def _constraint(types: ResourceTypes, verdict: int) -> str:
    if verdict >= _RESOURCE:
        return types.names[verdict - _RESOURCE]
    return f"groups.{verdict - _GROUP}" if verdict >= _GROUP else _CONSTRAINTS[verdict]
