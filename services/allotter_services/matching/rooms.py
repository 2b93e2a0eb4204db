"""Counts the room that is kept for waiting requests as taken."""

from array import array
from collections.abc import Collection

from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.claims import claims_of
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.items import NO_ITEMS
from allotter_services.ledger.lots import Usage
from allotter_services.ledger.resources import add_to
from allotter_services.matching.kernels.layout import UNLIMITED

_NO_FUNCTION = ""  # while room is kept to reprogram a provider, it serves no function


def with_rooms(usage: Usage, host: Host, rooms: list[Room], victims: Collection[Allocation]) -> Usage:
    """What a room's victims still have is taken already, so only the rest of the room is added."""
    usage = usage.copy()
    for sharing, leaving in _by_victims(rooms, {it for it in victims if it.name in host.allocations}):
        kept, freed = host.lots.unused(), host.lots.unused()
        for room in sharing:
            host.post_members(kept, room.by_host[host.name], room.waiter.profile, +1)
        for victim in leaving:
            host.post_members(freed, victim.members, None, +1)
        cells = zip(usage.cells, kept.cells, freed.cells, strict=True)
        usage.cells = array("q", [min(used + max(0, room - gone), UNLIMITED) for used, room, gone in cells])
        add_to(usage.profiles, kept.profiles)
        for key, items in kept.items.items():
            usage.items[key] = usage.items.get(key, NO_ITEMS) | items
    for claim in (claim for room in rooms for claim in claims_of(room.by_host[host.name])):
        if claim.function and claim.host == host.name:
            at = host.tree.index[claim.path]
            usage.functions[at] = claim.function if usage.functions.get(at) == claim.function else _NO_FUNCTION
    return usage


def _by_victims(rooms: list[Room], victims: set[Allocation]) -> list[tuple[list[Room], set[Allocation]]]:
    """Rooms that share a victim are counted together. None counts on other victims, which may leave later."""
    groups: list[tuple[list[Room], set[Allocation]]] = []
    for room in rooms:
        sharing, leaving = [room], victims.intersection(room.victims.values())
        for group in [it for it in groups if it[1] & leaving or not (it[1] or leaving)]:
            groups.remove(group)
            sharing, leaving = sharing + group[0], leaving | group[1]
        groups.append((sharing, leaving))
    return groups
