"""Held capacity is lent to work that ends before the hold can be met."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Member, claims_of
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.fit import misfit
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger


def lendable(pool: Pool) -> dict[Earmark, int]:
    """The holds that lend, each with the longest duration that it lends for."""
    now, longest = pool.ledger.time, {}
    for room in pool.backlog.holds.values():
        if room not in pool.met_at:
            times = [_met_at(pool.ledger, room, pool.ledger.hosts[name]) for name in room.by_host]
            pool.met_at[room] = None if None in times else max(time or 0 for time in times)
        if (met_at := pool.met_at[room]) and met_at > now:
            longest[room] = met_at - now
    return longest


def lenders(pool: Pool, borrower: Allocation) -> list[Earmark]:
    """The holds whose room it would leave in time."""
    duration = borrower.request.duration
    return [room for room, longest in lendable(pool).items() if duration <= longest] if duration else []


def _met_at(ledger: Ledger, room: Earmark, host: Host) -> int | None:
    """When the hold's part of one host is free, or None if work with no duration has to end first."""
    part = (Member(host.name, tuple(claim for claim in claims_of(room.by_host[host.name]) if claim.host == host.name)),)
    usage, met_at = host.usage.copy(), 0
    ending = sorted(
        (it for it in host.allocations.values() if it.grant.ends_at), key=lambda it: -(it.grant.ends_at or 0)
    )
    while misfit(part, ledger.hosts, ledger.types, lambda _: usage.copy()):
        if not ending:
            return None
        allocation = ending.pop()
        host.post_members(usage, allocation.members, None, -1)
        met_at = allocation.grant.ends_at or 0
    return met_at
