"""Amounts and selectors, as commands write them and as decisions do."""

from collections.abc import Mapping
from typing import Any, TypeVar

from allotter.amounts import AmountError, to_held
from allotter.commands import LabelTest, Term, Where
from allotter.commands.fields import Amount
from allotter.commands.parsing import suggestion
from allotter_services.core.model.items import Items, check_range_count
from allotter_services.core.model.refusals import Rejected, invalid
from allotter_services.core.model.resources import ONE, ResourceType, ResourceTypes
from allotter_services.core.model.selectors import Selector

V = TypeVar("V")


def by_type(given: Mapping[str, V], types: ResourceTypes, field: str) -> dict[str, V]:
    """The same entries under their types' own names, in order of name."""
    spelt: dict[str, str] = {}
    for spelling in given:
        if (kind := types.spellings.get(spelling)) is None:
            nearest = suggestion(spelling, types.spellings, cutoff=0)
            message = f"{field}: {spelling!r} is not a declared resource type{nearest}"
            raise Rejected("unknown_resource", message, resource=spelling)
        if spelt.setdefault(kind.name, spelling) != spelling:
            raise invalid(field, f"{spelt[kind.name]!r} and {spelling!r} are both the type {kind.name}")
    return {name: given[spelt[name]] for name in sorted(spelt)}


def held(amount: Amount, kind: ResourceType, field: str, *, round_up: bool) -> int:
    if isinstance(amount, list):
        raise invalid(field, f"{kind.name} takes a number or a quantity here, not a list")
    try:
        return to_held(amount, kind.unit, round_up=round_up)
    except AmountError as error:
        raise invalid(field, error) from None


def items(amount: Amount, kind: ResourceType, field: str) -> Items:
    if kind.kind == "set":
        if not isinstance(amount, list):
            raise invalid(field, f"{kind.name} is a set, so it takes a list of names")
        if len(found := Items.read(amount)) != len(amount):
            raise invalid(field, "names an item twice")
        return found
    if not isinstance(amount, str | list):
        raise invalid(field, f'{kind.name} is a range, written like "[31000-32000]"')
    text = amount if isinstance(amount, str) else ",".join(amount)  # YAML reads [1-9] without quotes as a list
    try:
        check_range_count(text)
        return Items.read(text)
    except AmountError as error:
        raise invalid(field, error) from None


def resolve_asks(given: Mapping[str, Amount], types: ResourceTypes, field: str) -> dict[str, Any]:
    """What a request or a reservation asks for. Zeros stay, as they override a profile."""
    return {
        name: _resolve_ask(amount, types, types[name], f"{field}.{name}")
        for name, amount in by_type(given, types, field).items()
    }


def without_zeros(asks: dict[str, Any], types: ResourceTypes) -> dict[str, Any]:
    """A 0 matters only beside another type of the same device, which would otherwise take it in proportion."""
    devices = {types.devices[name] for name, amount in asks.items() if amount and name in types.devices}
    return {name: amount for name, amount in sorted(asks.items()) if amount or types.devices.get(name) in devices}


def resolve_where(where: Term) -> Selector:
    parts = {
        "traits": sorted(set(where.traits)),
        "without": sorted(set(where.without)),
        "labels": {key: _resolve_condition(condition) for key, condition in sorted(where.labels.items())},
        "hosts": sorted(set(where.hosts or ())),
        "without_hosts": sorted(set(where.without_hosts)),
        "any_of": [resolve_where(term) for term in where.any_of or ()] if isinstance(where, Where) else [],
    }
    return {name: part for name, part in parts.items() if part}


def _resolve_condition(condition: list[str] | LabelTest) -> list[str] | dict[str, Any]:
    if isinstance(condition, list):
        return sorted(set(condition))
    tests = condition.model_dump(exclude_none=True)
    return {test: sorted(set(given)) if isinstance(given, list) else given for test, given in tests.items()}


def _resolve_ask(amount: Amount, types: ResourceTypes, kind: ResourceType, field: str) -> Any:
    names_items = isinstance(amount, list) or (isinstance(amount, str) and ("[" in amount or "-" in amount[1:]))
    if kind.kind != "scalar" and names_items:
        exact = items(amount, kind, field)
        return exact.write() if exact else 0
    asked = held(amount, kind, field, round_up=True)
    if asked % ONE and kind.kind != "scalar":
        raise invalid(field, f"{amount} is not a whole number of items")
    if asked % ONE and asked > ONE and kind.counts_devices:
        raise invalid(field, f"{amount} is neither a share of one device nor a whole number of them")
    return types.number(kind.name, asked)
