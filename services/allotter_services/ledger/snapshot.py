"""A whole ledger as rows of JSON, and back. A ledger that is loaded decides exactly as the one that was dumped."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

import orjson

from allotter.times import parse_time, to_seconds
from allotter_services.ledger import apply_allocations, apply_inventory
from allotter_services.ledger.allocations import Room
from allotter_services.ledger.claims import read_members, write_members, write_reservation
from allotter_services.ledger.configuration import Configuration
from allotter_services.ledger.describe import Row, allocation_row, waiting_row
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.ledger import Ledger

FORMAT = 1
_COMMANDS_PER_ROW = 2000


def dump(ledger: Ledger) -> Iterator[Row]:
    """Each row has one key, which says what it holds. The ledger must not change until the last is taken."""
    yield {"configuration": asdict(ledger.configuration)}
    yield from ({"host": _host_row(host)} for host in ledger.hosts.values())
    yield from ({"reservation": write_reservation(reservation)} for reservation in ledger.reservations.values())
    for allocation in ledger.allocations.values():
        yield {"allocation": allocation_row(allocation) | {"charge": allocation.charge}}
    yield from ({"waiter": waiting_row(ledger, waiter)} for waiter in ledger.waiting.values())
    yield from ({"room": _room_row(room)} for room in ledger.rooms.values())
    for host in ledger.hosts.values():
        if host.usage.functions or any(provider.function for provider in host.tree.providers):
            yield {"functions": {"host": host.name, "loaded": sorted(host.usage.functions.items())}}
    workload = ledger.workload
    counts, common = ([(key.decode(), count) for key, count in it] for it in (workload.counts.items(), workload.common))
    yield {"workload": {"seen": workload.seen, "counts": counts, "common": common, "capacity": workload.capacity}}
    recent = iter(ledger.recent or ())
    while commands := list(islice(recent, _COMMANDS_PER_ROW)):
        yield {"commands": commands}
    yield {"position": {"sequence": ledger.sequence, "time": ledger.time, "offset": ledger.offset}}


def load(rows: Iterable[Row], remember_commands: bool = True) -> Ledger:
    ledger = Ledger(remember_commands)
    for row in rows:
        ((kind, content),) = row.items()
        _LOADERS[kind](ledger, content)
    return ledger


def _host_row(host: Host) -> Row:
    row = {"name": host.name, "report": orjson.loads(host.report), "generation": host.generation}
    row |= {"source": host.source} if host.source else {}
    row |= {"ttl": to_seconds(host.ttl)} if host.ttl else {}
    operator = {"labels": host.labels, "traits": host.traits, "drains": host.drains}
    return row | operator | {"reported_at": host.reported_at, "silent": host.silent}


def _room_row(room: Room) -> Row:
    placed = {"members": write_members(room.members), "alternative": room.alternative}
    return {"name": room.waiter.name, **placed, "victims": list(room.victims), "preempting": room.preempting}


def _load_configuration(ledger: Ledger, row: Row) -> None:
    ledger.use_configuration(Configuration(**row))


def _load_host(ledger: Ledger, row: Row) -> None:
    ledger.time = row["reported_at"]
    apply_inventory.updated(ledger, row)
    apply_inventory.configured(ledger, row)
    ledger.hosts[row["name"]].drains = dict(row["drains"])
    if row["silent"]:
        apply_inventory.silent(ledger, row)


def _load_allocation(ledger: Ledger, row: Row) -> None:
    allocation = apply_allocations.read_allocation(ledger, row, parse_time(row["since"]))
    allocation.members = read_members(row["members"], ledger.types)
    # It stays charged as it was granted, even if its providers have since changed.
    charge = ledger.tariff.charge(allocation.members)
    allocation.charge = charge if charge == row["charge"] else row["charge"]
    apply_allocations.start(ledger, allocation, row)
    if "notices" in row:
        apply_allocations.notices_changed(ledger, row)


def _load_waiter(ledger: Ledger, row: Row) -> None:
    apply_allocations.wait(ledger, apply_allocations.read_allocation(ledger, row, parse_time(row["since"])), row)


def _load_room(ledger: Ledger, row: Row) -> None:
    apply_allocations.room_kept(ledger, row)
    ledger.rooms[row["name"]].preempting = row["preempting"]


def _load_functions(ledger: Ledger, row: Row) -> None:
    ledger.hosts[row["host"]].usage.functions = dict(row["loaded"])


def _load_workload(ledger: Ledger, row: Row) -> None:
    ledger.workload.seen, ledger.workload.capacity = row["seen"], row["capacity"]
    ledger.workload.counts = {key.encode(): count for key, count in row["counts"]}
    ledger.workload.common = tuple((key.encode(), count) for key, count in row["common"])


def _load_commands(ledger: Ledger, commands: list[tuple[str, int]]) -> None:
    if ledger.recent is not None:
        for key, reply in commands:
            ledger.recent.note(key, reply)


def _load_position(ledger: Ledger, row: Row) -> None:
    ledger.sequence, ledger.time, ledger.offset = row["sequence"], row["time"], row["offset"]


_LOADERS: dict[str, Any] = {
    "configuration": _load_configuration,
    "host": _load_host,
    "reservation": apply_inventory.reservation_created,
    "allocation": _load_allocation,
    "waiter": _load_waiter,
    "room": _load_room,
    "functions": _load_functions,
    "workload": _load_workload,
    "commands": _load_commands,
    "position": _load_position,
}
