"""Why a request is not placed, in words and figures that a person can act on."""

from typing import Any, Final

from allotter import limits
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.state import State
from allotter_services.matching.kernels.layout import Verdict
from allotter_services.matching.misses import Miss
from allotter_services.matching.shapes import Shape
from allotter_services.rules.placing import Misses, best_case
from allotter_services.rules.pool import Pool
from allotter_services.rules.sharing.limits import binding, headrooms

Why = dict[str, Any]  # a `decisions.Reason`, while it is being filled in

_WHERE: Final[int] = Verdict.WHERE.value
_GROUP: Final[int] = Verdict.GROUP.value
_RESOURCE: Final[int] = Verdict.RESOURCE.value
# For each verdict: its name among the constraints, the code it leads to, and what it says of a host.
_VERDICTS: dict[int, tuple[str, str, str]] = {
    Verdict.UNHEALTHY: ("healthy", "no_capacity", "is unhealthy"),
    Verdict.WHERE: ("where", "no_capacity", "is not selected"),
    Verdict.CLOSED: ("available", "unavailable", "has room, but is draining or silent"),
    Verdict.HELD: ("held", "held", "has room, but it is kept for another request"),
    Verdict.COMBINATION: ("combination", "no_capacity", "has room for each part of it, but not for all together"),
    Verdict.SEARCH_LIMIT: (
        "search",
        "search_limit",
        f"could not be settled in {limits.SEARCH_STEPS_PER_HOST} steps of search",
    ),
    Verdict.HOST_CAP: ("per_host", "max_concurrent", "already has as many such members as one host may"),
    Verdict.BUDGET: ("limit", "no_capacity", "has room only on devices that would break a limit"),
}


def why_not(pool: Pool, allocation: Allocation, misses: Misses) -> Why:
    """The reason of the first alternative that could ever fit, or else `never_fits`."""
    shapes, hopeless = pool.shapes(allocation), []
    for at, shape in enumerate(shapes):
        miss, at_best = misses[at], best_case(pool, allocation, shape)
        if not isinstance(at_best, Miss) or at_best.verdict == Verdict.SEARCH_LIMIT:
            reason = _over_limit(pool.ledger, allocation, miss) or _describe(
                pool, allocation, shape, miss, "it does not fit now"
            )
            return _of_alternative(reason, at, len(shapes))
        hopeless.append(at_best)
    reason = _describe(pool, allocation, shapes[0], hopeless[0], "it would not fit even with every allocation ended")
    return _of_alternative(reason | {"code": "never_fits"}, 0, len(shapes))


def _of_alternative(reason: Why, at: int, alternatives: int) -> Why:
    if alternatives > 1:
        reason["message"] = (
            f"none of its {alternatives} alternatives fits; as for alternative {at}, {reason['message']}"
        )
    return reason


def _over_limit(ledger: State, allocation: Allocation, miss: Miss) -> Why | None:
    if not miss.charge:
        return None
    queue = ledger.queues[allocation.queue]
    limit = binding(headrooms(ledger, queue, allocation.request.user, allocation), miss.charge)
    if not limit:
        return None
    name, types, needed, left = limit.resource, ledger.types, miss.charge[limit.resource], max(0, limit.left)
    most = (limit.queue.user_limit if limit.user else limit.queue.limit)[name]
    whose = f"user {limit.user} in queue {limit.queue.path}" if limit.user else f"queue {limit.queue.path}"
    figures = f"has {types.show(name, left)} left of its limit of {types.show(name, most)}"
    return {
        "code": "user_limit" if limit.user else "queue_limit",
        "message": f"it counts as {types.show(name, needed)} {name}, and {whose} {figures}",
        "queue": limit.queue.path,
        **({"user": limit.user} if limit.user else {}),
        "resource": name,
        "needed": types.number(name, needed),
        "left": types.number(name, left),
    }


def _describe(pool: Pool, allocation: Allocation, shape: Shape, miss: Miss, opening: str) -> Why:
    request, names = allocation.request, pool.matcher.columns.type_names
    reason: Why = {"code": "no_capacity", "message": ""}
    clauses = []
    if miss.placed is not None:
        within = f" within one value of the label {request.colocate}" if request.colocate else ""
        each = f", at most {request.max_per_host} to a host" if request.max_per_host else ""
        clauses.append(f"there is room for at most {miss.placed} of its {request.count} members{within}{each}")
    if miss.host:
        clauses.append(f"the nearest host, {miss.host}, {_nearest(pool, shape, miss, reason)}")
    elif miss.placed is None:
        clauses.append("the pool has no hosts")
    if miss.ruled_out:
        reason["ruled_out"] = ruled_out = {
            _constraint(verdict, names): hosts for verdict, hosts in miss.ruled_out.items()
        }
        clauses.append("hosts ruled out: " + ", ".join([f"{hosts} by {name}" for name, hosts in ruled_out.items()]))
    reason["message"] = f"{opening}: {'; '.join(clauses)}"
    return reason


def _nearest(pool: Pool, shape: Shape, miss: Miss, reason: Why) -> str:
    """What the nearest host lacks. Its figures go into `reason`."""
    types, constraint = pool.ledger.types, _constraint(miss.verdict, pool.matcher.columns.type_names)
    nearest: Why = {"host": miss.host, "constraint": constraint}
    reason["nearest"] = nearest
    if miss.verdict == _WHERE:
        return _mismatch(pool.ledger.hosts[miss.host or ""], shape)
    if miss.verdict < _GROUP:
        _, code, text = _VERDICTS[miss.verdict]
        is_gang_cap = miss.verdict == Verdict.HOST_CAP and not shape.constraints.max_concurrent
        reason["code"] = "no_capacity" if is_gang_cap else code
        return text
    if miss.verdict < _RESOURCE:
        function = shape.demand.groups[miss.verdict - _GROUP].function
        wanted = f" and holds, or has a bitstream for, the function {function}" if function else ""
        return f"has no provider with the traits and labels that {constraint} asks for{wanted}"
    reason["resource"] = nearest["resource"] = name = constraint
    if not miss.needed:
        return f"does not have the {name} that are asked for free"
    reason["needed"] = nearest["needed"] = types.number(name, miss.needed)
    reason["left"] = nearest["left"] = types.number(name, miss.left)
    needed, left = types.show(name, miss.needed), types.show(name, miss.left)
    if miss.left >= miss.needed:
        return f"has {left} {name} left, but its minimum, maximum or step rules out {needed}"
    draining = " outside its drains" if pool.ledger.hosts[miss.host or ""].drains else ""
    return f"has {left} {name} left for it{draining}, and it needs {needed}"


def _mismatch(host: Host, shape: Shape) -> str:
    """The first trait or label by which the request, or else its queue, rules the host out."""
    traits, labels = host.tags()[0]
    for at, where in enumerate((shape.demand.where, *shape.constraints.confined_to)):
        faults = ["is not among the hosts named"] if host.name not in where.get("hosts", (host.name,)) else []
        faults += [f"lacks the trait {trait}" for trait in where.get("traits", ()) if trait not in traits]
        faults += [f"has the trait {trait}" for trait in where.get("without", ()) if trait in traits]
        faults += [
            f"has the label {key}={labels[key]}" if key in labels else f"has no label {key}"
            for key, values in where.get("labels", {}).items()
            if labels.get(key) not in values
        ]
        if faults:
            return f"{faults[0]}, so {'its queue' if at else 'the request'} does not select it"
    return _VERDICTS[Verdict.WHERE][2]


def _constraint(verdict: int, type_names: list[str]) -> str:
    if verdict >= _RESOURCE:
        return type_names[verdict - _RESOURCE]
    return f"groups.{verdict - _GROUP}" if verdict >= _GROUP else _VERDICTS[verdict][0]
