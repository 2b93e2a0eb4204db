"""From what a search took to claims: the lots, the items and the functions, which the kernels only count."""

from typing import Final

from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Claim, Footprint, Member, Members
from allotter_services.core.model.items import NO_ITEMS, Items
from allotter_services.core.model.resources import Amounts, ResourceTypes, Tally
from allotter_services.core.model.vectors import Vector
from allotter_services.core.placement.columns import Entry
from allotter_services.core.placement.kernels.layout import NONE, TAKE
from allotter_services.core.placement.pieces import split
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.placement.views import View
from allotter_services.core.state.lots import Lots, Usage

Ban = list[int]  # a group, a type, and the row of a provider whose exact items are not free

_TAKE_WORDS: Final[int] = TAKE.itemsize // 8


class Take:
    def __init__(self, member: int, group: int, shared: int, provider: int, amounts: Amounts) -> None:
        self.member, self.provider, self.amounts = member, provider, amounts
        self.group = None if group == NONE else group
        self.shared = shared  # a shared provider's row, or NONE for the member's host


class Placement:
    """What a search took, which is the same on many hosts; and its sums on each make of those."""

    def __init__(self, takes: list[Take]) -> None:
        self.takes = takes
        self.footprints: Cache[Lots, Footprint] = Cache(1024)


def read_takes(words: Vector, count: int, types: ResourceTypes) -> list[Take]:
    """From the kernels' rows, which have one type each."""
    rows = [
        ((words[at], words[at + 1], words[at + 2], words[at + 3]), words[at + 4], words[at + 5])
        for at in range(0, count * _TAKE_WORDS, _TAKE_WORDS)
    ]
    amounts: dict[tuple[int, int, int, int], Tally] = {}
    for source, kind, amount in sorted(rows):
        amounts.setdefault(source, {})[types.names[kind]] = amount
    return [Take(it[0], it[1], it[2], it[3], types.amounts(held)) for it, held in amounts.items()]


def settle_takes(view: View, shape: Shape, home: Entry, takes: list[Take]) -> Members | Ban:
    columns, types = view.columns, view.columns.types
    entries = {take.shared: (take.shared != NONE and columns.by_row[take.shared]) or home for take in takes}
    usages: dict[int, Usage] = {shared: view.usage(entry.host).copy() for shared, entry in entries.items()}
    named = _named_items(shape, takes)
    claims: list[list[Claim]] = [[] for _ in range(shape.members)]
    for take in sorted(takes, key=lambda it: (it.member, _group(it), it.shared != NONE, entries[it.shared].host.name)):
        host, usage = entries[take.shared].host, usages[take.shared]
        function = None if take.group is None else shape.demand.groups[take.group].function
        must_program = function is not None and usage.functions.get(take.provider) != function
        amounts = types.amounts(take.amounts.held, exact) if (exact := _exact_items(shape, take)) else take.amounts
        path = host.tree.providers[take.provider].path
        claim = Claim(host.name, path, amounts, take.group, function=function, program=must_program)
        spared = named.get((take.shared, take.provider))
        pieces = split(claim, host, usage, types, lambda lot: lot.serves(shape.constraints.role), spared)
        if isinstance(pieces, str):
            return [_group(take), columns.type_columns[pieces], entries[take.shared].providers_at + take.provider]
        host.load(usage, claim)
        claims[take.member] += pieces
    return tuple(Member(home.host.name, tuple(own)) for own in claims)


def _group(take: Take) -> int:
    return NONE if take.group is None else take.group


def _exact_items(shape: Shape, take: Take) -> dict[str, Items]:
    return {
        name: items
        for (group, name), items in shape.exact_items.items()
        if group == _group(take) and name in take.amounts.held
    }


def _named_items(shape: Shape, takes: list[Take]) -> dict[tuple[int, int], dict[str, Items]]:
    """By provider, the items that some take names exactly, which a mere count must leave."""
    named: dict[tuple[int, int], dict[str, Items]] = {}
    for take in takes:
        for name, items in _exact_items(shape, take).items():
            there = named.setdefault((take.shared, take.provider), {})
            there[name] = there.get(name, NO_ITEMS) | items
    return named
