"""How events about hosts and reservations change the ledger."""

from typing import Any

from msgspec.json import encode

from allotter_services.core.model import events
from allotter_services.core.model.claims import read_reservation
from allotter_services.core.model.resources import add_to, add_under
from allotter_services.core.model.timers import Timer
from allotter_services.core.state.apply_calendar import match_windows
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Lots


def reported(ledger: Ledger, event: events.Reported, changes: Changes) -> None:
    if event.report is not None:
        _take_report(ledger, event.name, event.report)
    host = ledger.hosts[event.name]
    if host.silent or event.report is not None:
        _revise(ledger, host.name, changes)
    else:
        changes.hosts.append(host.name)
    host.generation = host.generation if event.generation is None else event.generation
    host.source, host.ttl = event.source or host.source, event.ttl
    host.reported_at, host.silent = ledger.time, False
    ledger.timers.set(Timer.SILENCE, host.name, None if host.ttl is None else ledger.time + host.ttl)


def removed(ledger: Ledger, event: events.Removed, changes: Changes) -> None:
    host = _revise(ledger, event.name, changes)
    del ledger.hosts[host.name]
    _count_capacity(ledger, host, -1)
    _count_reserved(ledger, host, -1)
    ledger.timers.set(Timer.SILENCE, host.name, None)
    for name in host.reservations:
        del ledger.reservations[name]


def tagged(ledger: Ledger, event: events.Tagged, changes: Changes) -> None:
    host = _revise(ledger, event.name, changes)
    host.labels, host.traits, host.taints = event.labels, event.traits, event.taints
    match_windows(ledger, host)


def draining(ledger: Ledger, event: events.Draining, changes: Changes) -> None:
    name, _, path = event.name.partition("/")
    _revise(ledger, name, changes).drains[path] = event.deadline


def resumed(ledger: Ledger, event: events.Resumed, changes: Changes) -> None:
    name, _, path = event.name.partition("/")
    del _revise(ledger, name, changes).drains[path]


def silenced(ledger: Ledger, event: events.Silenced, changes: Changes) -> None:
    _revise(ledger, event.name, changes).silent = True
    ledger.timers.set(Timer.SILENCE, event.name, None)


def reserved(ledger: Ledger, event: events.Reserved, changes: Changes) -> None:
    reservation = event.reservation
    host, name = _revise(ledger, reservation.host, changes), reservation.name or ""
    host.reservations[name] = ledger.reservations[name] = reservation
    _recount(ledger, host)


def unreserved(ledger: Ledger, event: events.Unreserved, changes: Changes) -> None:
    host, name = _revise(ledger, event.reservation.host, changes), event.reservation.name or ""
    del host.reservations[name], ledger.reservations[name]
    _recount(ledger, host)


def _revise(ledger: Ledger, name: str, changes: Changes) -> Host:
    host = ledger.hosts[name]
    host.revision += 1
    changes.hosts.append(name)
    changes.inventory, changes.capacity = (name,), True
    ledger.note_closed(name)
    return host


def _take_report(ledger: Ledger, name: str, report: dict[str, Any]) -> None:
    tree, text = ledger.trees.read(report["providers"]), encode(report)
    static = tuple(read_reservation(reservation, ledger.types) for reservation in report.get("reservations", ()))
    lots = ledger.plain_lots.get(tree.frame) or ledger.plain_lots.keep(tree.frame, Lots(tree, ()))
    if host := ledger.hosts.get(name):
        _count_capacity(ledger, host, -1)
        host.report, host.tree, host.static_reservations = text, tree, static
        host.shared_with = report.get("shared_with")
    else:
        host = ledger.hosts[name] = Host(name, text, tree, static, report.get("shared_with"), lots, lots.unused())
    host.reported_taints = tuple(report.get("taints", ()))
    match_windows(ledger, host)
    _count_capacity(ledger, host, +1)
    host.usage.functions = {at: provider.function for at, provider in enumerate(tree.providers) if provider.function}
    _recount(ledger, host)


def _count_capacity(ledger: Ledger, host: Host, sign: int) -> None:
    add_to(ledger.capacity, host.capacity(), sign)


def _count_reserved(ledger: Ledger, host: Host, sign: int) -> None:
    for own in host.lots.by_provider if host.lots.reserved else ():
        for name, lots in own.items():
            for lot in lots:
                if lot.role:
                    add_under(ledger.reserved, lot.role, {name: lot.size}, sign)


def _recount(ledger: Ledger, host: Host) -> None:
    """Divide the host into lots again, and count its allocations into them."""
    reservations = (*host.static_reservations, *host.reservations.values())
    _count_reserved(ledger, host, -1)
    host.lots = (not reservations and ledger.plain_lots.get(host.tree.frame)) or Lots(host.tree, reservations)
    _count_reserved(ledger, host, +1)
    functions, host.usage = host.usage.functions, host.lots.unused()
    host.usage.functions = functions
    for allocation in host.allocations.values():
        for member in allocation.members:
            if member.host == host.name:
                member.footprint = None  # its providers may have moved
        host.post_members(host.usage, allocation.members, allocation.profile, +1)
