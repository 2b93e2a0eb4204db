"""How events about allocations change the ledger."""

from typing import Final

from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Claim
from allotter_services.core.model.resources import add_to, add_under
from allotter_services.core.model.timers import Timer
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

# Their snapshots have none, and a ledger has to be the same whether it comes from a snapshot or from the log.
_KEPT_NO_ACCOUNTS: Final = frozenset({"1", "2", "3"})


def queued(ledger: Ledger, event: events.Queued, changes: Changes) -> None:
    waiter = changes.queued = event.allocation
    _observe(ledger, waiter)
    waiter.reason = event.reason
    ledger.waiting[waiter.name] = waiter
    ledger.queue(waiter.queue).post_waiter(+1)
    if (booking := waiter.request.booking) is not None:
        ledger.bookings[booking].waiters[waiter.name] = waiter
    if waiter.request.max_wait is not None:
        ledger.timers.set(Timer.MAX_WAIT, waiter.name, waiter.since + waiter.request.max_wait)


def granted(ledger: Ledger, event: events.Granted, changes: Changes) -> None:
    allocation = changes.started = event.allocation
    if event.is_arrival:
        _observe(ledger, allocation)
    else:
        _stop_waiting(ledger, allocation, changes)
    grant = allocation.grant = event.grant
    allocation.serial = ledger.grants = ledger.grants + 1
    ledger.allocations[allocation.name] = allocation
    _post(ledger, allocation, +1, changes)
    if grant.lease_until is not None or grant.ends_at is not None:
        _set_timer(ledger, allocation)


def denied(ledger: Ledger, event: events.Denied, changes: Changes) -> None:
    if event.is_arrival:
        _observe(ledger, event.allocation)
    else:
        _stop_waiting(ledger, event.allocation, changes)


def ended(ledger: Ledger, event: events.Ended, changes: Changes) -> None:
    allocation = event.allocation
    if ledger.allocations.pop(allocation.name, None) is None:
        _stop_waiting(ledger, allocation, changes)
        return
    changes.ended, grant = allocation, allocation.grant
    _post(ledger, allocation, -1, changes)
    if allocation.notices or grant.lease_until is not None or grant.ends_at is not None:
        ledger.timers.set(Timer.ALLOCATION, allocation.name, None)
    if ledger.nominations and (nominations := ledger.nominations.pop(allocation.name, None)):
        for earmark in nominations:
            del earmark.victims[allocation.name]
        changes.was_victim, changes.unblocked = True, [earmark for earmark in nominations if not earmark.victims]


def renewed(ledger: Ledger, event: events.Renewed, changes: Changes) -> None:
    allocation = event.allocation
    allocation.grant = event.grant
    if allocation.notice("expired"):
        changes.noticed, changes.notices_before = allocation, allocation.notices
        allocation.notices = tuple([notice for notice in allocation.notices if notice.reason.code != "expired"])
    _set_timer(ledger, allocation)


def noticed(ledger: Ledger, event: events.Noticed, changes: Changes) -> None:
    allocation = changes.noticed = event.allocation
    changes.notices_before, allocation.notices = allocation.notices, event.notices
    _set_timer(ledger, allocation)


def earmarked(ledger: Ledger, event: events.Earmarked, changes: Changes) -> None:
    charge = ledger.charger.charge(event.members)
    earmark = changes.earmarked = Earmark(event.allocation, event.members, event.alternative, charge, event.victims)
    ledger.earmarks[earmark.waiter.name] = earmark
    for name in earmark.victims:
        ledger.nominations.setdefault(name, []).append(earmark)
    for name in earmark.by_host:
        ledger.hosts[name].earmarks += (earmark,)
        changes.hosts.append(name)


def earmark_dropped(ledger: Ledger, event: events.EarmarkDropped, changes: Changes) -> None:
    _drop(ledger, ledger.earmarks[event.allocation.name], changes)


def _drop(ledger: Ledger, earmark: Earmark, changes: Changes) -> None:
    changes.unearmarked = ledger.earmarks.pop(earmark.waiter.name)
    for name in earmark.victims:
        ledger.nominations[name].remove(earmark)
        if not ledger.nominations[name]:
            del ledger.nominations[name]
    for name in earmark.by_host:
        host = ledger.hosts[name]
        host.earmarks = tuple([other for other in host.earmarks if other is not earmark])
        changes.hosts.append(name)


def _observe(ledger: Ledger, allocation: Allocation) -> None:
    if allocation.request.demands:
        ledger.workload.observe(allocation.request.demands[0], ledger.capacity)


def _stop_waiting(ledger: Ledger, waiter: Allocation, changes: Changes) -> None:
    changes.dequeued = ledger.waiting.pop(waiter.name)
    waiter.reason = None
    ledger.deferral.searches.pop(waiter.name, None)
    ledger.queue(waiter.queue).post_waiter(-1)
    if (booking := waiter.request.booking) is not None:
        del ledger.bookings[booking].waiters[waiter.name]
    if waiter.request.max_wait is not None:
        ledger.timers.set(Timer.MAX_WAIT, waiter.name, None)
    if earmark := ledger.earmarks.get(waiter.name):
        _drop(ledger, earmark, changes)


def _post(ledger: Ledger, allocation: Allocation, sign: int, changes: Changes) -> None:
    """Count a live allocation in or out."""
    _account(ledger, allocation, sign)
    for member in allocation.members:
        home, footprint = ledger.hosts[member.host], member.footprint
        _reside(ledger, home, allocation, sign, changes)
        if allocation.profile:
            add_to(home.usage.profiles, {allocation.profile: sign})
        if footprint is not None and footprint.lots is home.lots:
            cells = home.usage.cells
            for cell, amount in footprint.cells.items():
                cells[cell] += sign * amount
            add_to(ledger.used, footprint.used, sign)
        else:
            for claim in member.claims:
                _post_claim(ledger, allocation, claim, sign, changes)


def _account(ledger: Ledger, allocation: Allocation, sign: int) -> None:
    leaf = ledger.queue(allocation.queue)
    leaf.post(allocation, sign)
    if sign > 0:
        ledger.accounts.start(allocation, leaf)
    elif ledger.engine not in _KEPT_NO_ACCOUNTS:
        ledger.accounts.end(allocation, leaf, ledger.time)
    if ledger.has_fair_order:
        ledger.recent_use.post(allocation, leaf, sign, ledger.time)
    if allocation.request.booking is not None:
        booking = ledger.bookings[allocation.request.booking]
        add_to(booking.used, allocation.charge, sign)
        if sign > 0:
            booking.work[allocation.name] = allocation
        else:
            del booking.work[allocation.name]


def _post_claim(ledger: Ledger, allocation: Allocation, claim: Claim, sign: int, changes: Changes) -> None:
    host = ledger.hosts[claim.host]
    _reside(ledger, host, allocation, sign, changes)
    host.post(host.usage, claim, sign)
    add_to(ledger.used, claim.amounts.held, sign)
    if claim.role:
        add_under(ledger.reserved_used, claim.role, claim.amounts.held, sign)
    if claim.function and sign > 0:
        host.load(host.usage, claim)
        if claim.program or allocation.request.adopted:
            changes.inventory += (host.name,)


def _reside(ledger: Ledger, host: Host, allocation: Allocation, sign: int, changes: Changes) -> None:
    if (allocation.name in host.allocations) == (sign > 0):
        return
    changes.hosts.append(host.name)
    if host.silent or host.drains or host.maintenance is not None:
        ledger.note_closed(host.name)
        changes.capacity = changes.capacity or ledger.has_guarantees
    if sign > 0:
        host.allocations[allocation.name] = allocation
    else:
        del host.allocations[allocation.name]


def _set_timer(ledger: Ledger, allocation: Allocation) -> None:
    grant = allocation.grant
    first = _earlier(grant.ends_at, None if allocation.notice("expired") else grant.lease_until)
    deadline = allocation.notices[0].deadline if allocation.notices else None
    ledger.timers.set(Timer.ALLOCATION, allocation.name, _earlier(first, deadline))


def _earlier(one: int | None, other: int | None) -> int | None:
    return other if one is None or (other is not None and other < one) else one
