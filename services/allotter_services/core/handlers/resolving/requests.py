"""A request with its profile and alternatives applied."""

from typing import Any

from allotter import limits
from allotter.commands import CreateBooking
from allotter.commands.allocations import Component, Group, Needs, Request, Template, Terms
from allotter.times import parse_duration, to_seconds
from allotter_services.core.handlers.resolving.amounts import resolve_asks, resolve_where, without_zeros
from allotter_services.core.model.refusals import invalid, unknown
from allotter_services.core.model.requests import DEMAND_FIELDS
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.state.ledger import Ledger

Written = dict[str, Any]

_PLAIN = (
    "queue",
    "role",
    "user",
    "priority",
    "metadata",
    "preemptible",
    "count",
    "colocate",
    "max_per_host",
    "wait",
    "booking",
)
_DURATIONS = ("max_wait", "lease", "duration")
_DEFAULTS = {"role": "*", "priority": 0, "preemptible": True, "count": 1, "wait": True}


def resolve_request(command: Request, ledger: Ledger) -> Written:
    """The resolved request, with `queue` and `metadata` if it has them."""
    profiles = ledger.configuration.profiles
    if command.profile and command.profile not in profiles:
        raise unknown("profile", command.profile, profiles)
    own, profile = resolve_template(command, ledger.types), profiles.get(command.profile or "", {})
    if command.components:
        return _resolve_components(command.components, profile, own, ledger.types) | without_defaults(profile | own)
    # The more particular wins: a request over its profile, and an alternative over whichever of them it is in.
    if "alternatives" in own:
        ways = [_overlay(profile, own, alternative) for alternative in own["alternatives"]]
    else:
        ways = [_overlay(profile, alternative, own) for alternative in profile.get("alternatives", ())]
    ways = [_finish_needs(way, ledger.types) for way in ways]
    needs = {"alternatives": ways} if ways else _finish_needs(_overlay(profile, own), ledger.types)
    return needs | without_defaults(profile | own)


def resolve_booking(command: CreateBooking, types: ResourceTypes) -> Written:
    """In the form of a request."""
    needs = _finish_needs(_overlay(_resolve_needs(command, types, "")), types)
    if not any(amount for part in (needs, *needs.get("groups", ())) for amount in part.get("resources", {}).values()):
        raise invalid("resources", "a booking has to ask for something")
    return needs | without_defaults(resolve_terms(command))


def resolve_template(template: Template, types: ResourceTypes, field: str = "") -> Written:
    """The fields that were given."""
    written = _resolve_needs(template, types, field) | resolve_terms(template)
    if template.alternatives is not None:
        written["alternatives"] = [
            _resolve_needs(it, types, f"{field}alternatives.{at}.") | ({"name": it.name} if it.name else {})
            for at, it in enumerate(template.alternatives)
        ]
    return written


def resolve_terms(terms: Terms | CreateBooking) -> Written:
    given = {field: value for field in terms.model_fields_set if (value := getattr(terms, field)) is not None}
    durations = {field: to_seconds(parse_duration(given[field])) for field in _DURATIONS if field in given}
    return {field: given[field] for field in _PLAIN if field in given} | durations


def without_defaults(terms: Written) -> Written:
    return {
        field: terms[field] for field in _PLAIN + _DURATIONS if terms.get(field) not in (None, _DEFAULTS.get(field))
    }


def types_named(template: Written) -> set[str]:
    parts = [*template.get("alternatives", ()), *template.get("components", ()), *template.get("groups", ())]
    return set(template.get("resources", ())).union(*map(types_named, parts))


def _resolve_components(components: list[Component], profile: Written, own: Written, types: ResourceTypes) -> Written:
    if (profile | own).get("alternatives") or (profile | own).get("count", 1) > 1:
        raise invalid("components", "cannot be given together with alternatives, or with a count of the request's own")
    if (count := sum(it.count for it in components)) > limits.GANG_SIZE:
        raise invalid("components", f"have {count} members, and the limit is {limits.GANG_SIZE}")
    resolved = []
    for at, it in enumerate(components):
        particular = _resolve_needs(it, types, f"components.{at}.") | ({"name": it.name} if it.name else {})
        resolved.append(_finish_needs(_overlay(profile, own, particular), types) | {"count": it.count})
    return {"components": resolved}


def _resolve_needs(needs: Needs, types: ResourceTypes, field: str) -> Written:
    written: Written = {}
    if needs.resources is not None:
        written["resources"] = resolve_asks(needs.resources, types, f"{field}resources")
    if needs.where is not None:
        written["where"] = resolve_where(needs.where)
    if needs.groups is not None:
        written["groups"] = [
            _resolve_group(it, types, f"{field}groups.{at}.resources") for at, it in enumerate(needs.groups)
        ]
    if needs.isolate is not None:
        written["isolate"] = needs.isolate
    if needs.align is not None:
        written["align"] = sorted(set(needs.align))
    if needs.tolerates is not None:
        written["tolerates"] = sorted(set(needs.tolerates))
    return written


def _resolve_group(group: Group, types: ResourceTypes, field: str) -> Written:
    asks = without_zeros(resolve_asks(group.resources, types, field), types)
    devices = {types.devices.get(name) for name in asks}
    if len(devices - {None}) > 1:
        raise invalid(field, "a group names one kind of device; give each kind a group of its own")
    if None in devices and any(types[name].counts_devices and amount > 1 for name, amount in asks.items()):
        raise invalid(field, "one provider meets a group, and it is one device at most; use count, or two groups")
    where = resolve_where(group.where) if group.where else None
    optional = {"where": where, "count": group.count > 1 and group.count, "function": group.function}
    return {"resources": asks} | {name: value for name, value in optional.items() if value}


def _overlay(*layers: Written) -> Written:
    """Each layer supplies the fields, and in `resources` the types, that later ones leave out."""
    merged = {field: layer[field] for layer in layers for field in ("name", *DEMAND_FIELDS) if field in layer}
    return merged | {"resources": {name: ask for layer in layers for name, ask in layer.get("resources", {}).items()}}


def _finish_needs(needs: Written, types: ResourceTypes) -> Written:
    needs = needs | {"resources": without_zeros(needs["resources"], types)}
    return {field: needs[field] for field in ("name", *DEMAND_FIELDS) if needs.get(field)}
