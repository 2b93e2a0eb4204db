"""What an ask takes of a provider that is already chosen, as `kernels.suppliers.amount_taken` has it in a search."""

from allotter.amounts import round_held
from allotter_services.core.model.providers import Stock
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally
from allotter_services.core.state.charges import same_fraction


def fill_out(asks: Tally, stocks: dict[str, Stock], types: ResourceTypes) -> Tally:
    """A whole device is taken in full, and a type of a shared one that is left out is taken in proportion."""
    taken = dict(asks)
    for name, stock in stocks.items():
        if (device := types.devices.get(name)) is None:
            continue
        if asks.get(device, 0) >= ONE:
            taken[name] = max(asks.get(name, 0), stock.capacity - stock.capacity % stock.step)
        elif name not in asks:
            of_device = {other: amount for other, amount in asks.items() if types.devices.get(other) == device}
            share = round_held(same_fraction(of_device, stocks, stock.capacity), types[name].scale, round_up=False)
            taken[name] = share - share % stock.step
    return {name: amount for name, amount in taken.items() if amount}
