"""Counts the room that is kept for waiting requests as taken."""

from array import array
from collections.abc import Iterable

from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.claims import claims_of
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.items import NO_ITEMS
from allotter_services.ledger.lots import Usage
from allotter_services.ledger.resources import add_to
from allotter_services.matching.kernels.layout import UNLIMITED

_NO_FUNCTION = ""  # while room is kept to reprogram a provider, it serves no function


def with_rooms(usage: Usage, host: Host, rooms: list[Room], victims: Iterable[Allocation]) -> Usage:
    """What victims still have is taken already, so of the room kept for preemptors only the rest is added."""
    usage, held, kept, leaving = usage.copy(), host.lots.unused(), host.lots.unused(), host.lots.unused()
    for room in rooms:
        members = room.by_host[host.name]
        host.post_members(kept if room.preempting else held, members, room.waiter.profile, +1)
        for claim in claims_of(members):
            if claim.function and claim.host == host.name:
                at = host.tree.index[claim.path]
                usage.functions[at] = claim.function if usage.functions.get(at) == claim.function else _NO_FUNCTION
    for victim in victims:
        if victim.name in host.allocations:
            host.post_members(leaving, victim.members, None, +1)
    cells = zip(usage.cells, held.cells, kept.cells, leaving.cells, strict=True)
    usage.cells = array("q", [min(used + hold + max(0, room - gone), UNLIMITED) for used, hold, room, gone in cells])
    for part in (held, kept):
        add_to(usage.profiles, part.profiles)
        for key, items in part.items.items():
            usage.items[key] = usage.items.get(key, NO_ITEMS) | items
    return usage
