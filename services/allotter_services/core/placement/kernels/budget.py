"""Whether the picks so far stay within a budget. It charges them as `state.charges` does."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.arithmetic import scaled
from allotter_services.core.placement.kernels.layout import NONE, Array, Record, Scratch, Tables


@step
def is_within_budget(tables: Tables, scratch: Scratch, size: int, budget: Array) -> bool:
    left = scratch.charge
    for kind in range(len(budget)):
        left[kind] = budget[kind]
    for entry in scratch.suppliers[:size]:
        if entry.picks:
            _charge(tables, scratch, entry, left)
            for kind in range(len(budget)):
                if left[kind] < 0:
                    return False
    return True


@inlined
def _charge(tables: Tables, scratch: Scratch, entry: Record, left: Array) -> None:
    provider = tables.providers[entry.row]
    for at in range(provider.stocks):
        stock = tables.stocks[provider.stocks_at + at]
        if stock.device == NONE:
            left[stock.type] -= scratch.levels[entry.levels_at + at].taken
        else:
            left[stock.type] -= _same_fraction(tables, scratch, entry, stock.capacity, stock.device)
    while provider.parent != NONE:
        provider = tables.providers[entry.row - entry.index + provider.parent]
        for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
            if stock.device != NONE:
                left[stock.type] -= _same_fraction(tables, scratch, entry, stock.capacity, NONE) // provider.children


@inlined
def _same_fraction(tables: Tables, scratch: Scratch, entry: Record, capacity: int, device: int) -> int:
    """Of `capacity`, the largest fraction taken of any stock of this device, or with NONE, of any at all."""
    provider, largest = tables.providers[entry.row], 0
    for at in range(provider.stocks):
        stock, taken = tables.stocks[provider.stocks_at + at], scratch.levels[entry.levels_at + at].taken
        if taken and (device == NONE or stock.device == device):
            largest = max(largest, scaled(capacity, taken, stock.capacity))
    return largest
