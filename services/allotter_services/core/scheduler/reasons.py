"""Why a request is not placed: the code, and the figures that a person can act on."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.reasons import Nearest, OverLimit, Reason, Unplaced
from allotter_services.core.model.requests import Request
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.placement.kernels.layout import Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.scheduler.limits import binding, headrooms
from allotter_services.core.scheduler.placing import Misses, best_case
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

_WHERE: Final[int] = Verdict.WHERE.value
_GROUP: Final[int] = Verdict.GROUP.value
_RESOURCE: Final[int] = Verdict.RESOURCE.value
_CONSTRAINTS: Final[dict[int, str]] = {
    Verdict.UNHEALTHY: "healthy",
    Verdict.WHERE: "where",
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


def why_not(pool: Pool, allocation: Allocation, misses: Misses) -> Reason:
    """The reason of the first alternative that could ever fit, or else `never_fits`."""
    ledger, shapes, hopeless = pool.ledger, pool.shapes(allocation), []
    for at, shape in enumerate(shapes):
        miss, at_best = misses[at], best_case(pool, allocation, shape)
        if not isinstance(at_best, Miss) or at_best.verdict == Verdict.SEARCH_LIMIT:
            return _over_limit(ledger, allocation, miss, at) or unplaced(ledger, allocation.request, shape, miss, at)
        hopeless.append(at_best)
    return unplaced(ledger, allocation.request, shapes[0], hopeless[0], 0, "never_fits")


def _over_limit(ledger: Ledger, allocation: Allocation, miss: Miss, at: int) -> Reason | None:
    queue = ledger.queues[allocation.queue]
    limit = binding(headrooms(ledger, queue, allocation.request.user, allocation), miss.charge) if miss.charge else None
    if not limit:
        return None
    return OverLimit(
        code="user_limit" if limit.user else "queue_limit",
        request=allocation.request,
        queue=limit.queue.path,
        user=limit.user or None,
        resource=ledger.types[limit.resource],
        needed=miss.charge[limit.resource],
        left=max(0, limit.left),
        limit=(limit.queue.user_limit if limit.user else limit.queue.limit)[limit.resource],
        alternative=at,
    )


def unplaced(ledger: Ledger, request: Request, shape: Shape, miss: Miss, alternative: int, code: str = "") -> Unplaced:
    if not code:
        is_capped = miss.verdict == Verdict.HOST_CAP and shape.constraints.max_concurrent
        code = "max_concurrent" if is_capped else _CODES.get(miss.verdict, "no_capacity")
    nearest = _nearest(ledger, ledger.hosts[miss.host], shape, miss) if miss.host else None
    ruled_out = {_constraint(ledger.types, verdict): hosts for verdict, hosts in miss.ruled_out.items()}
    return Unplaced(
        code=code, request=request, nearest=nearest, ruled_out=ruled_out, placed=miss.placed, alternative=alternative
    )


def _nearest(ledger: Ledger, host: Host, shape: Shape, miss: Miss) -> Nearest:
    constraint = _constraint(ledger.types, miss.verdict)
    if miss.verdict >= _RESOURCE:
        kind = ledger.types[constraint]
        return Nearest(
            host.name, constraint, resource=kind, needed=miss.needed, left=miss.left, is_draining=bool(host.drains)
        )
    if miss.verdict >= _GROUP:
        return Nearest(host.name, constraint, function=shape.demand.groups[miss.verdict - _GROUP].function)
    for at, where in enumerate((shape.demand.where, *shape.constraints.confined_to) if miss.verdict == _WHERE else ()):
        if mismatch := host.mismatch(where):
            return Nearest(host.name, constraint, mismatch, by_queue=at > 0)
    return Nearest(host.name, constraint)


def _constraint(types: ResourceTypes, verdict: int) -> str:
    if verdict >= _RESOURCE:
        return types.names[verdict - _RESOURCE]
    return f"groups.{verdict - _GROUP}" if verdict >= _GROUP else _CONSTRAINTS[verdict]
