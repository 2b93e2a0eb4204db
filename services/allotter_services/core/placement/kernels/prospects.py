"""What a host could offer a request once its movable occupants had gone, judged by sums alone."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Levels, Record, Tables, Verdict
from allotter_services.core.placement.kernels.occupants import (
    AMOUNT,
    CELL,
    CHARGES,
    ENTRY,
    JUST_STARTED,
    KIND,
    LENGTH,
    LOT_SIZE,
    NEEDS,
    NEVER,
    NO_GUARANTEE,
    SERIAL,
    SIZE,
    TYPE,
    YIELDED_NOMINATION,
    Contest,
    Kind,
    Reach,
    tier_of,
)
from allotter_services.core.placement.kernels.screen import first_unmet, most_members
from allotter_services.core.placement.kernels.tags import may_select, tolerates


@inlined
def is_open(tables: Tables, host: int, selector: Array, where_at: int, needs: Array) -> bool:
    row = tables.hosts[host]
    if row.status != Verdict.FITS or row.closed:
        return False
    if row.taints_at != NONE and not tolerates(selector, where_at, tables.words, row.taints_at):
        return False
    return not selector[where_at] or may_select(selector, where_at, needs, tables, row)


@inlined
def note_lacks(tables: Tables, summary: Array, contest: Contest, host: int, needs: Array) -> int:
    """Note the least that has to be freed of each need. Returns the quota types that are lacked."""
    lacked = devices = 0
    for at in range(min(len(needs), NEEDS)):
        need = needs[at]
        has = summary[host, need.type]
        lack = max(need.total - has.total, need.largest - has.largest, min(1, need.whole - has.whole), 0)
        contest.lacks[at] = 0 if tables.shared_types[need.type] else lack
        lacked |= contest.quota_bits[need.type] if contest.lacks[at] else 0
        devices |= contest.quota_bits[need.type] if need.device != NONE else 0
    return lacked or devices  # where the sums suffice, it may want one particular device


@inlined
def weight_of(words: Array, query: Record, at: int, tier: int) -> tuple[int, int]:
    """What orders the occupants of one tier: the size, and the serial of the grant."""
    size, serial = words[at + SIZE], words[at + SERIAL]
    if query.reach == Reach.WAIT:
        serial = 0  # hosts that are ready together go by name
    if tier <= YIELDED_NOMINATION:  # no work is lost, but the fewer the better
        size = 1
    elif serial >= query.fresh_from:
        size += JUST_STARTED
    return size, serial


@step
def gather(tables: Tables, contest: Contest, host: int, needs: Array, lacked: int) -> int:
    """List the occupants that the request may move, with what each has of its needs. Returns how many there are."""
    words, query, span = contest.words, contest.query[0], contest.spans[host]
    at, position, count, wanted = span.at, 0, 0, min(len(needs), NEEDS)
    while at < span.end:
        tier, lender = tier_of(contest, query, at, lacked)
        if tier != NEVER:
            it = contest.candidates[count]
            it.at, it.position, it.tier, it.lender = at, position, tier, lender
            it.size, it.serial = weight_of(words, query, at, tier)
            for need in range(wanted):
                # On a device with parts, a claim blocks types that it does not take.
                amount = needs[need].total if tables.hosts[host].has_parts else 0
                for entry in range(at + CHARGES + len(contest.quota_types), at + words[at + LENGTH], ENTRY):
                    if words[entry + TYPE] == needs[need].type:
                        amount += min(words[entry + AMOUNT], UNLIMITED - amount)
                contest.amounts[position, need] = amount
            count += 1
        at, position = at + words[at + LENGTH], position + 1
    return count


@step
def discount_overlaps(contest: Contest, cells: Array, needs: Array, count: int) -> None:
    """An earmark overlaps the work that it waits for. Count for each candidate only what it frees in its turn."""
    words = contest.words
    for it in contest.candidates[:count]:
        for entry in range(it.at + CHARGES + len(contest.quota_types), it.at + words[it.at + LENGTH], ENTRY):
            overlap = min(cells[words[entry + CELL]] - words[entry + LOT_SIZE], words[entry + AMOUNT])
            cells[words[entry + CELL]] -= words[entry + AMOUNT]
            for need in range(min(len(needs), NEEDS) if overlap > 0 else 0):
                contest.amounts[it.position, need] -= overlap if words[entry + TYPE] == needs[need].type else 0
    for it in contest.candidates[:count]:
        count_in(contest, cells, it, +1)


@inlined
def count_in(contest: Contest, cells: Array, it: Record, sign: int) -> None:
    words = contest.words
    for entry in range(it.at + CHARGES + len(contest.quota_types), it.at + words[it.at + LENGTH], ENTRY):
        cells[words[entry + CELL]] += sign * words[entry + AMOUNT]


@step
def bound_members(tables: Tables, levels: Levels, contest: Contest, host: int, needs: Array, count: int) -> int:
    """An upper bound on the members that the host could take once the `count` gathered had gone."""
    most, has_earmark, is_any_running = contest.query[0].most, levels.marks[host].has_earmark, False
    for it in contest.candidates[:count]:
        is_any_running |= contest.words[it.at + KIND] < Kind.HOLD
    bare = levels.bare_summary if has_earmark else levels.summary
    if not is_any_running and (has_earmark or not count):
        summary = bare if count else levels.summary
        if first_unmet(needs, summary, host, tables.shared_types) != NONE:
            return 0
        most = most_members(needs, summary, host, tables.shared_types, most)
    for at in range(min(len(needs), NEEDS) if count else 0):
        need = needs[at]
        if tables.shared_types[need.type]:
            continue
        has = levels.summary[host, need.type]
        freed, by_work = has.total, bare[host, need.type].total
        for it in contest.candidates[:count]:
            amount = contest.amounts[it.position, at]
            freed += min(amount, UNLIMITED - freed)
            by_work += min(amount, UNLIMITED - by_work) if contest.words[it.at + KIND] < Kind.HOLD else 0
        freed = min(freed, by_work) if has_earmark else freed
        if tables.hosts[host].has_parts:
            freed = has.capacity
        elif freed >= need.total and contest.query[0].owed:
            freed -= _past_borrowing(contest, count, at, need)
        most = min(most, min(freed, has.capacity) // need.total)
        if most <= 0:
            return 0
    return int(most)


@inlined
def _past_borrowing(contest: Contest, count: int, at: int, need: Record) -> int:
    """How much of a need the candidates have that their queues did not borrow, and so will keep."""
    kept = 0
    for first in range(count):
        lender = contest.candidates[first].lender
        for earlier in contest.candidates[:first]:
            lender = NONE if earlier.lender == lender else lender
        kind = NONE if lender == NONE else _only_type_borrowed(contest, lender)
        if kind == NONE or contest.quota_types[kind] != need.type:
            continue
        total, smallest, largest = 0, UNLIMITED, 0
        for it in contest.candidates[first:count]:
            amount = contest.amounts[it.position, at]
            if it.lender == lender and amount:
                total, largest = total + amount, max(largest, amount)
                smallest = min(smallest, max(1, contest.words[it.at + CHARGES + kind]))
        surplus = -contest.quotas[lender, kind].slack - contest.quotas[lender, kind].taken
        if surplus < total:  # the last to go may straddle the guarantee
            victims = min(count, (surplus - 1) // smallest + 1)
            kept += max(0, total - min(surplus - 1 + largest, victims * largest))
    return kept


@inlined
def _only_type_borrowed(contest: Contest, lender: int) -> int:
    found = NONE
    for kind in range(len(contest.quota_types)):
        quota = contest.quotas[lender, kind]
        if quota.slack != NO_GUARANTEE and quota.slack + quota.taken < 0:
            if found != NONE:
                return NONE
            found = kind
    return found
