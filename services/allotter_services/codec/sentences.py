"""Reasons as decisions write them: the code, a sentence that a person can act on, and the figures in it."""

from collections.abc import Callable
from typing import Any, Final

from allotter import limits
from allotter.times import to_seconds
from allotter_services.core.model import reasons
from allotter_services.core.model.requests import Request
from allotter_services.core.model.resources import ONE
from allotter_services.core.model.selectors import Mismatch

Written = dict[str, Any]

_BY_CODE: Final = {
    "backlog_full": f"it does not fit now, and {limits.BACKLOG} requests already wait",
    "search_limit": "its search used up the steps that one command may take, and goes on at the next tick",
    "too_soon": "it would evict work that this same command has granted, so its turn comes at the next tick",
    "internal_error": "its turn made the allocator fail, so it is set aside; the allocator's log has the details",
}
_OF_A_HOST: Final = {
    "healthy": "is unhealthy",
    "where": "is not selected",
    "available": "has room, but is draining or silent",
    "held": "has room, but it is kept for another request",
    "combination": "has room for each part of it, but not for all together",
    "search": f"could not be settled in {limits.SEARCH_STEPS_PER_HOST} steps of search",
    "per_host": "already has as many such members as one host may",
    "limit": "has room only on devices that would break a limit",
}
_OBSTACLES: Final = {
    "not_preemptible": "cannot be evicted, as it is not preemptible",
    "priority": "does not have a lower priority",
    "not_owed": "this request would take queue {} past its guarantee, so it evicts no other queue's work",
    "not_borrowed": "is within the guarantee of queue {}",
    "off": "this pool evicts no one, as policy.preempt is false",
    "impatient": "this request will not wait for an eviction",
}


def write_reason(reason: reasons.Reason) -> Written:
    return _WRITERS[type(reason)](reason)


def read_reason(written: Written) -> reasons.Reason:
    if written["code"] == "drained":  # a resume needs to know of which provider
        return reasons.Drained(provider=written["provider"])
    return reasons.Stated(code=written["code"], written=written)


def _unplaced(reason: reasons.Unplaced) -> Written:
    written: Written = {"code": reason.code, "message": ""}
    request, clauses = reason.request, []
    if reason.placed is not None:
        within = f" within one value of the label {request.colocate}" if request.colocate else ""
        each = f", at most {request.max_per_host} to a host" if request.max_per_host else ""
        clauses.append(f"there is room for at most {reason.placed} of its {request.count} members{within}{each}")
    if reason.nearest is not None:
        clauses.append(f"the nearest host, {reason.nearest.host}, {_lack(reason.nearest, written)}")
    elif reason.code == "search_limit":
        clauses.append("its search ran out of steps")
    elif reason.placed is None:
        clauses.append("the pool has no hosts")
    if reason.earmarked_for is not None:
        written["request"] = reason.earmarked_for
        clauses[-1] += f", {reason.earmarked_for}"
    if reason.obstacle is not None:
        written["blocked_by"] = reason.obstacle.allocation
        why = _OBSTACLES[reason.obstacle.why].format(reason.obstacle.name)
        clauses.append(f"{reason.obstacle.allocation} runs there, and {why}")
    if reason.ruled_out:
        written["ruled_out"] = reason.ruled_out
        counts = [f"{hosts} by {constraint}" for constraint, hosts in reason.ruled_out.items()]
        clauses.append("hosts ruled out: " + ", ".join(counts))
    is_hopeless = reason.code == "never_fits"
    if is_hopeless and (advice := _advice(reason)):
        clauses.append(advice)
    opening = "it would not fit even with every allocation ended" if is_hopeless else "it does not fit now"
    written["message"] = f"{_alternative(request, reason.alternative)}{opening}: {'; '.join(clauses)}"
    return written


def _advice(reason: reasons.Unplaced) -> str | None:
    nearest = reason.nearest
    if reason.meant:
        return f"did you mean {reason.meant}?"
    if nearest and nearest.resource and nearest.resource.counts_devices and nearest.needed > nearest.left >= ONE:
        count = -(-nearest.needed // nearest.left) * reason.request.count
        each = f"{nearest.resource.name}={nearest.resource.show(nearest.left)}"
        return f"amounts are for one host, so to span hosts ask for {each} with count {count} (--count {count})"
    return None


def _lack(nearest: reasons.Nearest, written: Written) -> str:
    """What the nearest host lacks. Its figures go into `written`."""
    figures: Written = {"host": nearest.host, "constraint": nearest.constraint}
    written["nearest"], kind = figures, nearest.resource
    if nearest.mismatch is not None:
        return (
            f"{_mismatch(nearest.mismatch)}, so {'its queue' if nearest.by_queue else 'the request'} does not select it"
        )
    if kind is None:
        wanted = f" and holds, or has a bitstream for, the function {nearest.function}" if nearest.function else ""
        of_group = f"has no provider with the traits and labels that {nearest.constraint} asks for{wanted}"
        return _OF_A_HOST.get(nearest.constraint, of_group)
    written["resource"] = figures["resource"] = kind.name
    if not nearest.needed:
        return f"does not have the {kind.name} that are asked for free"
    written["needed"] = figures["needed"] = kind.number(nearest.needed)
    written["left"] = figures["left"] = kind.number(nearest.left)
    needed, left = kind.show(nearest.needed), kind.show(nearest.left)
    if nearest.left >= nearest.needed:
        return f"has {left} {kind.name} left, but its minimum, maximum or step rules out {needed}"
    outside = " outside its drains" if nearest.is_draining else ""
    return f"has {left} {kind.name} left for it{outside}, and it needs {needed}"


def _mismatch(mismatch: Mismatch) -> str:
    if mismatch.part == "labels":
        return (
            f"has no label {mismatch.key}"
            if mismatch.found is None
            else f"has the label {mismatch.key}={mismatch.found}"
        )
    if mismatch.part == "hosts":
        return "is not among the hosts named"
    return f"{'lacks' if mismatch.part == 'traits' else 'has'} the trait {mismatch.key}"


def _alternative(request: Request, at: int) -> str:
    count = len(request.demands)
    return f"none of its {count} alternatives fits; as for alternative {at}, " if count > 1 else ""


def _over_limit(reason: reasons.OverLimit) -> Written:
    kind = reason.resource
    whose = f"queue {reason.queue}"
    if reason.user is not None:
        whose = f"user {reason.user} in {whose}" if reason.user else f"the work with no user in {whose}"
    left, limit = kind.show(reason.left), kind.show(reason.limit)
    figures = f"{whose} has {left} left of its limit of {limit}"
    if reason.code == "not_preemptible":
        figures = (
            f"with preemptible: false it has to stay within the guarantee of {whose} and what is guaranteed to no one, "
            f"which leave {left} of {limit}"
        )
    counted = f"it counts as {kind.show(reason.needed)} {kind.name}"
    message = f"{_alternative(reason.request, reason.alternative)}{counted}, and {figures}"
    written: Written = {"code": reason.code, "message": message, "queue": reason.queue}
    if reason.held_for is not None:
        written["message"], written["request"] = (
            f"{message}, as the rest is held for {reason.held_for}",
            reason.held_for,
        )
    if reason.user:
        written["user"] = reason.user
    return written | {"resource": kind.name, "needed": kind.number(reason.needed), "left": kind.number(reason.left)}


def _preempting(reason: reasons.Preempting) -> Written:
    more = f" and {len(reason.victims) - 3} more" if len(reason.victims) > 3 else ""
    names = ", ".join(reason.victims[:3]) + more
    return {"code": reason.code, "message": f"room is kept for it, and it starts when its victims have left: {names}"}


def _gave_up(reason: reasons.GaveUp) -> Written:
    cause = write_reason(reason.cause)
    message = f"it waited {to_seconds(reason.waited)}s, its max_wait, and {cause['message']}"
    return cause | {"code": reason.code, "message": message}


def _too_large(reason: reasons.TooLarge) -> Written:
    return {"code": reason.code, "message": f"its grant would be larger than a record, {reason.record_bytes} bytes"}


def _preempted(reason: reasons.Preempted) -> Written:
    message = f"its room is needed for {reason.request}, of queue {reason.queue} and priority {reason.priority}"
    return {"code": reason.code, "message": message, "request": reason.request}


def _expired(reason: reasons.Expired) -> Written:
    return {"code": reason.code, "message": "its lease was not renewed" if reason.is_lease else "its duration is over"}


def _drained(reason: reasons.Drained) -> Written:
    return {"code": reason.code, "message": f"{reason.provider} is being drained", "provider": reason.provider}


def _provider_lost(reason: reasons.ProviderLost) -> Written:
    how = "is unhealthy" if reason.is_unhealthy else "was removed"
    how = f"does not hold the function {reason.function}" if reason.function else how
    return {"code": reason.code, "message": f"{reason.provider} {how}", "provider": reason.provider}


_WRITERS: Final[dict[type, Callable[[Any], Written]]] = {
    reasons.Reason: lambda reason: {"code": reason.code, "message": _BY_CODE[reason.code]},
    reasons.Stated: lambda reason: reason.written,
    reasons.Unplaced: _unplaced,
    reasons.OverLimit: _over_limit,
    reasons.Preempting: _preempting,
    reasons.GaveUp: _gave_up,
    reasons.TooLarge: _too_large,
    reasons.Preempted: _preempted,
    reasons.Expired: _expired,
    reasons.Drained: _drained,
    reasons.ProviderLost: _provider_lost,
}
