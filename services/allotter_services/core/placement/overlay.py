"""Counts the capacity that is earmarked for waiting requests as taken."""

from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.items import NO_ITEMS
from allotter_services.core.model.resources import add_to
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage

Cells = dict[int, int]

_NO_FUNCTION: Final = ""  # while a provider is earmarked for reprogramming, it serves no function


def with_earmarks(usage: Usage, host: Host, earmarks: list[Earmark], net_of_victims: bool) -> Usage:
    """With `net_of_victims`, what a nomination's victims still have is not counted twice."""
    usage, with_victims, every_victim = usage.copy(), list[tuple[Cells, list[Allocation]]](), list[Allocation]()
    for earmark in earmarks:
        members = earmark.by_host[host.name]
        if victims := victims_on(host, earmark) if net_of_victims and earmark.victims else None:
            with_victims.append((host.cells_of(members), victims))
            every_victim += victims
        else:
            _take(usage, host.cells_of(members))
        if earmark.waiter.profile or members[0].footprint is None or len(members) > 1:
            _add_names(usage, host, earmark)
    if len(with_victims) > 1 and len(set(every_victim)) < len(every_victim):
        _take(usage, _beyond_shared_victims(host, with_victims))
    else:
        for claimed, victims in with_victims:
            _take(usage, beyond(host, claimed, victims))
    return usage


def _take(usage: Usage, cells: Cells) -> None:
    for cell, amount in cells.items():
        usage.cells[cell] = min(usage.cells[cell] + amount, UNLIMITED)


def victims_on(host: Host, earmark: Earmark) -> list[Allocation]:
    if len(earmark.victims) <= len(host.allocations):
        return [it for it in earmark.victims.values() if it.name in host.allocations]
    return [it for it in host.allocations.values() if it.name in earmark.victims]


def _beyond_shared_victims(host: Host, with_victims: list[tuple[Cells, list[Allocation]]]) -> Cells:
    """A nomination counts only on its own victims, as others may leave later; and a shared victim counts once."""
    by_victims: dict[frozenset[Allocation], Cells] = {}
    apart: Cells = {}
    together: Cells = {}
    for claimed, victims in with_victims:
        add_to(by_victims.setdefault(frozenset(victims), {}), claimed)
        add_to(together, claimed)
    for same_victims, claimed in by_victims.items():
        add_to(apart, beyond(host, claimed, list(same_victims)))
    for cell, amount in beyond(host, together, list(frozenset[Allocation]().union(*by_victims))).items():
        apart[cell] = max(amount, apart.get(cell, 0))
    return apart


def beyond(host: Host, claimed: Cells, victims: list[Allocation]) -> Cells:
    for victim in victims:
        freed, before, claimed = host.cells_of(victim.members_on(host.name)), claimed, {}
        for cell, amount in before.items():
            if (left := amount - freed.get(cell, 0)) > 0:
                claimed[cell] = left
    return claimed


def _add_names(usage: Usage, host: Host, earmark: Earmark) -> None:
    """What is not a mere amount: members of a profile, items and functions."""
    for member in earmark.by_host[host.name]:
        if earmark.waiter.profile and member.host == host.name:
            add_to(usage.profiles, {earmark.waiter.profile: 1})
        for claim in [claim for claim in member.claims if claim.host == host.name]:
            at = host.tree.index[claim.path]
            for name, items in claim.amounts.items.items():
                usage.items[at, name] = usage.items.get((at, name), NO_ITEMS) | items
            if claim.function and usage.functions.get(at) != claim.function:
                usage.functions[at] = _NO_FUNCTION
