"""A demand as slots, each of which one provider supplies, and as what it needs of each type."""

from typing import Final

from allotter_services.core.model.requests import Demand, Group
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally, add_to
from allotter_services.core.model.selectors import Selector
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED

_ANYWHERE: Final[Selector] = {}


class Slot:
    """What one provider supplies, `count` times over."""

    def __init__(self, at: int, amounts: Tally, types: ResourceTypes, group: Group | None) -> None:
        self.group = at
        self.where = group.where if group else _ANYWHERE
        self.function = group.function if group else None
        # A 0 keeps a device's type from being taken in proportion.
        if len(amounts) > 1:
            order = sorted([(not amount, name not in types.counters, name) for name, amount in amounts.items()])
            amounts = {name: amounts[name] for _, _, name in order}
        self.device: str | None = None
        for name, amount in amounts.items():
            if amount and self.device is None:
                self.device = types.devices.get(name)
        wholes = amounts.get(self.device, 0) // ONE if self.device else 0
        self.asks = amounts | {self.device: ONE} if self.device and wholes > 1 else amounts
        self.whole, self.count = wholes > 0, max(1, wholes) * (group.count if group else 1)


class Need:
    """What members need of one type, with the fields of `kernels.layout.NEED`."""

    def __init__(self, name: str, slots: list[Slot], members: int, types: ResourceTypes) -> None:
        device = types.devices.get(name)
        self.type, self.device = types.columns[name], NONE if device is None else types.columns[device]
        self.largest = self.total = self.whole = self.share = 0
        for slot in slots:
            if amount := slot.asks.get(name, 0):
                self.largest = max(self.largest, amount)
                self.total = min(self.total + members * amount * slot.count, UNLIMITED)
                if slot.whole and device == name:
                    self.whole = min(self.whole + members * slot.count, UNLIMITED // ONE)
                elif device and not slot.whole:
                    self.share = max(self.share, amount)


class Outline:
    """The slots and needs of `members` of a demand on one host, and the least that one is charged."""

    def __init__(self, demand: Demand, types: ResourceTypes, members: int = 1) -> None:
        self.slots = slots_of(demand, types)
        self.least_charge: Tally = {}
        for slot in self.slots:
            add_to(self.least_charge, slot.asks, slot.count)
        # Devices go first, as they rule out the most hosts.
        order = sorted([(name not in types.devices, types.columns[name], name) for name in self.least_charge])
        self.needs = [Need(name, self.slots, members, types) for _, _, name in order]


def slots_of(demand: Demand, types: ResourceTypes) -> list[Slot]:
    """Outside a group each type has its own slot, except that the types of one device share theirs."""
    loose: dict[str, Tally] = {}
    for name, amount in demand.amounts.held.items():
        loose.setdefault(types.devices.get(name, name), {})[name] = amount
    slots = [Slot(NONE, asks, types, None) for asks in loose.values()]
    if not demand.groups:  # the same order as below, without the keys
        by_name = {next(iter(slot.asks)): slot for slot in slots if any(slot.asks.values())}
        return [by_name[name] for name in sorted(by_name)]
    slots += [Slot(at, group.amounts.held, types, group) for at, group in enumerate(demand.groups)]
    # Large asks go first, which finds dead ends early, and slots that are alike end up side by side.
    order = [
        ([(name, -amount) for name, amount in slot.asks.items()], repr(slot.where) if slot.where else "{}", at)
        for at, slot in enumerate(slots)
        if any(slot.asks.values())
    ]
    return [slots[at] for _, _, at in sorted(order)]
