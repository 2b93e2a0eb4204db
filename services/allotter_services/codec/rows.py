"""The ledger as rows of JSON, for views and reports. Amounts are plain numbers in their type's unit."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from allotter.times import format_time, to_seconds
from allotter_services.codec.calendar import write_booking, write_window
from allotter_services.codec.fields import write_allocation, write_notices
from allotter_services.codec.sentences import write_reason
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import STARTED, Booking
from allotter_services.core.model.claims import Members, claims_of, full_path, write_members
from allotter_services.core.model.configuration import DEFAULT_POLICY
from allotter_services.core.model.providers import Stock
from allotter_services.core.model.resources import add_to
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Lot
from allotter_services.core.state.queues import HOUR, Queue

Row = dict[str, Any]
Cells = dict[int, int]  # amounts by lot

_FREE = Stock(0)  # has no bounds


def pool_row(ledger: Ledger) -> Row:
    """`total` leaves out unhealthy providers. A type that is neither present nor used is only in `types`."""
    types = ledger.types
    resources = {
        name: {
            "total": types.number(name, ledger.capacity.get(name, 0)),
            "used": types.number(name, ledger.used.get(name, 0)),
            **_present(unit=types[name].unit, device=types[name].device),
        }
        for name in types
        if name in ledger.capacity or name in ledger.used
    }
    return {
        "sequence": ledger.sequence,
        "time": format_time(ledger.time),
        "resources": resources,
        "types": {name: _present(unit=types[name].unit, device=types[name].device) for name in types},
        "roles": {role: _role_row(ledger, role) for role in sorted(ledger.reserved)},
        "profiles": {
            name: _present(queue=profile.get("queue"), role=profile.get("role"))
            for name, profile in ledger.configuration.profiles.items()
        },
        "hosts": len(ledger.hosts),
        "allocations": len(ledger.allocations),
        "waiting": len(ledger.waiting),
        "configuration": {it.name: getattr(ledger.configuration, it.name) for it in fields(ledger.configuration)},
        "policy": DEFAULT_POLICY | ledger.configuration.policy,
    }


def host_row(ledger: Ledger, host: Host) -> Row:
    """`resources` sums the healthy providers. Each provider lists only its own traits and labels."""
    used: dict[str, int] = {}
    for own in host.lots.by_provider:
        for name, lots in own.items():
            used[name] = used.get(name, 0) + sum(host.usage.cells[lot.cell] for lot in lots)
    capacity, number = host.capacity(), ledger.types.number
    traits, labels = host.tags()[0]
    holders, bookings = _holders(host), ledger.booked.get(host.name, {})
    kept = _kept(host, bookings.values()) if host.earmarks or bookings else {}
    return {
        "name": host.name,
        "resources": {
            name: {"total": number(name, capacity.get(name, 0)), "used": number(name, amount)}
            for name, amount in used.items()
        },
        "providers": [_provider_row(ledger, host, at, holders, kept) for at in range(len(host.tree.providers))],
        "traits": sorted(traits),
        "labels": labels,
        "allocations": len(host.allocations),
        "healthy": host.tree.providers[0].healthy,
        "silent": host.silent,
        "draining": {full_path(host.name, path): due and format_time(due) for path, due in host.drains.items()},
        "held_for": [earmark.waiter.name for earmark in host.earmarks],
        "reported_at": format_time(host.reported_at),
        **_present(generation=host.generation, ttl=host.ttl and to_seconds(host.ttl), shared_with=host.shared_with),
        **_present(configured=_configured(host), taints=host.all_taints() or None, maintenance=host.maintenance),
        **_present(bookings=sorted(bookings) or None, windows=[window.name for window in host.windows] or None),
    }


def allocation_row(allocation: Allocation) -> Row:
    """The fields of its grant, and of the notice in force if there is one."""
    row = write_allocation(allocation, allocation.grant)
    row["members"] = write_members(allocation.members)
    row["request"] = allocation.request.written
    row["since"] = row["granted_at"]
    if "alternatives" in allocation.request.written:
        row["alternative"] = allocation.grant.alternative
    return row | write_notices(allocation.notices) if allocation.notices else row


def waiting_row(ledger: Ledger, waiter: Allocation) -> Row:
    """`reason` is the one it was queued with; `request.explain` gives the present one."""
    row = write_allocation(waiter) | {
        "request": waiter.request.written,
        "since": format_time(waiter.since),
        "reason": waiter.reason and write_reason(waiter.reason),
    }
    return row | {"holds": list(ledger.earmarks[waiter.name].by_host)} if waiter.name in ledger.earmarks else row


def queue_rows(ledger: Ledger) -> list[Row]:
    """Parents before their children, with effective amounts. `used` is what is charged, beneath a queue too."""
    return [_queue_row(ledger, queue) for queue in ledger.queues.values()]


def calendar_rows(ledger: Ledger) -> Row:
    """Each list is in order of start. A window has the `hosts` that it selects now."""
    bookings = [
        write_booking(it, it.members, it.charge) | {"started": it.phase == STARTED}
        for it in sorted(ledger.bookings.values(), key=lambda it: it.starts_at)
    ]
    windows: dict[object, Row] = {
        it: write_window(it) | {"started": it.phase == STARTED, "hosts": []}
        for it in sorted(ledger.windows.values(), key=lambda it: it.starts_at)
    }
    for host in ledger.hosts.values() if windows else ():
        for window in host.windows:
            windows[window]["hosts"].append(host.name)
    return {"bookings": bookings, "maintenance": list(windows.values())}


def _configured(host: Host) -> Row | None:
    tags = {"labels": host.labels, "traits": list(host.traits)} | _present(taints=list(host.taints) or None)
    return tags if any(tags.values()) else None


def _budget(ledger: Ledger, queue: Queue) -> Row:
    """`budget_left` leaves out what running work may still use."""
    if queue.budget is None:
        return {}
    spending, amounts, write = ledger.accounts.spending(queue, ledger.time), queue.budget.amounts, ledger.types.write
    return {
        "budget": {"hours": write({name: it // HOUR for name, it in amounts.items()}), "per": queue.budget.per},
        "budget_left": write(
            {name: max(0, it - spending.committed(name, ledger.time)) // HOUR for name, it in amounts.items()}
        ),
        "budget_renews_at": format_time(spending.until),
    }


def _holders(host: Host) -> dict[str, int]:
    """By path, how many allocations claim each provider."""
    holders: dict[str, int] = {}
    for allocation in host.allocations.values():
        for path in {claim.path for claim in claims_of(allocation.members) if claim.host == host.name}:
            holders[path] = holders.get(path, 0) + 1
    return holders


def _kept(host: Host, bookings: Iterable[Booking]) -> dict[str, Cells]:
    """What is `held` for waiting requests beyond what their victims have, and `booked` beyond what runs in it."""
    started = [(it.by_host[host.name], it.work) for it in bookings if it.phase == STARTED]
    earmarked = [(it.by_host[host.name], it.victims) for it in host.earmarks]
    return {"held": _unoccupied(host, earmarked), "booked": _unoccupied(host, started)}


def _unoccupied(host: Host, rooms: list[tuple[Members, dict[str, Allocation]]]) -> Cells:
    total: Cells = {}
    for members, occupants in rooms:
        left = dict(host.cells_of(members))
        for name in occupants.keys() & host.allocations.keys():
            add_to(left, host.cells_of(host.allocations[name].members_on(host.name)), -1)
        add_to(total, {cell: amount for cell, amount in left.items() if amount > 0})
    return total


def _role_row(ledger: Ledger, role: str) -> Row:
    used, number = ledger.reserved_used.get(role, {}), ledger.types.number
    return {
        name: {"total": number(name, total), "used": number(name, used.get(name, 0))}
        for name, total in sorted(ledger.reserved[role].items())
    }


def _queue_row(ledger: Ledger, queue: Queue) -> Row:
    write = ledger.types.write
    borrowed = {name: queue.used.get(name, 0) - amount for name, amount in queue.guarantee.items()}
    return {
        "name": queue.path,
        "parent": queue.parent.path if queue.parent else None,
        "guarantee": write(queue.guarantee),
        "limit": write(queue.limit),
        "user_limit": write(queue.user_limit),
        "used": write(dict(sorted(queue.used.items()))),
        "borrowed": write({name: amount for name, amount in borrowed.items() if amount > 0}),
        "running": queue.running,
        "waiting": queue.waiting,
        "stopped": queue.stopped,
        **_present(max_priority=queue.max_priority, where=queue.where or None),
        **_present(
            max_duration=queue.max_duration and to_seconds(queue.max_duration), order="fair" if queue.is_fair else None
        ),
        **_budget(ledger, queue),
    }


def _provider_row(ledger: Ledger, host: Host, at: int, holders: dict[str, int], kept: dict[str, Cells]) -> Row:
    provider, types, cells = host.tree.providers[at], ledger.types, host.usage.cells
    resources: Row = {}
    for name, lots in host.lots.by_provider[at].items():
        stock, used = host.tree.frame.stocks[at][name], host.lots.used(host.usage, at, name)
        resources[name] = {"total": types.number(name, stock.capacity), "used": types.number(name, used)}
        if stock.items is not None:
            resources[name]["items"] = stock.items.write()
        if stock.min != _FREE.min or stock.max != _FREE.max or stock.step != _FREE.step:
            bounds = {
                it: getattr(stock, it) for it in ("min", "max", "step") if getattr(stock, it) != getattr(_FREE, it)
            }
            resources[name] |= {bound: types.number(name, amount) for bound, amount in bounds.items()}
        for field, by_lot in kept.items():
            if lots[-1].cell in by_lot:
                resources[name][field] = types.number(name, by_lot[lots[-1].cell])
        if len(lots) > 1:
            resources[name]["reserved"] = [_lot_row(ledger, name, lot, cells[lot.cell]) for lot in lots[:-1]]
    row: Row = {"name": full_path(host.name, provider.path), "resources": resources}
    if provider.traits:
        row["traits"] = list(provider.traits)
    if not at and host.reported_taints:
        row["taints"] = list(host.reported_taints)
    if provider.labels:
        row["labels"] = provider.labels
    if holders.get(provider.path, 0) > 1:
        row["holders"] = holders[provider.path]
    if at in host.usage.functions:
        row["function"] = host.usage.functions[at]
    if provider.function:
        row["reported_function"] = provider.function
    if not provider.healthy:
        row["healthy"] = False
    return row


def _lot_row(ledger: Ledger, name: str, lot: Lot, used: int) -> Row:
    amounts = {"total": ledger.types.number(name, lot.size), "used": ledger.types.number(name, used)}
    return {"role": lot.role, **_present(reservation=lot.reservation), **amounts}


def _present(**fields: object) -> Row:
    return {field: value for field, value in fields.items() if value is not None}
