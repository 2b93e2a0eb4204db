"""Turns an amount on a provider into claims: which lots it comes from, and which items."""

from collections.abc import Callable

from allotter_services.core.model.claims import Claim
from allotter_services.core.model.items import NO_ITEMS, Items
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Lot, LotName, Usage


def free_of(lot: Lot, usage: Usage) -> int:
    return max(0, lot.size - usage.cells[lot.cell])


def split(
    claim: Claim,
    host: Host,
    usage: Usage,
    types: ResourceTypes,
    may_use: Callable[[Lot], bool],
    spared: dict[str, Items] | None = None,
) -> list[Claim] | str:
    """One claim for each lot that is drawn on, counted into `usage`; or the type of which the lots fall short.

    A count of items takes the first that are free, other than the `spared` ones.
    """
    at = host.tree.index[claim.path]
    held: dict[LotName, Tally] = {}
    items: dict[LotName, dict[str, Items]] = {}
    for name, wanted in claim.amounts.held.items():
        for lot in filter(may_use, host.lots.by_provider[at].get(name, ())):
            amount = min(wanted, free_of(lot, usage))
            if amount and lot.items is not None:
                free = lot.items - usage.items.get((at, name), NO_ITEMS)
                exact = claim.amounts.items.get(name)
                chosen = free & exact if exact else (free - (spared or {}).get(name, NO_ITEMS)).first(amount // ONE)
                if amount := len(chosen) * ONE:
                    items.setdefault((lot.role, lot.reservation), {})[name] = chosen
            if amount:
                held.setdefault((lot.role, lot.reservation), {})[name] = amount
                wanted -= amount
        if wanted:
            return name
    pieces = [claim.of(types.amounts(amounts, items.get(lot)), *lot, claim.program) for lot, amounts in held.items()]
    for piece in pieces:
        host.post(usage, piece, +1)
    return pieces
