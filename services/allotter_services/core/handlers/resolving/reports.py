"""An inventory report as a flat list of providers, with device shorthand spelt out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any

from allotter import limits
from allotter.amounts import TOO_LARGE, round_held
from allotter.commands import Stock, UpdateInventory
from allotter.commands.fields import Amount
from allotter.commands.inventory import Supply
from allotter_services.core.handlers.resolving.amounts import by_type, held, items, resolve_asks, without_zeros
from allotter_services.core.model.refusals import Rejected, invalid
from allotter_services.core.model.resources import ONE, ResourceType, ResourceTypes

Written = dict[str, Any]


@dataclass(slots=True)
class FlatReport:
    providers: list[Written] = field(default_factory=list)  # parents first, and siblings in order of name
    reservations: list[tuple[str, str, Written]] = field(default_factory=list)  # a path, a role and what it asks


def flatten_report(report: UpdateInventory, types: ResourceTypes) -> FlatReport:
    flat = FlatReport()
    _add(flat, report, "", "", True, types)
    if len(flat.reservations) > limits.RESERVATIONS_PER_HOST:
        raise Rejected("too_large", f"a host may have {limits.RESERVATIONS_PER_HOST} static reservations at most")
    return flat


def _add(flat: FlatReport, supply: Supply, path: str, field: str, healthy: bool, types: ResourceTypes) -> None:
    if path.count("/") >= limits.TREE_DEPTH:
        raise Rejected("too_large", f"providers may be nested {limits.TREE_DEPTH} deep at most")
    healthy = healthy and supply.healthy
    own, devices = _resources(supply, bool(path), f"{field}resources", types)
    function = supply.function
    labels = dict(sorted(supply.labels.items()))
    tags = {"traits": sorted(set(supply.traits)), "labels": labels, "function": None if devices else function}
    _append(flat, path, own, healthy, tags)
    for at, reservation in enumerate(supply.reservations):
        asks = resolve_asks(reservation.resources, types, f"{field}reservations.{at}.resources")
        if reservation.role != "*":
            flat.reservations.append((path, reservation.role, without_zeros(asks, types)))
    children: dict[str, Written | int] = dict(devices)
    for at, child in enumerate(supply.children):
        if children.setdefault(child.name, at) != at:
            raise invalid(f"{field}children.{at}.name", f"{child.name!r} is the name of another child, or of a device")
    for name in sorted(children, key=_natural_order):
        child_path = f"{path}/{name}" if path else name
        if isinstance(content := children[name], int):
            _add(flat, supply.children[content], child_path, f"{field}children.{content}.", healthy, types)
        else:
            _append(flat, child_path, content, healthy, {"function": function})


def _append(flat: FlatReport, path: str, resources: Written, healthy: bool, tags: Written) -> None:
    if len(flat.providers) == limits.PROVIDERS_PER_HOST:
        raise _too_many()
    provider = {"path": path} | {name: part for name, part in ({"resources": resources} | tags).items() if part}
    flat.providers.append(provider if healthy else provider | {"healthy": False})


def _resources(supply: Supply, is_child: bool, field: str, types: ResourceTypes) -> tuple[Written, dict[str, Written]]:
    """The provider's own stocks, and those of each device that its shorthand stands for."""
    given = by_type(supply.resources, types, field)
    own = {
        name: _stock(it, types, types[name], f"{field}.{name}")
        for name, it in given.items()
        if name not in types.counters
    }
    devices: dict[str, Written] = {}
    for counter in dict.fromkeys(types.devices[name] for name in given if name in types.devices):
        if counter not in given:
            if is_child:  # a part of a device, such as a slice of its memory
                continue
            raise invalid(field, f"gives a property of {counter} devices, but not how many there are")
        each = {name: own.pop(name) for name in given if name != counter and types.devices.get(name) == counter}
        counts = list(_device_counts(given[counter], types, types[counter], f"{field}.{counter}"))
        stocks = [{counter: count} | (each if count else dict.fromkeys(each, 0)) for count in counts]
        if is_child and len(stocks) == 1:
            own |= stocks[0]
        else:
            devices |= {f"{counter.replace('/', '-')}{at}": device for at, device in enumerate(stocks)}
    return own, devices


def _device_counts(given: Amount | Stock, types: ResourceTypes, kind: ResourceType, field: str) -> Iterator[Any]:
    """The stock of the counting type on each device. What is reserved comes off the last ones."""
    stock = given if isinstance(given, Stock) else None
    total, usable = _total_and_usable(stock or given, kind, field)
    if total % ONE:
        raise invalid(field, "a provider has a whole number of devices")
    if total > limits.PROVIDERS_PER_HOST * ONE:
        raise _too_many()
    for before in range(0, total, ONE):
        share = max(0, min(ONE, usable - before))
        yield _bounded(share, stock, types, kind, field) if stock and share else types.number(kind.name, share)


def _stock(given: Amount | Stock, types: ResourceTypes, kind: ResourceType, field: str) -> Any:
    stock = given if isinstance(given, Stock) else None
    if kind.kind == "scalar":
        usable = _total_and_usable(given, kind, field)[1]
        return _bounded(usable, stock, types, kind, field) if stock else types.number(kind.name, usable)
    if not isinstance(given, Stock):
        return items(given, kind, field).write()
    if given.ratio != 1:
        raise invalid(f"{field}.ratio", f"each item of {kind.name} can be handed out only once")
    which = items(given.total, kind, field)
    which -= items(given.reserved or [], kind, f"{field}.reserved")
    bounds = _bounds(given, types, kind, field)
    return {"capacity": which.write()} | bounds if bounds else which.write()


def _total_and_usable(given: Amount | Stock, kind: ResourceType, field: str) -> tuple[int, int]:
    total = held(given.total if isinstance(given, Stock) else given, kind, field, round_up=False)
    if not isinstance(given, Stock) or given.reserved in (None, 0):
        return total, total
    reserved = held(given.reserved or 0, kind, f"{field}.reserved", round_up=True)
    if reserved > held(given.total, kind, field, round_up=True):
        raise invalid(f"{field}.reserved", f"{given.reserved} is more than the total, {given.total}")
    return total, max(0, total - reserved)


def _bounded(usable: int, stock: Stock, types: ResourceTypes, kind: ResourceType, field: str) -> Any:
    capacity = round_held(usable * Fraction(repr(stock.ratio)), kind.scale, round_up=False)
    if capacity >= TOO_LARGE:
        raise invalid(f"{field}.ratio", "makes the capacity too large to hold")
    bounds = _bounds(stock, types, kind, field)
    return {"capacity": types.number(kind.name, capacity)} | bounds if bounds else types.number(kind.name, capacity)


def _bounds(stock: Stock, types: ResourceTypes, kind: ResourceType, field: str) -> Written:
    given = {name: amount for name in ("min", "max", "step") if (amount := getattr(stock, name)) is not None}
    bounds = {name: held(amount, kind, f"{field}.{name}", round_up=name != "max") for name, amount in given.items()}
    if bounds.get("step") == 0:
        raise invalid(f"{field}.step", "must be more than 0")
    return {name: types.number(kind.name, amount) for name, amount in bounds.items()}


@lru_cache(maxsize=1024)
def _natural_order(name: str) -> tuple[list[str], str]:
    """gpu2 comes before gpu10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def _too_many() -> Rejected:
    return Rejected("too_large", f"a host may have {limits.PROVIDERS_PER_HOST} providers at most, devices included")
