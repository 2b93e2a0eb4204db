"""How decisions about hosts and reservations change the state."""

from typing import Any

import orjson

from allotter.amounts import from_number
from allotter.times import parse_time
from allotter_services.ledger.claims import read_reservation
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.lots import Lots
from allotter_services.ledger.resources import add_to, add_under
from allotter_services.ledger.state import State
from allotter_services.ledger.timers import Timer

Data = dict[str, Any]


def updated(state: State, data: Data) -> None:
    if "report" in data:
        _take_report(state, data["name"], data["report"])
    host = state.hosts[data["name"]]
    host.revision += host.silent or "report" in data
    state.touched[host.name] = None
    host.source = data.get("source", host.source)
    host.generation = data.get("generation", host.generation)
    host.ttl = from_number(data["ttl"], 1000) if "ttl" in data else None
    host.reported_at, host.silent = state.time, False
    state.timers.set(Timer.SILENCE, host.name, None if host.ttl is None else state.time + host.ttl)


def removed(state: State, data: Data) -> None:
    host = _touch(state, data["name"])
    del state.hosts[host.name]
    _count_capacity(state, host, -1)
    _count_reserved(state, host, -1)
    state.timers.set(Timer.SILENCE, host.name, None)
    for name in host.reservations:
        del state.reservations[name]


def configured(state: State, data: Data) -> None:
    host = _touch(state, data["name"])
    host.labels, host.traits = data["labels"], tuple(data["traits"])


def draining(state: State, data: Data) -> None:
    name, _, path = data["name"].partition("/")
    _touch(state, name).drains[path] = parse_time(data["deadline"]) if "deadline" in data else None


def resumed(state: State, data: Data) -> None:
    name, _, path = data["name"].partition("/")
    del _touch(state, name).drains[path]


def silent(state: State, data: Data) -> None:
    _touch(state, data["name"]).silent = True
    state.timers.set(Timer.SILENCE, data["name"], None)


def reservation_created(state: State, data: Data) -> None:
    host = _touch(state, data["host"])
    host.reservations[data["name"]] = state.reservations[data["name"]] = read_reservation(data, state.types)
    _recount(state, host)


def reservation_deleted(state: State, data: Data) -> None:
    host = _touch(state, state.reservations.pop(data["name"]).host)
    del host.reservations[data["name"]]
    _recount(state, host)


def _touch(state: State, name: str) -> Host:
    host = state.hosts[name]
    host.revision += 1
    state.touched[name] = None
    return host


def _take_report(state: State, name: str, report: Data) -> None:
    tree = state.trees.read(report["providers"])
    static = tuple(read_reservation(reservation, state.types) for reservation in report.get("reservations", ()))
    lots = state.plain_lots.get(tree.frame) or state.plain_lots.keep(tree.frame, Lots(tree, ()))
    text = bytes(memoryview(orjson.dumps(report)))  # orjson's own buffer is several times its content
    if host := state.hosts.get(name):
        _count_capacity(state, host, -1)
        host.report, host.tree, host.static_reservations = text, tree, static
        host.shared_with = report.get("shared_with")
    else:
        host = state.hosts[name] = Host(name, text, tree, static, report.get("shared_with"), lots, lots.unused())
    _count_capacity(state, host, +1)
    host.usage.functions = {at: provider.function for at, provider in enumerate(tree.providers) if provider.function}
    _recount(state, host)


def _count_capacity(state: State, host: Host, sign: int) -> None:
    add_to(state.capacity, host.capacity(), sign)
    state.quotas_are_stale = True


def _count_reserved(state: State, host: Host, sign: int) -> None:
    for own in host.lots.by_provider if host.lots.reserved else ():
        for name, lots in own.items():
            for lot in lots:
                if lot.role:
                    add_under(state.reserved, lot.role, {name: lot.size}, sign)


def _recount(state: State, host: Host) -> None:
    """Divide the host into lots again, and count its allocations into them."""
    reservations = (*host.static_reservations, *host.reservations.values())
    _count_reserved(state, host, -1)
    host.lots = (not reservations and state.plain_lots.get(host.tree.frame)) or Lots(host.tree, reservations)
    _count_reserved(state, host, +1)
    functions, host.usage = host.usage.functions, host.lots.unused()
    host.usage.functions = functions
    for allocation in host.allocations.values():
        host.post_members(host.usage, allocation.members, allocation.profile, +1)
        for member in allocation.members:
            if member.host == host.name:
                member.forget_footprint()  # its providers may have moved
