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
    """What victims still have is taken already, so only the rest of the room is added."""
    leaving = frozenset(victim for victim in victims if victim.name in host.allocations)
    usage, kept = usage.copy(), _claimed(host, rooms)
    cells = zip(usage.cells, _not_yet_taken(host, rooms, leaving) if leaving else kept.cells, strict=True)
    usage.cells = array("q", [min(used + more, UNLIMITED) for used, more in cells])
    add_to(usage.profiles, kept.profiles)
    for key, items in kept.items.items():
        usage.items[key] = usage.items.get(key, NO_ITEMS) | items
    for claim in (claim for room in rooms for claim in claims_of(room.by_host[host.name])):
        if claim.function and claim.host == host.name:
            at = host.tree.index[claim.path]
            usage.functions[at] = claim.function if usage.functions.get(at) == claim.function else _NO_FUNCTION
    return usage


def _not_yet_taken(host: Host, rooms: list[Room], leaving: frozenset[Allocation]) -> list[int]:
    """By cell. A room counts only on its own victims, as others may leave later; and a shared victim counts once."""
    by_victims: dict[frozenset[Allocation], list[Room]] = {}
    for room in rooms:
        by_victims.setdefault(leaving.intersection(room.victims.values()), []).append(room)
    without_victims = _claimed(host, by_victims.pop(frozenset(), [])).cells
    together = _beyond(host, [room for alike in by_victims.values() for room in alike], leaving)
    apart = [_beyond(host, alike, theirs) for theirs, alike in by_victims.items()]
    return [whole + max(rest, sum(each)) for whole, rest, *each in zip(without_victims, together, *apart, strict=True)]


def _claimed(host: Host, rooms: list[Room]) -> Usage:
    claimed = host.lots.unused()
    for room in rooms:
        host.post_members(claimed, room.by_host[host.name], room.waiter.profile, +1)
    return claimed


def _beyond(host: Host, rooms: list[Room], victims: Iterable[Allocation]) -> list[int]:
    """By cell, how much more the rooms claim than the victims will free."""
    freed = host.lots.unused()
    for victim in victims:
        host.post_members(freed, victim.members, None, +1)
    return [max(0, room - gone) for room, gone in zip(_claimed(host, rooms).cells, freed.cells, strict=True)]
