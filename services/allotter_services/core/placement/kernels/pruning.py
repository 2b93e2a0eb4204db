"""What keeps the search small: providers that are interchangeable, and picks that cannot all have their own."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, Program, Record, Scratch, Tables

_TWIN_REACH = 64  # identical devices are named alike, so they stand close together


@step
def find_twins(tables: Tables, program: Program, scratch: Scratch, size: int) -> None:
    """Point each provider at the nearest earlier one that the demand cannot tell from it."""
    for provider in range(size):
        scratch.suppliers[provider].twin = NONE
        for earlier in range(provider - 1, max(-1, provider - 1 - _TWIN_REACH), -1):
            if _are_twins(tables, program, scratch, provider, earlier):
                scratch.suppliers[provider].twin = earlier
                break


@inlined
def _are_twins(tables: Tables, program: Program, scratch: Scratch, one: int, other: int) -> bool:
    first, second = scratch.suppliers[one], scratch.suppliers[other]
    a, b = tables.providers[first.row], tables.providers[second.row]
    if first.host != second.host or first.align != second.align or a.stocks != b.stocks:
        return False
    # Twins must stand in the same order in the choices of every slot, which equal preferences ensure.
    if first.preference != second.preference or (a.is_device and a.children) or (b.is_device and b.children):
        return False
    for slot in range(len(program.slots)):
        if scratch.eligible[slot, one] != scratch.eligible[slot, other]:
            return False
    for at in range(a.stocks):
        x, y = tables.stocks[a.stocks_at + at], tables.stocks[b.stocks_at + at]
        if x.type != y.type or x.capacity != y.capacity or x.most != y.most or x.step != y.step:
            return False
        if scratch.levels[first.levels_at + at].left != scratch.levels[second.levels_at + at].left:
            return False
    return _device_above(tables, first) == _device_above(tables, second)


@inlined
def _device_above(tables: Tables, entry: Record) -> int:
    root, above = entry.row - entry.index, tables.providers[entry.row].parent
    while above != NONE and not tables.providers[root + above].is_device:
        above = tables.providers[root + above].parent
    return int(above)


@step
def can_all_be_seated(program: Program, scratch: Scratch, size: int, depth: int, picks: int) -> bool:
    """Whether the picks from `depth` on that need a provider to themselves can each have one: a bipartite matching."""
    for isolated in range(1 + program.plan[0].isolate):
        for entry in scratch.suppliers[:size]:
            entry.matched = NONE
        for at in range(picks):
            pick = scratch.picks[at]
            slot = program.slots[pick.slot]
            is_group = slot.group != NONE and slot.member == 0
            if not (is_group if isolated else slot.whole > 0 and slot.device == _first_device(program)):
                continue
            if at < depth:
                scratch.suppliers[pick.provider].matched = picks  # taken for good
            elif not _seat(scratch, size, at, picks):
                return False
    return True


@inlined
def _first_device(program: Program) -> int:
    for slot in program.slots:
        if slot.whole:
            return int(slot.device)
    return NONE


@step
def _seat(scratch: Scratch, size: int, newcomer: int, picks: int) -> bool:
    """Find a provider for one more pick, moving others along a shortest chain if need be."""
    for entry in scratch.suppliers[:size]:
        entry.seen_by = NONE
    scratch.frontier[0], scratch.picks[newcomer].matched = newcomer, NONE
    head, tail = 0, 1
    while head < tail:
        pick = scratch.frontier[head]
        head += 1
        slot = scratch.picks[pick].slot
        scratch.found[0].steps += 1
        for choice in scratch.choices[slot, : scratch.choice_counts[slot]]:
            entry = scratch.suppliers[choice.provider]
            if entry.seen_by != NONE or entry.matched == picks:
                continue
            entry.seen_by = pick
            if entry.matched == NONE:
                _move_along(scratch, choice.provider)
                return True
            scratch.frontier[tail] = entry.matched
            tail += 1
    return False


@inlined
def _move_along(scratch: Scratch, provider: int) -> None:
    while provider != NONE:
        entry = scratch.suppliers[provider]
        entry.matched = entry.seen_by
        pick = scratch.picks[entry.matched]
        provider, pick.matched = pick.matched, provider
