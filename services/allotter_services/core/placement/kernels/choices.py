"""For each slot, the providers that could supply it on their own, best first."""

from allotter_services.core.model.resources import ONE
from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, Levels, Program, Record, Scratch, Tables, Verdict
from allotter_services.core.placement.kernels.policies import Policy, provider_score
from allotter_services.core.placement.kernels.summary import used_of
from allotter_services.core.placement.kernels.suppliers import amount_taken, are_rivals, find_stock, note_miss
from allotter_services.core.placement.kernels.tags import is_listed, is_of_device, selects, tag_value

UNRESERVED_COST = 1  # for a role that leaves its reservations unused
PROGRAMMING_COST = 2


@step
def list_choices(
    tables: Tables, levels: Levels, program: Program, policy: Policy, scratch: Scratch, size: int, at: int
) -> int:
    """Fill in the choices of slot `at`, and return how many there are. `eligible` comes marked with any bans."""
    slot, found, count = program.slots[at], scratch.found[0], 0
    for provider in range(size):
        entry = scratch.suppliers[provider]
        fits = (
            _has_types(tables, program, slot, entry)
            and _is_selected(tables, program, scratch, entry)
            and _is_wanted(tables, levels, program, slot, entry, found)
            and _has_capacity(tables, levels, program, scratch, size, slot, entry, scratch.eligible[at, provider])
        )
        scratch.eligible[at, provider] = fits
        if not fits:
            continue
        cost = _cost_of(tables, levels, program, slot, entry)
        first = find_stock(tables.stocks, tables.providers[entry.row], program.asks[slot.asks_at].type)
        score = provider_score(tables, program, policy, slot, entry, scratch.levels[entry.levels_at + first].left)
        rank = 2 * cost + (entry.host != scratch.suppliers[0].host)  # a host's own go before shared ones
        entry.preference = (entry.preference * 1_000_003 + score) * 31 + rank
        place = count
        while place and (rank, score) < (scratch.choices[at, place - 1].cost, scratch.choices[at, place - 1].score):
            scratch.choices[at, place] = scratch.choices[at, place - 1]
            place -= 1
        choice = scratch.choices[at, place]
        choice.provider, choice.cost, choice.score = provider, rank, score
        count += 1
    return count


@inlined
def _cost_of(tables: Tables, levels: Levels, program: Program, slot: Record, entry: Record) -> int:
    cost = PROGRAMMING_COST if slot.function and levels.standing[entry.row].function != slot.function else 0
    if program.words[program.plan[0].roles_at] and not _has_reserved(tables, levels, program, slot, entry):
        cost += UNRESERVED_COST
    return cost


@inlined
def _has_types(tables: Tables, program: Program, slot: Record, entry: Record) -> bool:
    for at in range(slot.asks_at, slot.asks_at + slot.asks):
        ask = program.asks[at]
        if ask.amount and find_stock(tables.stocks, tables.providers[entry.row], ask.type) == NONE:
            return False
    return True


@inlined
def _is_selected(tables: Tables, program: Program, scratch: Scratch, entry: Record) -> bool:
    """A label that the host does not meet has to be met by every device claimed."""
    where_at, root = program.plan[0].where_at, entry.row - entry.index
    if not program.words[where_at] or entry.host != scratch.suppliers[0].host:
        return True
    is_device = is_of_device(tables.providers, root, entry.index)
    return not is_device or selects(program.words, where_at, tables, root, entry.index, True)


@inlined
def _is_wanted(tables: Tables, levels: Levels, program: Program, slot: Record, entry: Record, found: Record) -> bool:
    """Whether the provider has the tags of the slot's group, and has or could have its function."""
    if slot.group == NONE:
        return True
    words, root = program.words, entry.row - entry.index
    wanted = entry.align != 0 and selects(words, slot.where_at, tables, root, entry.index, False)
    if wanted and slot.function and levels.standing[entry.row].function != slot.function:
        at = slot.function_where_at
        wanted = at != NONE and selects(words, at, tables, root, entry.index, False)
    if not wanted:
        note_miss(found, Verdict.GROUP.value + slot.group, 0, 0)
    return wanted


@inlined
def _has_capacity(
    tables: Tables,
    levels: Levels,
    program: Program,
    scratch: Scratch,
    size: int,
    slot: Record,
    entry: Record,
    allowed: bool,
) -> bool:
    provider, standing, found = tables.providers[entry.row], levels.standing[entry.row], scratch.found[0]
    must_be_idle = slot.whole or (slot.function and standing.function != slot.function)
    if (
        not allowed
        or standing.blocked
        or (must_be_idle and standing.busy)
        or _is_taken(tables, levels, program, scratch, size, slot, entry)
    ):
        first = program.asks[slot.asks_at]
        note_miss(found, Verdict.RESOURCE.value + first.type, first.amount, 0)
        return False
    for at in range(slot.asks_at, slot.asks_at + slot.asks):
        ask = program.asks[at]
        left = scratch.levels[entry.levels_at + find_stock(tables.stocks, provider, ask.type)].left if ask.amount else 0
        if ask.amount > left:
            note_miss(found, Verdict.RESOURCE.value + ask.type, ask.amount, left)
            return False
    for at in range(provider.stocks):
        stock, left = tables.stocks[provider.stocks_at + at], scratch.levels[entry.levels_at + at].left
        amount = amount_taken(tables.stocks, program.asks, slot, provider, stock)
        is_in_bounds = stock.least <= amount <= min(left, stock.most)
        if amount and (not is_in_bounds or (stock.step > 1 and amount % stock.step)):
            note_miss(found, Verdict.RESOURCE.value + stock.type, amount, left)
            return False
    return True


@inlined
def _is_taken(
    tables: Tables, levels: Levels, program: Program, scratch: Scratch, size: int, slot: Record, entry: Record
) -> bool:
    """Whether others have the device in a way that its own stocks do not show."""
    provider, host = tables.providers[entry.row], tables.hosts[entry.host]
    if slot.device == NONE and provider.counter != NONE:  # a whole device is exclusive, in any type
        counter = tables.stocks[provider.stocks_at]
        if used_of(counter, levels.cells, host.cells_at) >= max(counter.capacity, ONE):
            return True
    for at in range(size if host.reserved else 0):
        other = scratch.suppliers[at]
        is_rival = are_rivals(tables.providers, entry, other)
        if is_rival and _is_reserved_for_others(tables, program, tables.providers[other.row]):
            return True
    return False


@inlined
def _is_reserved_for_others(tables: Tables, program: Program, provider: Record) -> bool:
    for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
        for lot in tables.lots[stock.lots_at : stock.lots_at + stock.lots - 1]:
            if lot.size and not is_listed(program.words, program.plan[0].roles_at, lot.role):
                return True
    return False


@inlined
def _has_reserved(tables: Tables, levels: Levels, program: Program, slot: Record, entry: Record) -> bool:
    provider, cells_at = tables.providers[entry.row], tables.hosts[entry.host].cells_at
    for ask in program.asks[slot.asks_at : slot.asks_at + slot.asks]:
        if not ask.amount:
            continue
        stock = tables.stocks[provider.stocks_at + find_stock(tables.stocks, provider, ask.type)]
        for at in range(stock.lots - 1):
            lot = tables.lots[stock.lots_at + at]
            has_room = lot.size > levels.cells[cells_at + stock.cell + at]
            if has_room and is_listed(program.words, program.plan[0].roles_at, lot.role):
                return True
    return False


@step
def align_providers(tables: Tables, program: Program, scratch: Scratch, size: int) -> None:
    """Give each provider one word for its values of the labels to align on, or 0 if it lacks any."""
    at = program.plan[0].align_at
    for entry in scratch.suppliers[:size]:
        entry.align = 1
        for key in program.words[at + 1 : at + 1 + program.words[at]]:
            value = tag_value(tables.providers, tables.words, entry.row - entry.index, entry.index, key)
            entry.align = (entry.align * 1_000_003 + value) | 1 if value and entry.align else 0
