"""Reasons as decisions write them: the code, a sentence that a person can act on, and the figures in it."""

from collections.abc import Callable
from typing import Any, Final

from allotter import limits
from allotter.times import format_time, to_seconds
from allotter_services.core.model import reasons
from allotter_services.core.model.requests import Request
from allotter_services.core.model.resources import ONE, ResourceType
from allotter_services.core.model.selectors import Mismatch
from allotter_services.core.state.queues import HOUR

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
    "available": "has room, but is draining, silent or under maintenance",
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
    "booked": "runs in the booking {}",
    "off": "this pool evicts no one, as policy.preempt is false",
    "impatient": "this request will not wait for an eviction",
}


def write_reason(reason: reasons.Reason) -> Written:
    return _WRITERS[type(reason)](reason)


def read_reason(written: Written) -> reasons.Reason:
    if written["code"] == "drained":  # a resume needs to know of which provider
        return reasons.Drained(provider=written["provider"], maintenance=written.get("maintenance"))
    if written["code"] == "preempted" and "booking" in written:
        return reasons.ForBooking(booking=written["booking"])
    return reasons.Stated(code=written["code"], written=written)


def _unplaced(reason: reasons.Unplaced) -> Written:
    written: Written = {"code": reason.code, "message": ""}
    request, clauses = reason.request, []
    if reason.placed is not None:
        within = f" within one value of the label {request.colocate}" if request.colocate else ""
        each = f", at most {request.max_per_host} to a host" if request.max_per_host else ""
        clauses.append(f"there is room for at most {reason.placed} of its {request.count} members{within}{each}")
    if reason.nearest is not None:
        host = f"the nearest host{_component(request, reason.alternative)}, {reason.nearest.host}"
        clauses.append(f"{host}, {_lack(reason.nearest, written)}")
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
    if reason.request.has_components:
        return None
    if nearest and nearest.resource and nearest.resource.counts_devices and nearest.needed > nearest.left >= ONE:
        count = -(-nearest.needed // nearest.left) * reason.request.count
        each = f"{nearest.resource.name}={nearest.resource.show(nearest.left)}"
        return f"amounts are for one host, so to span hosts ask for {each} with count {count} (--count {count})"
    return None


def _lack(nearest: reasons.Nearest, written: Written) -> str:
    """What the nearest host lacks. Its figures go into `written`."""
    figures: Written = {"host": nearest.host, "constraint": nearest.constraint}
    written["nearest"], kind = figures, nearest.resource
    if nearest.mismatch is not None and nearest.mismatch.part == "taints":
        return f"has the taint {nearest.mismatch.key}, which the request does not tolerate"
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
    if mismatch.part == "without_hosts":
        return "is among the hosts ruled out"
    return f"{'lacks' if mismatch.part == 'traits' else 'has'} the trait {mismatch.key}"


def _alternative(request: Request, at: int) -> str:
    count = 1 if request.has_components else len(request.demands)
    return f"none of its {count} alternatives fits; as for alternative {at}, " if count > 1 else ""


def _component(request: Request, at: int) -> str:
    return f" for component {request.written['components'][at].get('name', at)}" if request.has_components else ""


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
    if reason.code == "booking_full":
        figures = f"its booking {reason.request.booking} has {left} left of {limit}"
    if reason.is_booked:
        figures += ", given the bookings that start before it would end"
    counted = f"it counts as {kind.show(reason.needed)} {kind.name}"
    message = f"{_alternative(reason.request, reason.alternative)}{counted}, and {figures}"
    written: Written = {"code": reason.code, "message": message, "queue": reason.queue}
    if reason.held_for is not None:
        written["message"], written["request"] = (
            f"{message}, as the rest is held for {reason.held_for}",
            reason.held_for,
        )
    if reason.code == "booking_full":
        written["booking"] = reason.request.booking
    if reason.user:
        written["user"] = reason.user
    return written | _figures(kind, reason.needed, reason.left)


def _over_budget(reason: reasons.OverBudget) -> Written:
    kind, renews_at = reason.resource, format_time(reason.renews_at)
    written: Written = {"code": reason.code, "message": "", "queue": reason.queue, "resource": kind.name}
    budget = f"queue {reason.queue} has {kind.show(reason.left // HOUR)} {kind.name} hours of its budget left"
    if reason.needed is not None:
        needed = -(-reason.needed // HOUR)
        budget, written["needed"] = (
            f"it may use {kind.show(needed)} {kind.name} hours, and {budget}",
            kind.number(needed),
        )
    written["message"] = f"{budget} until {renews_at}, counting what running work may still use"
    return written | {"left": kind.number(reason.left // HOUR), "renews_at": renews_at}


def _promised(reason: reasons.Promised) -> Written:
    field, starts_at = "booking" if reason.code == "booked" else "maintenance", format_time(reason.starts_at)
    cause = f"{reason.host} has room, but not for long enough: the {field} {reason.name} has it from {starts_at}"
    return {"code": reason.code, "message": f"{cause}, and this request would not have ended", field: reason.name}


def _outside_booking(reason: reasons.OutsideBooking) -> Written:
    how = "is over" if reason.code == "booking_over" else "has lost all its room"
    how = how if reason.starts_at is None else f"starts at {format_time(reason.starts_at)}"
    return {"code": reason.code, "message": f"its booking {reason.booking} {how}", "booking": reason.booking}


def _cannot_book(reason: reasons.CannotBook) -> Written:
    if reason.cause is not None:
        return write_reason(reason.cause) | {"code": reason.code}
    written: Written = {"code": reason.code, "message": ""}
    if reason.over_limit is None:
        message = f"there is room for at most {reason.placed} of its {reason.request.count} members in that period"
    else:
        queue, kind, needed, left = reason.over_limit
        message = (
            f"it counts as {kind.show(needed)} {kind.name}, and the limit of queue {queue} leaves {kind.show(left)}"
        )
        written |= {"queue": queue} | _figures(kind, needed, left)
    written["message"] = f"{message}, given other bookings, maintenance, drains and work that cannot be evicted"
    if reason.earliest is not None:
        written["earliest"] = format_time(reason.earliest)
        written["message"] += f"; it could start at {written['earliest']}"
    return written


def _figures(kind: ResourceType, needed: int, left: int) -> Written:
    return {"resource": kind.name, "needed": kind.number(needed), "left": kind.number(left)}


def _for_booking(reason: reasons.ForBooking) -> Written:
    return {
        "code": reason.code,
        "message": f"its room is needed for the booking {reason.booking}",
        "booking": reason.booking,
    }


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
    if reason.booking is not None:
        return {"code": reason.code, "message": f"its booking {reason.booking} is over", "booking": reason.booking}
    return {"code": reason.code, "message": "its lease was not renewed" if reason.is_lease else "its duration is over"}


def _drained(reason: reasons.Drained) -> Written:
    written = {"code": reason.code, "message": f"{reason.provider} is being drained", "provider": reason.provider}
    if reason.maintenance is not None:
        written["message"] += f" for the maintenance {reason.maintenance}"
        written["maintenance"] = reason.maintenance
    return written


def _provider_lost(reason: reasons.ProviderLost) -> Written:
    how = "is unhealthy" if reason.is_unhealthy else "was removed"
    how = f"does not hold the function {reason.function}" if reason.function else how
    return {"code": reason.code, "message": f"{reason.provider} {how}", "provider": reason.provider}


_WRITERS: Final[dict[type, Callable[[Any], Written]]] = {
    reasons.Reason: lambda reason: {"code": reason.code, "message": _BY_CODE[reason.code]},
    reasons.Stated: lambda reason: reason.written,
    reasons.Unplaced: _unplaced,
    reasons.OverLimit: _over_limit,
    reasons.OverBudget: _over_budget,
    reasons.Promised: _promised,
    reasons.OutsideBooking: _outside_booking,
    reasons.CannotBook: _cannot_book,
    reasons.ForBooking: _for_booking,
    reasons.Preempting: _preempting,
    reasons.GaveUp: _gave_up,
    reasons.TooLarge: _too_large,
    reasons.Preempted: _preempted,
    reasons.Expired: _expired,
    reasons.Drained: _drained,
    reasons.ProviderLost: _provider_lost,
}
