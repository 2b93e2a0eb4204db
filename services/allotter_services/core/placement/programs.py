"""Compiles a demand into the arrays that the kernels read."""

from array import array
from dataclasses import fields
from typing import Any, Final

from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.model.selectors import Selector
from allotter_services.core.model.vectors import zeros
from allotter_services.core.placement.kernels.layout import NONE, Program
from allotter_services.core.placement.kernels.scores import SHORTFALL_BITS
from allotter_services.core.placement.slots import Outline, Slot
from allotter_services.core.placement.words import label_key, list_words, selector_words, word_of

_NOTHING: Final = 0  # where the empty list stands, which is also the selector that every provider meets
_WIDTHS: Final[list[int]] = [it.metadata["table"][0].itemsize // 8 for it in fields(Program)]


def compile_program(
    demand: Demand,
    outline: Outline,
    members: int,
    role: str | None,
    confined_to: tuple[Selector, ...],
    types: ResourceTypes,
    functions: dict[str, Any],
) -> Program:
    columns, words = types.columns, [0]
    lineage = ["/".join(role.split("/")[: depth + 1]) for depth in range(role.count("/") + 1)] if role else []
    is_choosy = demand.where or confined_to or demand.tolerates
    plan = [
        _put(words, selector_words(demand.where, *confined_to, tolerates=demand.tolerates)) if is_choosy else _NOTHING,
        _put(words, list_words([word_of(name) for name in lineage])) if role else _NOTHING,
        _put(words, list_words([label_key(key) for key in demand.align])) if demand.align else _NOTHING,
        int(demand.isolate),
    ]
    needs: list[int] = []
    for need in outline.needs:
        shift = max(0, need.total.bit_length() - SHORTFALL_BITS)
        needs += [need.type, need.device, need.largest, need.total, need.whole, need.share, shift]
    slots: list[int] = []
    asks: list[int] = []
    for at, slot in enumerate(outline.slots):
        bitstreams = functions.get(slot.function) if slot.function else None
        supply = [slot.group, min(slot.count, 2**31), int(slot.whole), columns.get(slot.device or "", NONE)]
        supply += [len(asks) // 2, len(slot.asks), _put(words, selector_words(slot.where)) if slot.where else _NOTHING]
        supply.append(word_of(slot.function) if slot.function else 0)
        supply.append(NONE if bitstreams is None else _put(words, selector_words(bitstreams["where"])))
        supply.append(int(members == 1 and at > 0 and _are_alike(slot, outline.slots[at - 1])))
        for member in range(members):
            slots += [member, *supply]
        for name, amount in slot.asks.items():
            asks += [columns[name], amount]
    return _in_one_block([plan, needs, slots, asks, words])


def _in_one_block(tables: list[list[int]]) -> Program:
    """The address and length of each table, and then their words."""
    start = end = 2 * len(tables)
    for table in tables:
        end += len(table)
    block, words = array("q", bytes(8 * end)), zeros(end)
    address: int = block.buffer_info()[0]
    for at, table in enumerate(tables):
        words[2 * at], words[2 * at + 1] = address + 8 * start, len(table) // _WIDTHS[at]
        words.write(start, table)
        start += len(table)
    memoryview(block)[:] = words.memory()
    return Program.of_block(block)


def _put(words: list[int], more: list[int]) -> int:
    """Returns where they start."""
    words += more
    return len(words) - len(more)


def _are_alike(one: Slot, other: Slot) -> bool:
    are_single_groups = NONE not in (one.group, other.group) and one.count == other.count == 1
    return are_single_groups and (one.asks, one.where, one.function) == (other.asks, other.where, other.function)
