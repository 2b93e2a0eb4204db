"""A demand, compiled for the kernels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from allotter_services.ledger.items import Items
from allotter_services.ledger.requests import Demand, Group, Selector
from allotter_services.ledger.resources import ONE, ResourceTypes, Tally, add_to
from allotter_services.matching.kernels.layout import ASK, NEED, NONE, PLAN, SLOT, UNLIMITED, Program
from allotter_services.matching.kernels.scores import SHORTFALL_BITS
from allotter_services.matching.words import label_key, list_words, selector_words, word_of


@dataclass(frozen=True, slots=True)
class Constraints:
    """What binds a member besides its demand."""

    role: str | None = None
    confined_to: tuple[Selector, ...] = ()
    profile: str | None = None
    max_concurrent: int | None = None  # members of the profile on one host
    max_per_host: int | None = None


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


class Shape:
    """Stays valid until the pool's configuration changes."""

    def __init__(
        self,
        demand: Demand,
        constraints: Constraints,
        types: ResourceTypes,
        functions: dict[str, Any],
        members: int = 1,
    ) -> None:
        self.demand, self.constraints, self.members = demand, constraints, members
        self._types, self._functions = types, functions
        self.slots = slots_of(demand, types)
        self.slot_count = members * len(self.slots)
        self.picks = members * sum(slot.count for slot in self.slots)
        self.least_charge: Tally = {}
        for slot in self.slots:
            add_to(self.least_charge, slot.asks, slot.count)
        by_group = [(NONE, demand.amounts), *enumerate(group.amounts for group in demand.groups)]
        self.exact_items: dict[tuple[int, str], Items] = {
            (group, name): items for group, amounts in by_group for name, items in amounts.items.items()
        }
        self.is_capped = bool(constraints.max_concurrent or constraints.max_per_host)
        self.is_plain = not any(
            slot.function or types[name].kind != "scalar" for slot in self.slots for name in slot.asks
        )
        self.program = self._compile()
        self._together: dict[int, Shape] = {}

    def together(self, members: int) -> "Shape":
        """Several members at once, for one host."""
        if members not in self._together:
            self._together[members] = Shape(self.demand, self.constraints, self._types, self._functions, members)
        return self._together[members]

    def _compile(self) -> Program:
        columns = {name: column for column, name in enumerate(self._types)}
        words: list[int] = []
        asks: list[tuple[int, int]] = []

        def put(more: list[int]) -> int:
            words.extend(more)
            return len(words) - len(more)

        role = self.constraints.role
        roles = ["/".join(role.split("/")[: depth + 1]) for depth in range(role.count("/") + 1)] if role else []
        plan = (
            put(selector_words(self.demand.where, *self.constraints.confined_to)),
            put(list_words(list(map(word_of, roles)))),
            put(list_words(list(map(label_key, self.demand.align)))),
            self.demand.isolate,
        )
        rows = []
        for at, slot in enumerate(self.slots):
            function = self._functions.get(slot.function or "")
            programmable_at = NONE if function is None else put(selector_words(function.get("where", {})))
            rows.append((
                slot.group, min(slot.count, 2**31), slot.whole, columns.get(slot.device or "", NONE), len(asks), len(slot.asks),
                put(selector_words(slot.where)), word_of(slot.function) if slot.function else 0, programmable_at,
                at > 0 and _are_alike(slot, self.slots[at - 1]),
            ))  # fmt: skip
            asks += [(columns[name], amount) for name, amount in slot.asks.items()]
        slots = [(member, *row) for row in rows for member in range(self.members)]
        if self.members > 1:
            slots = [(*row[:-1], False) for row in slots]
        needs = np.array(self._needs(columns), NEED)
        return Program(
            np.array([plan], PLAN), needs, np.array(slots, SLOT), np.array(asks, ASK), np.array(words, np.int64)
        )

    def _needs(self, columns: dict[str, int]) -> list[tuple[int, ...]]:
        """Devices go first, as they rule out the most hosts."""
        needs: list[tuple[int, ...]] = []
        for name in sorted(self.least_charge, key=lambda name: (self._types[name].device is None, columns[name])):
            kind, asking = self._types[name], [slot for slot in self.slots if slot.asks.get(name)]
            total = min(self.least_charge[name] * self.members, UNLIMITED)
            whole = sum(slot.count for slot in asking if slot.whole and kind.counts_devices) * self.members
            share = max((slot.asks[name] for slot in asking if kind.device and not slot.whole), default=0)
            largest, shift = max(slot.asks[name] for slot in asking), max(0, total.bit_length() - SHORTFALL_BITS)
            device = columns.get(kind.device or "", NONE)
            needs.append((columns[name], device, largest, total, min(whole, UNLIMITED // ONE), share, shift))
        return needs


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


def _are_alike(one: Slot, other: Slot) -> bool:
    are_single_groups = NONE not in (one.group, other.group) and one.count == other.count == 1
    return are_single_groups and (one.asks, one.where, one.function) == (other.asks, other.where, other.function)
