"""A demand as slots, each of which one provider supplies."""

from dataclasses import dataclass, field

from allotter_services.core.model.requests import Demand, Group
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally
from allotter_services.core.model.selectors import Selector
from allotter_services.core.placement.kernels.layout import NONE


@dataclass(frozen=True, slots=True)
class Slot:
    """What one provider supplies, `count` times over."""

    group: int
    asks: Tally  # a 0 keeps a device's type from being taken in proportion
    count: int
    device: str | None
    whole: bool
    where: Selector = field(default_factory=dict)
    function: str | None = None


def slots_of(demand: Demand, types: ResourceTypes) -> list[Slot]:
    """Outside a group each type has its own slot, except that the types of one device share theirs."""
    loose: dict[str, Tally] = {}
    for name, amount in demand.amounts.held.items():
        loose.setdefault(types[name].device or name, {})[name] = amount
    slots = [_slot(NONE, asks, types, None) for asks in loose.values()]
    slots += [_slot(at, group.amounts.held, types, group) for at, group in enumerate(demand.groups)]
    # Large asks go first, which finds dead ends early, and slots that are alike end up side by side.
    slots = [slot for slot in slots if any(slot.asks.values())]
    return sorted(slots, key=lambda slot: ([(name, -amount) for name, amount in slot.asks.items()], repr(slot.where)))


def _slot(at: int, amounts: Tally, types: ResourceTypes, group: Group | None) -> Slot:
    asks = dict(sorted(amounts.items(), key=lambda ask: (not ask[1], not types[ask[0]].counts_devices, ask[0])))
    device = next((types[name].device for name, amount in asks.items() if amount and types[name].device), None)
    wholes = asks.get(device, 0) // ONE if device else 0
    if device and wholes:
        asks[device] = ONE
    count = max(1, wholes) * (group.count if group else 1)
    return Slot(at, asks, count, device, wholes > 0, group.where if group else {}, group.function if group else None)
