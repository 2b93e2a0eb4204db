"""The exact search within one host: a provider for every pick, found by backtracking within a counted bound."""

from allotter.limits import PROVIDERS_PER_MEMBER, SEARCH_STEPS_PER_HOST
from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.budget import is_within_budget
from allotter_services.core.placement.kernels.choices import (
    PROGRAMMING_COST,
    UNRESERVED_COST,
    align_providers,
    list_choices,
)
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
from allotter_services.core.placement.kernels.policies import Policy
from allotter_services.core.placement.kernels.pruning import can_all_be_seated, find_twins
from allotter_services.core.placement.kernels.suppliers import amount_taken, are_rivals, list_suppliers
from allotter_services.core.placement.kernels.tags import is_of_device, selects

_DEAREST = 511
_FREE_LOOKS = 64


@step
def search(
    tables: Tables,
    levels: Levels,
    program: Program,
    policy: Policy,
    scratch: Scratch,
    host: int,
    heeds_drains: bool,
    budget: Array,
    bans: Array,
) -> int:
    """The cost of the placement left in `scratch.takes`, or NONE with the reason in `scratch.found`.

    Each ban is three words: a slot's group, a type and the row of a provider that must not supply them.
    """
    found = scratch.found[0]
    found.takes = found.steps = 0
    size = list_suppliers(tables, levels, program, scratch, host, heeds_drains)
    align_providers(tables, program, scratch, size)
    picks = 0
    for at in range(len(program.slots)):
        slot = program.slots[at]
        found.verdict = found.needed = found.left = 0
        _mark_bans(program, scratch, size, at, bans)
        scratch.choice_counts[at] = list_choices(tables, levels, program, policy, scratch, size, at)
        if scratch.choice_counts[at] < slot.count:
            _note_too_few(program, found, slot, scratch.choice_counts[at])
            _spend(scratch, (at + 1) * size)
            return NONE
        picks += slot.count
    found.needed = found.left = 0
    if picks > PROVIDERS_PER_MEMBER:
        found.verdict = Verdict.SEARCH_LIMIT.value
        return NONE
    _order_picks(program, scratch)
    found.verdict = _backtrack(tables, program, scratch, size, picks, budget)
    _spend(scratch, 0 if found.verdict == Verdict.FITS else len(program.slots) * size)
    if found.verdict == Verdict.FITS and not _meets_selector(tables, program, scratch, picks):
        found.verdict = Verdict.WHERE.value
    return _write_takes(tables, program, scratch, host, picks) if found.verdict == Verdict.FITS else NONE


@inlined
def _spend(scratch: Scratch, looked_at_in_vain: int) -> None:
    """A small search that meets no dead end is free, which lets its result be cached."""
    if scratch.found[0].steps or looked_at_in_vain > _FREE_LOOKS:
        scratch.effort[0].left -= scratch.found[0].steps + looked_at_in_vain // 4


@inlined
def _meets_selector(tables: Tables, program: Program, scratch: Scratch, picks: int) -> bool:
    """With no device claimed, the host itself has to meet the labels."""
    home, where_at = scratch.suppliers[0], program.plan[0].where_at
    if not program.words[where_at]:
        return True
    for pick in scratch.picks[:picks]:
        entry = scratch.suppliers[pick.provider]
        if entry.host == home.host and is_of_device(tables.providers, home.row, entry.index):
            return True
    return selects(program.words, where_at, tables, home.row, 0, False)


@inlined
def _mark_bans(program: Program, scratch: Scratch, size: int, at: int, bans: Array) -> None:
    slot = program.slots[at]
    first_type = program.asks[slot.asks_at].type
    for provider in range(size):
        scratch.eligible[at, provider] = True
        for ban in range(0, len(bans), 3):
            is_slot = bans[ban] == slot.group and (slot.group != NONE or bans[ban + 1] == first_type)
            if is_slot and bans[ban + 2] == scratch.suppliers[provider].row:
                scratch.eligible[at, provider] = False


@inlined
def _note_too_few(program: Program, found: Record, slot: Record, choices: int) -> None:
    if choices or found.verdict == Verdict.FITS:
        ask = program.asks[slot.asks_at]
        found.verdict = Verdict.RESOURCE.value + ask.type
        found.needed = int(min(float(slot.count) * ask.amount, 2.0**62))
        found.left = int(min(float(choices) * ask.amount, 2.0**62))


@inlined
def _order_picks(program: Program, scratch: Scratch) -> None:
    """The slots with the fewest choices go first. Slots that are alike stay together."""
    picks = 0
    for at in range(len(program.slots)):
        count, place = program.slots[at].count, picks
        while place and scratch.choice_counts[scratch.picks[place - 1].slot] > scratch.choice_counts[at]:
            scratch.picks[place - 1 + count].slot = scratch.picks[place - 1].slot
            place -= 1
        for pick in scratch.picks[place : place + count]:
            pick.slot = at
        picks += count


@step
def _backtrack(tables: Tables, program: Program, scratch: Scratch, size: int, picks: int, budget: Array) -> int:
    """Pruning costs more than an easy search does, so it starts only at the first dead end."""
    found, verdict = scratch.found[0], Verdict.COMBINATION.value
    depth, pruning = 0, False
    scratch.picks[0].at = NONE
    while 0 <= depth < picks:
        pick = scratch.picks[depth]
        pick.at += 1
        if pick.at >= scratch.choice_counts[pick.slot]:
            for _ in range(1 if pruning else depth):
                depth -= 1
                if depth >= 0:
                    _take(tables, program, scratch, scratch.picks[depth], -1)
            if not pruning:
                pruning, scratch.picks[0].at = True, NONE
                find_twins(tables, program, scratch, size)
            continue
        pick.provider = scratch.choices[pick.slot, pick.at].provider
        entry = scratch.suppliers[pick.provider]
        if pruning and entry.twin != NONE and not entry.picks and not scratch.suppliers[entry.twin].picks:
            continue
        found.steps += pruning
        if found.steps > SEARCH_STEPS_PER_HOST:
            return Verdict.SEARCH_LIMIT.value
        if not (_is_left(tables, program, scratch, depth) and _goes_with_earlier(tables, program, scratch, depth)):
            continue
        _take(tables, program, scratch, pick, +1)
        over_budget = len(budget) and not is_within_budget(tables, scratch, size, budget)
        if over_budget or (pruning and not can_all_be_seated(program, scratch, size, depth + 1, picks)):
            verdict = Verdict.BUDGET.value if over_budget else verdict
            _take(tables, program, scratch, pick, -1)
            continue
        depth += 1
        if depth < picks:
            scratch.picks[depth].at = _first_choice(program, pick, scratch.picks[depth]) - 1
    return Verdict.FITS.value if depth == picks else verdict


@inlined
def _first_choice(program: Program, last: Record, pick: Record) -> int:
    """Picks that could swap providers take them in order, so that no permutation is tried."""
    if pick.slot == last.slot:
        return int(last.at + 1)
    return int(last.at) if pick.slot == last.slot + 1 and program.slots[pick.slot].like_last else 0


@inlined
def _is_left(tables: Tables, program: Program, scratch: Scratch, depth: int) -> bool:
    pick = scratch.picks[depth]
    entry, slot = scratch.suppliers[pick.provider], program.slots[pick.slot]
    provider = tables.providers[entry.row]
    for at in range(provider.stocks if entry.picks else 0):
        stock, level = tables.stocks[provider.stocks_at + at], scratch.levels[entry.levels_at + at]
        amount = amount_taken(tables.stocks, program.asks, slot, provider, stock)
        if amount > level.left - level.taken:
            return False
        if amount and amount > stock.most - level.taken:  # the maximum binds each member's own sum
            for earlier in scratch.picks[:depth]:
                if earlier.provider == pick.provider and program.slots[earlier.slot].member == slot.member:
                    amount += amount_taken(tables.stocks, program.asks, program.slots[earlier.slot], provider, stock)
            if amount > stock.most:
                return False
    return True


@inlined
def _goes_with_earlier(tables: Tables, program: Program, scratch: Scratch, depth: int) -> bool:
    pick = scratch.picks[depth]
    entry, slot = scratch.suppliers[pick.provider], program.slots[pick.slot]
    for earlier in scratch.picks[:depth]:
        other, its_slot = scratch.suppliers[earlier.provider], program.slots[earlier.slot]
        are_groups = slot.member == its_slot.member and slot.group != NONE and its_slot.group != NONE
        if earlier.provider == pick.provider:
            if are_groups and program.plan[0].isolate:
                return False
            if slot.function and its_slot.function and slot.function != its_slot.function:
                return False
        elif (are_groups and entry.align != other.align) or are_rivals(tables.providers, entry, other):
            return False
    return True


@step
def _take(tables: Tables, program: Program, scratch: Scratch, pick: Record, sign: int) -> None:
    entry = scratch.suppliers[pick.provider]
    provider = tables.providers[entry.row]
    entry.picks += sign
    for at in range(provider.stocks):
        stock = tables.stocks[provider.stocks_at + at]
        amount = amount_taken(tables.stocks, program.asks, program.slots[pick.slot], provider, stock)
        scratch.levels[entry.levels_at + at].taken += sign * amount


@inlined
def _write_takes(tables: Tables, program: Program, scratch: Scratch, host: int, picks: int) -> int:
    found, programming, unreserved = scratch.found[0], 0, program.words[program.plan[0].roles_at] > 0
    for pick in scratch.picks[:picks]:
        entry, slot = scratch.suppliers[pick.provider], program.slots[pick.slot]
        provider, cost = tables.providers[entry.row], scratch.choices[pick.slot, pick.at].cost // 2
        programming += cost & PROGRAMMING_COST
        unreserved &= bool(cost & UNRESERVED_COST) or entry.host != host
        for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
            amount = amount_taken(tables.stocks, program.asks, slot, provider, stock)
            if amount:
                take = scratch.takes[found.takes]
                take.member, take.group = slot.member, slot.group
                take.shared = NONE if entry.host == host else entry.host
                take.provider, take.type, take.amount = entry.index, stock.type, amount
                found.takes += 1
    return min(_DEAREST, programming + unreserved * UNRESERVED_COST)
