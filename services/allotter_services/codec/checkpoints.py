"""A whole ledger as rows of JSON, and back. A ledger that is loaded decides exactly as the one that was dumped.

This is a stored format. Format 2 only adds to format 1, so one loader reads both.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from msgspec.json import decode

from allotter import decisions
from allotter.times import format_time, parse_time, to_seconds
from allotter_services.codec.calendar import write_booking, write_window
from allotter_services.codec.fields import Data, read_allocation, read_grant, write_allocation, write_notices
from allotter_services.codec.reading import read_event
from allotter_services.codec.sentences import write_reason
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import full_path, write_members, write_reservation
from allotter_services.core.model.configuration import Configuration
from allotter_services.core.model.deferral import Deferral
from allotter_services.core.state.apply import apply
from allotter_services.core.state.duplicates import RecentCommands
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recent_use import Account

FORMAT = 2
READABLE_FORMATS = (1, 2)
_BUCKETS_PER_ROW = 64


def dump(ledger: Ledger, with_commands: bool = True) -> Iterator[Data]:
    """Each row has one key, which says what it holds. The ledger must not change until the last is taken."""
    yield {"configuration": asdict(ledger.configuration)}
    yield from ({"host": _host_row(host)} for host in ledger.hosts.values())
    yield from ({"reservation": write_reservation(reservation)} for reservation in ledger.reservations.values())
    yield from ({"window": write_window(it) | {"phase": it.phase}} for it in ledger.windows.values())
    for booking in ledger.bookings.values():
        yield {"booking": write_booking(booking, booking.members, booking.charge) | {"phase": booking.phase}}
    yield from ({"allocation": _allocation_row(allocation)} for allocation in ledger.allocations.values())
    yield from ({"waiter": _waiter_row(waiter)} for waiter in ledger.waiting.values())
    yield from ({"room": _earmark_row(earmark)} for earmark in ledger.earmarks.values())
    for (timer, name), until in ledger.timers.postponed.items():
        yield {"postponed": {"timer": timer.name.lower(), "name": name, "until": format_time(until)}}
    for host in ledger.hosts.values():
        if host.usage.functions or any(provider.function for provider in host.tree.providers):
            yield {"functions": {"host": host.name, "loaded": sorted(host.usage.functions.items())}}
    for day, by_queue in ledger.accounts.days.items():
        yield {"use": {"day": day, "queues": by_queue}}
    if ledger.has_fair_order:
        accounts = [[*key, it.at, it.level] for key, it in ledger.recent_use.accounts.items()]
        yield {"recent_use": {"swept_on": ledger.recent_use.swept_on, "accounts": accounts}}
    workload = ledger.workload
    counts, common = ([(key.decode(), count) for key, count in it] for it in (workload.counts.items(), workload.common))
    yield {"workload": {"seen": workload.seen, "counts": counts, "common": common, "capacity": workload.capacity}}
    yield from ({"recent": row} for row in (_recent_rows(ledger.recent) if with_commands and ledger.recent else ()))
    if deferral := ledger.deferral:
        yield {"deferral": {"queues": deferral.queues, "searches": deferral.searches, "since": deferral.since}}
    yield {
        "position": {"sequence": ledger.sequence, "time": ledger.time, "offset": ledger.offset, "engine": ledger.engine}
    }


def load(rows: Iterable[Data], remember_commands: bool = True) -> Ledger:
    ledger = Ledger(remember_commands)
    for row in rows:
        ((kind, content),) = row.items()
        _LOADERS[kind](ledger, content)
    return ledger


def _recent_rows(recent: RecentCommands) -> Iterator[Data]:
    yield {"spans": recent.spans()}
    buckets = recent.buckets()
    while some := [(number, b64encode(entries).decode()) for number, entries in islice(buckets, _BUCKETS_PER_ROW)]:
        yield {"buckets": some}


def _host_row(host: Host) -> Data:
    row = {"name": host.name, "report": decode(host.report), "generation": host.generation, "source": host.source}
    row |= {"ttl": to_seconds(host.ttl)} if host.ttl else {}
    operator = {"labels": host.labels, "traits": host.traits, "drains": host.drains}
    operator |= {"taints": host.taints} if host.taints else {}
    return row | operator | {"reported_at": host.reported_at, "silent": host.silent}


def _allocation_row(allocation: Allocation) -> Data:
    grant = allocation.grant
    row = write_allocation(allocation, grant)
    row["since"], row["request"] = row.pop("granted_at"), allocation.request.written
    row["members"], row["alternative"] = write_members(grant.members), grant.alternative
    row["charge"] = grant.charge.held
    return row | {"notices": write_notices(allocation.notices)["notices"]} if allocation.notices else row


def _waiter_row(waiter: Allocation) -> Data:
    reason = waiter.reason and write_reason(waiter.reason)
    return write_allocation(waiter) | {
        "request": waiter.request.written,
        "since": format_time(waiter.since),
        "reason": reason,
    }


def _earmark_row(earmark: Earmark) -> Data:
    placed = {"members": write_members(earmark.members), "alternative": earmark.alternative}
    return {
        "name": earmark.waiter.name,
        **placed,
        "victims": list(earmark.victims),
        "preempting": earmark.is_nomination,
    }


def _record(ledger: Ledger, kind: str, data: Data) -> None:
    apply(ledger, read_event(ledger, kind, data))


def _load_host(ledger: Ledger, row: Data) -> None:
    ledger.time = row["reported_at"]
    _record(ledger, decisions.INVENTORY_UPDATED, row)
    _record(ledger, decisions.HOST_CONFIGURED, row)
    for path, deadline in row["drains"].items():
        apply(ledger, events.Draining(full_path(row["name"], path), deadline))
    if row["silent"]:
        _record(ledger, decisions.HOST_SILENT, row)


def _load_allocation(ledger: Ledger, row: Data) -> None:
    since = parse_time(row["since"])
    grant = read_grant(ledger, row | {"charge": ledger.types.write(row["charge"])}, since)
    apply(ledger, events.Granted(read_allocation(ledger, row, since), grant, is_arrival=True))
    if "notices" in row:
        _record(ledger, decisions.REVOKING, row)


def _load_waiter(ledger: Ledger, row: Data) -> None:
    ledger.time = parse_time(row["since"])
    _record(ledger, decisions.QUEUED, row)


def _load_earmark(ledger: Ledger, row: Data) -> None:
    _record(ledger, decisions.ROOM_KEPT, row)
    ledger.earmarks[row["name"]].is_nomination = row["preempting"]  # its victims may all have gone


def _load_window(ledger: Ledger, row: Data) -> None:
    _record(ledger, decisions.MAINTENANCE_CREATED, row)
    apply(ledger, events.Advanced(ledger.windows[row["name"]], row["phase"]))


def _load_booking(ledger: Ledger, row: Data) -> None:
    _record(ledger, decisions.BOOKING_CREATED, row)
    apply(ledger, events.Advanced(ledger.bookings[row["name"]], row["phase"]))


def _load_use(ledger: Ledger, row: Data) -> None:
    ledger.accounts.days[row["day"]] = {path: dict(use) for path, use in row["queues"].items()}


def _load_recent_use(ledger: Ledger, row: Data) -> None:
    """The allocations, which are loaded first, have given each account its rate."""
    recent_use = ledger.recent_use
    running, recent_use.accounts, recent_use.swept_on = recent_use.accounts, {}, row["swept_on"]
    for path, user, at, level in row["accounts"]:
        account = recent_use.accounts[path, user] = running.get((path, user)) or Account(at)
        account.at, account.level = at, level


def _load_functions(ledger: Ledger, row: Data) -> None:
    ledger.hosts[row["host"]].usage.functions = dict(row["loaded"])


def _load_workload(ledger: Ledger, row: Data) -> None:
    ledger.workload.seen, ledger.workload.capacity = row["seen"], row["capacity"]
    ledger.workload.counts = {key.encode(): count for key, count in row["counts"]}
    ledger.workload.common = tuple((key.encode(), count) for key, count in row["common"])


def _load_recent(ledger: Ledger, row: Data) -> None:
    if ledger.recent is not None:
        if "spans" in row:
            ledger.recent.restore_spans([(start, commands, time) for start, commands, time in row["spans"]])
        for number, entries in row.get("buckets", ()):
            ledger.recent.restore_bucket(number, b64decode(entries))


def _load_commands(ledger: Ledger, commands: list[tuple[str, int]]) -> None:
    """The window as earlier versions wrote it: keys, with no times."""
    if ledger.recent is not None:
        for key, reply in commands:
            ledger.recent.note(key, reply, 0)


def _load_deferral(ledger: Ledger, row: Data) -> None:
    queues = {path: (place[0], place[1]) for path, place in row["queues"].items()}
    ledger.deferral = Deferral(queues, dict(row["searches"]), row["since"])


def _load_position(ledger: Ledger, row: Data) -> None:
    ledger.sequence, ledger.time, ledger.offset = row["sequence"], row["time"], row["offset"]
    ledger.engine = row.get("engine", "1")


_LOADERS: dict[str, Callable[[Ledger, Any], None]] = {
    "configuration": lambda ledger, row: ledger.use_configuration(Configuration(**row)),
    "host": _load_host,
    "reservation": lambda ledger, row: _record(ledger, decisions.RESERVATION_CREATED, row),
    "window": _load_window,
    "booking": _load_booking,
    "use": _load_use,
    "recent_use": _load_recent_use,
    "allocation": _load_allocation,
    "waiter": _load_waiter,
    "room": _load_earmark,
    "postponed": lambda ledger, row: _record(ledger, decisions.TIMER_POSTPONED, row),
    "functions": _load_functions,
    "workload": _load_workload,
    "recent": _load_recent,
    "commands": _load_commands,
    "deferral": _load_deferral,
    "position": _load_position,
}
