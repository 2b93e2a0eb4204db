"""The providers that one host can draw on, and what a slot would take from each."""

from allotter.amounts import COARSE
from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.arithmetic import scaled
from allotter_services.core.placement.kernels.layout import (
    NONE,
    Array,
    Levels,
    Program,
    Record,
    Scratch,
    Tables,
    Verdict,
)
from allotter_services.core.placement.kernels.summary import used_of
from allotter_services.core.placement.kernels.tags import is_listed, selects


@step
def list_suppliers(
    tables: Tables, levels: Levels, program: Program, scratch: Scratch, host: int, heeds_drains: bool
) -> int:
    """Lay out the host's providers and then the shared ones, with what the demand's role may have of each stock."""
    sources = 0
    for need in program.needs:
        if tables.shared_types[need.type]:
            sources = len(tables.shared)
    size = levels_at = 0
    for source in range(-1, sources):
        owner = host if source < 0 else tables.shared[source]
        row = tables.hosts[owner]
        if source >= 0 and not _serves(tables, row, tables.hosts[host], heeds_drains):
            continue
        for index in range(row.providers):
            entry, provider = scratch.suppliers[size], tables.providers[row.providers_at + index]
            entry.row, entry.host, entry.index, entry.levels_at = row.providers_at + index, owner, index, levels_at
            entry.picks = entry.preference = 0
            for at in range(provider.stocks):
                level, stock = scratch.levels[levels_at + at], tables.stocks[provider.stocks_at + at]
                level.left, level.taken = _left(tables.lots, levels.cells, program, stock, row.cells_at), 0
            size, levels_at = size + 1, levels_at + provider.stocks
    return size


@inlined
def _serves(tables: Tables, shared: Record, host: Record, heeds_drains: bool) -> bool:
    if heeds_drains and shared.closed:
        return False
    return selects(tables.words, shared.serves_at, tables, host.providers_at, 0, False)


@inlined
def _left(lots: Array, cells: Array, program: Program, stock: Record, cells_at: int) -> int:
    left = 0
    for at in range(stock.lots):
        lot = lots[stock.lots_at + at]
        if lot.role == 0 or is_listed(program.words, program.plan[0].roles_at, lot.role):
            left += max(0, lot.size - cells[cells_at + stock.cell + at])
    return max(0, min(left, stock.capacity - used_of(stock, cells, cells_at)))


@inlined
def find_stock(stocks: Array, provider: Record, kind: int) -> int:
    """Which of the provider's stocks is of this type, or NONE."""
    for at in range(provider.stocks):
        if stocks[provider.stocks_at + at].type == kind:
            return at
    return NONE


@step
def amount_taken(stocks: Array, asks: Array, slot: Record, provider: Record, stock: Record) -> int:
    """What the slot takes of one stock of a provider that can supply it."""
    of_device = slot.device != NONE and stock.device == slot.device
    amount = stock.capacity if slot.whole and of_device else 0
    for at in range(slot.asks_at, slot.asks_at + slot.asks):
        if asks[at].type == stock.type and not (slot.whole and of_device):
            return int(asks[at].amount)
    if of_device and not slot.whole:
        # Whichever of a device's types is left out is taken in the same proportion.
        for at in range(slot.asks_at, slot.asks_at + slot.asks):
            if asks[at].amount:
                asked = stocks[provider.stocks_at + find_stock(stocks, provider, asks[at].type)]
                if asked.device == slot.device:
                    amount = max(amount, scaled(stock.capacity, asks[at].amount, asked.capacity))
    if amount >= COARSE:
        amount -= amount % stock.scale
    return int(amount - amount % stock.step if stock.step > 1 else amount)


@inlined
def are_rivals(providers: Array, one: Record, other: Record) -> bool:
    """Whether one of two suppliers is a device, and the other lies beneath it."""
    root, upper = one.row - one.index, min(one.index, other.index)
    if one.host != other.host or not providers[root + upper].is_device:
        return False
    above = providers[root + max(one.index, other.index)].parent
    while above > upper:
        above = providers[root + above].parent
    return bool(above == upper)


@inlined
def note_miss(found: Record, verdict: int, needed: int, left: int) -> None:
    """Keep the most telling of the reasons why providers could not supply a slot."""
    is_shortage = verdict >= Verdict.RESOURCE and needed > 0
    was_shortage = found.verdict >= Verdict.RESOURCE and found.needed > 0
    if found.verdict == Verdict.FITS or (
        is_shortage and (not was_shortage or left / needed > found.left / found.needed)
    ):
        found.verdict, found.needed, found.left = verdict, needed, left
