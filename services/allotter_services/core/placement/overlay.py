"""Counts the room that is kept for waiting requests as taken."""

from array import array
from collections.abc import Iterable

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import claims_of
from allotter_services.core.model.items import NO_ITEMS
from allotter_services.core.model.resources import add_to
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage

_NO_FUNCTION = ""  # while room is kept to reprogram a provider, it serves no function


def with_earmarks(usage: Usage, host: Host, earmarks: list[Earmark], victims: Iterable[Allocation]) -> Usage:
    """What victims still have is taken already, so only the rest of the room is added."""
    leaving = frozenset(victim for victim in victims if victim.name in host.allocations)
    usage, kept = usage.copy(), _claimed(host, earmarks)
    cells = zip(usage.cells, _not_yet_taken(host, earmarks, leaving) if leaving else kept.cells, strict=True)
    usage.cells = array("q", [min(used + more, UNLIMITED) for used, more in cells])
    add_to(usage.profiles, kept.profiles)
    for key, items in kept.items.items():
        usage.items[key] = usage.items.get(key, NO_ITEMS) | items
    for claim in (claim for earmark in earmarks for claim in claims_of(earmark.by_host[host.name])):
        if claim.function and claim.host == host.name:
            at = host.tree.index[claim.path]
            usage.functions[at] = claim.function if usage.functions.get(at) == claim.function else _NO_FUNCTION
    return usage


def _not_yet_taken(host: Host, earmarks: list[Earmark], leaving: frozenset[Allocation]) -> list[int]:
    """By cell. A room counts only on its own victims, as others may leave later; and a shared victim counts once."""
    by_victims: dict[frozenset[Allocation], list[Earmark]] = {}
    for earmark in earmarks:
        by_victims.setdefault(leaving.intersection(earmark.victims.values()), []).append(earmark)
    without_victims = _claimed(host, by_victims.pop(frozenset(), [])).cells
    together = _beyond(host, [earmark for alike in by_victims.values() for earmark in alike], leaving)
    apart = [_beyond(host, alike, theirs) for theirs, alike in by_victims.items()]
    return [whole + max(rest, sum(each)) for whole, rest, *each in zip(without_victims, together, *apart, strict=True)]


def _claimed(host: Host, earmarks: list[Earmark]) -> Usage:
    claimed = host.lots.unused()
    for earmark in earmarks:
        host.post_members(claimed, earmark.by_host[host.name], earmark.waiter.profile, +1)
    return claimed


def _beyond(host: Host, earmarks: list[Earmark], victims: Iterable[Allocation]) -> list[int]:
    """By cell, how much more the earmarks claim than the victims will free."""
    freed = host.lots.unused()
    for victim in victims:
        host.post_members(freed, victim.members, None, +1)
    return [max(0, earmark - gone) for earmark, gone in zip(_claimed(host, earmarks).cells, freed.cells, strict=True)]
