"""`pool.configure`: accepted whole, or refused whole."""

from collections.abc import Iterator
from typing import Any

from allotter import limits
from allotter.commands import ConfigurePool, ConfigureQueue, Policy, Profile
from allotter.envelope import encode
from allotter.times import parse_duration, to_seconds
from allotter_services.core.handlers.resolving.amounts import resolve_where
from allotter_services.core.handlers.resolving.queues import change_queue, resolve_queues
from allotter_services.core.handlers.resolving.requests import resolve_template, types_named
from allotter_services.core.model import events
from allotter_services.core.model.claims import claims_of
from allotter_services.core.model.configuration import DURATIONS, Configuration
from allotter_services.core.model.refusals import Rejected, invalid
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import read_queues
from allotter_services.core.state.recorder import Recorder

_MOST = {"resource_types": limits.RESOURCE_TYPES, "profiles": limits.PROFILES, "functions": limits.FUNCTIONS}


def configure_pool(command: ConfigurePool, recorder: Recorder) -> None:
    ledger = recorder.ledger
    declared = {name: it and it.model_dump(exclude_defaults=True) for name, it in command.resource_types.items()}
    types = _check_types(ledger.configuration.changed({"resource_types": declared}).resource_types)
    change = {
        "resource_types": declared,
        "queues": command.queues and resolve_queues(command.queues, ledger.configuration.queues, types),
        "profiles": {name: it and _resolve_profile(it, types, name) for name, it in command.profiles.items()},
        "functions": {name: it and {"where": resolve_where(it.where)} for name, it in command.functions.items()},
        "policy": command.policy and _resolve_policy(command.policy),
    }
    _configure(recorder, {part: content for part, content in change.items() if content}, types)


def configure_queue(command: ConfigureQueue, recorder: Recorder) -> None:
    ledger = recorder.ledger
    _configure(recorder, {"queues": change_queue(command, ledger.configuration.queues, ledger.types)}, ledger.types)


def _configure(recorder: Recorder, change: dict[str, Any], types: ResourceTypes) -> None:
    ledger = recorder.ledger
    if (size := len(encode(change))) > (most := ledger.policy.largest_data):
        raise Rejected("too_large", f"the change is {size} bytes once resolved, and the limit is {most}")
    _check_change(ledger, change, types)
    # Earmarks were chosen under the old rules. Victims stay under notice, and a new plan takes them first.
    stops_evicting = ledger.policy.preempt and change.get("policy", {}).get("preempt") is False
    is_new_rule = stops_evicting or change.keys() - {"resource_types", "policy"}
    for earmark in list(ledger.earmarks.values()) if is_new_rule else ():
        lifecycle.drop_earmark(recorder, earmark)
    recorder.emit(events.Configured(change), is_reply=True)


def _resolve_profile(profile: Profile, types: ResourceTypes, name: str) -> dict[str, Any]:
    cap = {"max_concurrent": profile.max_concurrent} if profile.max_concurrent else {}
    return resolve_template(profile, types, f"profiles.{name}.") | cap


def _resolve_policy(policy: Policy) -> dict[str, Any]:
    given = policy.model_dump(exclude_unset=True)
    return {
        field: value if value is None or field not in DURATIONS else to_seconds(parse_duration(value))
        for field, value in given.items()
    }


def _check_types(declared: dict[str, dict[str, Any]]) -> ResourceTypes:
    types, owners = ResourceTypes(declared), dict[str, str]()
    for name, kind in types.items():
        field = f"resource_types.{name}"
        for spelling in (name, *declared[name].get("aliases", ())):
            if owners.setdefault(spelling, name) != name:
                raise invalid(field, f"{spelling!r} is already a spelling of the type {owners[spelling]}")
        if kind.kind != "scalar" and (kind.unit or kind.device):
            raise invalid(field, f"a {kind.kind} has no unit, and is not part of a device")
        if kind.counts_devices and kind.unit:
            raise invalid(field, "the type that counts devices has no unit")
        if kind.device and not (kind.device in types and types[kind.device].counts_devices):
            raise invalid(field, f"its device needs a type that counts it: {kind.device}: {{device: {kind.device}}}")
    return types


def _check_change(ledger: Ledger, change: dict[str, Any], types: ResourceTypes) -> None:
    after = ledger.configuration.changed(change)
    for part, most in _MOST.items():
        if len(getattr(after, part)) > most:
            raise Rejected("too_large", f"{part}: a pool may have {most} at most")
    if altered := {name for name, kind in ledger.types.items() if types.get(name) != kind}:
        for user, used in _uses_of_types(ledger, after, change):
            if clash := sorted(altered & used):
                message = f"resource_types.{clash[0]}: it cannot be changed or removed while {user} uses it"
                raise Rejected("in_use", message, resource=clash[0])
    if "queues" in change:
        leaves = {path for path, queue in read_queues(change["queues"], types).items() if not queue.children}
        for path, queue in ledger.queues.items():
            if not queue.children and (queue.running or queue.waiting) and path not in leaves:
                raise _must_stay(path, f"{queue.running} live and {queue.waiting} waiting allocations")
        for name, booking in ledger.bookings.items():
            if (path := booking.terms.queue) not in leaves:
                raise _must_stay(path, f"the booking {name}")


def _must_stay(path: str, because_of: str) -> Rejected:
    return Rejected("in_use", f"queue {path} has {because_of}, so it has to stay, as a leaf", queue=path)


def _uses_of_types(ledger: Ledger, after: Configuration, change: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    """What the same command gives anew is already in the new types."""
    for name, profile in after.profiles.items():
        if name not in change.get("profiles", ()):
            yield f"profile {name}", types_named(profile)
    for path, queue in ledger.queues.items() if "queues" not in change else ():
        yield f"queue {path}", {name for shares in queue.shares.values() for name in shares}
        yield f"queue {path}", set(queue.budget.amounts if queue.budget else ())
    for name, booking in ledger.bookings.items():
        claimed = {kind for claim in claims_of(booking.members) for kind in claim.amounts.held}
        yield f"booking {name}", claimed.union(booking.charge.held, types_named(booking.terms.request.written))
    for host in ledger.hosts.values():
        yield f"host {host.name}", {name for stocks in host.tree.frame.stocks for name in stocks}
    for name, reservation in ledger.reservations.items():
        yield f"reservation {name}", {kind for claim in reservation.claims for kind in claim.amounts.held}
    for allocation in (*ledger.allocations.values(), *ledger.waiting.values()):
        claimed = {name for claim in claims_of(allocation.members) for name in claim.amounts.held}
        yield f"allocation {allocation.name}", claimed.union(allocation.charge, types_named(allocation.request.written))
