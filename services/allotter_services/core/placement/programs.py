"""Compiles a demand into the arrays that the kernels read."""

from typing import Any

import numpy as np

from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ONE, ResourceTypes
from allotter_services.core.model.selectors import Selector
from allotter_services.core.placement.kernels.layout import ASK, NEED, NONE, PLAN, SLOT, UNLIMITED, Program
from allotter_services.core.placement.kernels.scores import SHORTFALL_BITS
from allotter_services.core.placement.slots import Slot
from allotter_services.core.placement.words import label_key, list_words, selector_words, word_of

Row = tuple[int, ...]


class _Words(list[int]):
    def put(self, more: list[int]) -> int:
        """Returns where they start."""
        self.extend(more)
        return len(self) - len(more)


def compile_program(
    demand: Demand,
    slots: list[Slot],
    members: int,
    role: str | None,
    confined_to: tuple[Selector, ...],
    types: ResourceTypes,
    functions: dict[str, Any],
) -> Program:
    columns, words = types.columns, _Words()
    lineage = ["/".join(role.split("/")[: depth + 1]) for depth in range(role.count("/") + 1)] if role else []
    where_at = words.put(selector_words(demand.where, *confined_to))
    roles_at = words.put(list_words(list(map(word_of, lineage))))
    align_at = words.put(list_words(list(map(label_key, demand.align))))
    rows: list[Row] = []
    asks: list[Row] = []
    for at, slot in enumerate(slots):
        bitstreams = functions.get(slot.function or "")
        programmable_at = NONE if bitstreams is None else words.put(selector_words(bitstreams["where"]))
        supply = min(slot.count, 2**31), slot.whole, columns.get(slot.device or "", NONE), len(asks), len(slot.asks)
        wants = words.put(selector_words(slot.where)), word_of(slot.function) if slot.function else 0, programmable_at
        like_last = members == 1 and at > 0 and _are_alike(slot, slots[at - 1])
        rows += [(member, slot.group, *supply, *wants, like_last) for member in range(members)]
        asks += [(columns[name], amount) for name, amount in slot.asks.items()]
    return Program(
        plan=np.array([(where_at, roles_at, align_at, demand.isolate)], PLAN),
        needs=np.array(_needs(slots, members, types), NEED),
        slots=np.array(rows, SLOT),
        asks=np.array(asks, ASK),
        words=np.array(words, np.int64),
    )


def _needs(slots: list[Slot], members: int, types: ResourceTypes) -> list[Row]:
    """Devices go first, as they rule out the most hosts."""
    asked = {name for slot in slots for name, amount in slot.asks.items() if amount}
    needs: list[Row] = []
    for name in sorted(asked, key=lambda name: (name not in types.devices, types.columns[name])):
        kind, asking = types[name], [slot for slot in slots if slot.asks.get(name)]
        largest = max(slot.asks[name] for slot in asking)
        total = min(members * sum(slot.asks[name] * slot.count for slot in asking), UNLIMITED)
        whole = members * sum(slot.count for slot in asking if slot.whole and kind.counts_devices)
        share = max((slot.asks[name] for slot in asking if kind.device and not slot.whole), default=0)
        columns = types.columns[name], types.columns.get(kind.device or "", NONE)
        shift = max(0, total.bit_length() - SHORTFALL_BITS)
        needs.append((*columns, largest, total, min(whole, UNLIMITED // ONE), share, shift))
    return needs


def _are_alike(one: Slot, other: Slot) -> bool:
    are_single_groups = NONE not in (one.group, other.group) and one.count == other.count == 1
    return are_single_groups and (one.asks, one.where, one.function) == (other.asks, other.where, other.function)
