"""Finds the host where making room for one member costs least.

Every host gets a lower bound on its cost. The best is refined, first by sums and then by an exact search, until it is
still the best. A cost is the dearest tier moved, then the size of all that is moved, then the age of the oldest.
"""

from dataclasses import dataclass

import numpy as np

from allotter_services.core.placement.bundles import Bundle, table
from allotter_services.core.placement.jit import inlined, kernel, step
from allotter_services.core.placement.kernels.digests import bound_eviction, bound_wait, devices_lacked, has_digest
from allotter_services.core.placement.kernels.layout import (
    NONE,
    UNLIMITED,
    Array,
    Levels,
    Program,
    Record,
    Scratch,
    Tables,
    row_of,
)
from allotter_services.core.placement.kernels.occupants import (
    CHARGES,
    FREE,
    KIND,
    LEAVES_AT,
    LENGTH,
    NEEDS,
    NEVER,
    SERIAL,
    WAITER,
    Contest,
    Kind,
    Reach,
    is_borrowed,
    tier_of,
)
from allotter_services.core.placement.kernels.policies import Policy
from allotter_services.core.placement.kernels.prospects import (
    bound_members,
    count_in,
    discount_overlaps,
    gather,
    is_open,
    note_lacks,
    weight_of,
)
from allotter_services.core.placement.kernels.screen import screen
from allotter_services.core.placement.kernels.search import search
from allotter_services.core.placement.kernels.summary import summarise
from allotter_services.core.placement.kernels.tournament import is_named_first

_BOUNDED, _SUMMED, _SEARCHED = range(3)
_UNTRIED, _SPARED, _MOVED = range(3)
_HOSTS_COMPARED = 8  # searched in one tier, after which the best of them will do
_SETS_COMPARED = 48  # tried on a host once one set works
_SETS_TRIED = 2048  # and while none does
_STEPS_PER_SET = 4
COST = row_of("host stage tier size youth")
MEMO = row_of("likeness changed_at version expires stage tier size youth")


@dataclass(frozen=True, eq=False)
class Costs(Bundle):
    """The hosts in the running, and a tournament over them. `chosen` is a count, and then positions on the host."""

    rows: Array = table(COST)
    tree: Array = table(np.int64)
    places: Array = table(np.int64)  # by host
    chosen: Array = table(np.int64)
    memos: Array = table(MEMO)  # by host: how it entered an earlier search


@kernel
def enter_hosts(
    tables: Tables,
    levels: Levels,
    program: Program,
    contest: Contest,
    costs: Costs,
    among: Array,
    members: int,
    dearest: int,
    largest: int,
) -> bool:
    """Bound each host of `among`, or all if it is empty. False if too few members fit for less than that tier and size.

    Queries with one `likeness` other than 0 differ only in who asks, and when.
    """
    count, room, query = len(among) or len(costs.rows), 0, contest.query[0]
    is_lazy, likeness, query.search = members == 1 and not len(among), query.likeness, query.search + 1
    for place in range(count):
        row, host = costs.rows[place], among[place] if len(among) else place
        memo, row.host, costs.places[host] = costs.memos[host], host, place
        if likeness and _stamp(levels, contest, host) == _stamp_of(memo) and query.horizon < memo.expires:
            row.stage, row.tier, row.size, row.youth = memo.stage, memo.tier, memo.size, memo.youth
        else:
            _bound(tables, levels, program, contest, row)
            if not is_lazy and room < members and row.tier != NEVER and row.tier <= dearest:
                fitting = _sum(tables, levels, program, contest, row)
                room += fitting if (row.tier, row.size) < (dearest, largest) else 0
            _remember(levels, contest, memo, row)
        room += is_lazy and row.tier != NEVER
    for node in range(count - 1 if room >= members else 0, 0, -1):
        _play(tables, costs, count, node)
    return room >= members


@kernel
def cheapest_host(
    tables: Tables,
    levels: Levels,
    program: Program,
    policy: Policy,
    scratch: Scratch,
    contest: Contest,
    costs: Costs,
    count: int,
    changed: Array,
    dearest: int,
) -> int:
    """The host, with those to move in `costs.chosen`; or NONE. A negative in `changed` strikes out the host ~n."""
    contest.query[0].search += 1
    for host in changed:
        place = costs.places[host if host >= 0 else ~host]
        if place < count and costs.rows[place].host == max(host, ~host):
            if host >= 0:
                _bound(tables, levels, program, contest, costs.rows[place])
            else:
                costs.rows[place].tier = NEVER
            _replay(tables, costs, count, place)
    best, searched, last = NONE, 0, NONE
    while scratch.effort[0].left > 0:
        place = costs.tree[1] if count > 1 else 0
        if best != NONE and searched >= _HOSTS_COMPARED and costs.rows[best].tier <= costs.rows[place].tier:
            place = best
        row = costs.rows[place]
        if row.tier == NEVER or row.tier > dearest:
            return NONE
        if row.stage == _BOUNDED:
            _sum(tables, levels, program, contest, row)
            _remember(levels, contest, costs.memos[row.host], row)
        elif row.stage == _SEARCHED and place == last:
            return int(row.host)
        else:  # one that was searched before is searched again, for its victims
            _search(tables, levels, program, policy, scratch, contest, costs, row)
            last, searched = place, searched + 1
            if row.tier != NEVER and (best in (NONE, place) or _is_cheaper(tables, row, costs.rows[best])):
                best = place
            elif best == place:
                best = NONE
        _replay(tables, costs, count, place)
    return NONE


@inlined
def _bound(tables: Tables, levels: Levels, program: Program, contest: Contest, row: Record) -> None:
    row.stage, row.tier, row.size, row.youth = _BOUNDED, NEVER, 0, UNLIMITED
    if not is_open(tables, row.host, program.words, program.plan[0].where_at, program.needs):
        return
    lacked = note_lacks(tables, levels.summary, contest, row.host, program.needs)
    is_short = False
    for need in range(min(len(program.needs), NEEDS)):
        is_short |= contest.lacks[need] > 0
    if not is_short:
        row.tier = FREE
    elif not has_digest(tables, contest, row.host):
        _bound_by_occupants(contest, row, lacked)
    elif contest.query[0].reach == Reach.WAIT:
        bound_wait(tables, contest, levels.summary, program.needs, row)
    else:
        bound_eviction(contest, devices_lacked(tables, levels.summary, row.host, program.needs), row)


@step
def _bound_by_occupants(contest: Contest, row: Record, lacked: int) -> None:
    at, end, query = contest.spans[row.host].at, contest.spans[row.host].end, contest.query[0]
    while at < end:
        tier = tier_of(contest, query, at, lacked)[0]
        if tier != NEVER and tier <= row.tier:
            size, serial = weight_of(contest.words, query, at, tier)
            if (tier, size, row.youth) < (row.tier, row.size, serial):
                row.tier, row.size, row.youth = tier, size, serial
        at += contest.words[at + LENGTH]


@inlined
def _stamp(levels: Levels, contest: Contest, host: int) -> tuple[int, int, int]:
    return contest.query[0].likeness, levels.marks[host].changed_at, contest.spans[host].version


@inlined
def _stamp_of(memo: Record) -> tuple[int, int, int]:
    return memo.likeness, memo.changed_at, memo.version


@inlined
def _remember(levels: Levels, contest: Contest, memo: Record, row: Record) -> None:
    if contest.query[0].likeness:
        memo.likeness, memo.changed_at, memo.version = _stamp(levels, contest, row.host)
        memo.stage, memo.tier, memo.size, memo.youth = row.stage, row.tier, row.size, row.youth
        memo.expires = _expiry(contest, row.host)


@step
def _expiry(contest: Contest, host: int) -> int:
    """The horizon from which a like search would see the host's occupants otherwise."""
    words, query, at, expires = contest.words, contest.query[0], contest.spans[host].at, UNLIMITED
    digest = contest.digests[host]
    if digest.version == contest.spans[host].version and digest.is_plain and digest.first_end > query.horizon:
        return int(digest.first_end) if digest.last_serial < query.fresh_from else NONE
    while at < contest.spans[host].end:
        is_work, is_waiting = words[at + KIND] < Kind.HOLD, query.reach == Reach.WAIT
        if is_work and (words[at + WAITER] != NONE or words[at + SERIAL] >= query.fresh_from):
            return NONE
        if words[at + WAITER] == query.waiter or (words[at + KIND] == Kind.HOLD and not is_waiting):
            return NONE
        if is_work and not is_waiting and words[at + LEAVES_AT] > query.horizon:
            expires = min(expires, words[at + LEAVES_AT])
        at += words[at + LENGTH]
    return expires


@step
def _gather_in_order(tables: Tables, levels: Levels, program: Program, contest: Contest, host: int) -> tuple[int, int]:
    """The cheapest first, and of equals the latest. Also returns the quota types that are lacked."""
    lacked = note_lacks(tables, levels.summary, contest, host, program.needs)
    count, candidates = gather(tables, contest, host, program.needs, lacked), contest.candidates
    for at in range(1, count):
        candidates[count] = candidates[at]
        it, place = candidates[count], at
        while place and (it.tier, it.size) <= (candidates[place - 1].tier, candidates[place - 1].size):
            candidates[place] = candidates[place - 1]
            place -= 1
        candidates[place] = it
    return count, lacked


@step
def _sum(tables: Tables, levels: Levels, program: Program, contest: Contest, row: Record) -> int:
    """By sums, the tier is a lower bound and the size an estimate. Returns a bound on the members."""
    count, _ = _gather_in_order(tables, levels, program, contest, row.host)
    tier, size, youth = row.tier, row.size, row.youth
    members = bound_members(tables, levels, contest, row.host, program.needs, count)
    row.stage, row.tier, row.size, row.youth = _SUMMED, FREE if members else NEVER, 0, UNLIMITED
    host = tables.hosts[row.host]
    if members and contest.spans[row.host].earmarks and not (host.has_parts or host.reserved):
        discount_overlaps(contest, levels.cells[host.cells_at :], program.needs, count)
    needs, moved = min(len(program.needs), NEEDS) if members else 0, 0
    for need in range(needs):
        freed = at = 0
        while freed < contest.lacks[need] and at < count:
            freed += min(contest.amounts[contest.candidates[at].position, need], UNLIMITED - freed)
            at += 1
        if freed < contest.lacks[need]:
            row.tier = NEVER
            return 0
        moved = max(moved, at)
    for it in contest.candidates[:moved]:
        row.tier, row.size, row.youth = it.tier, min(row.size + it.size, 2**62), min(row.youth, it.serial)
    for it in contest.candidates[: count if moved > 1 else 0]:
        is_enough = it.tier <= row.tier and it.size < row.size
        for need in range(needs):
            is_enough &= contest.amounts[it.position, need] >= contest.lacks[need]
        if is_enough:
            row.size, row.youth = it.size, it.serial
    if (row.tier, row.size, youth) < (tier, size, row.youth):  # or the result would depend on when a host is summed
        row.tier, row.size, row.youth = tier, size, youth
    return members


@step
def _search(
    tables: Tables,
    levels: Levels,
    program: Program,
    policy: Policy,
    scratch: Scratch,
    contest: Contest,
    costs: Costs,
    row: Record,
) -> None:
    """Move them all, then spare each that can be, from the dearest down. Backtracking looks for a cheaper set."""
    host, candidates, cells = row.host, contest.candidates, levels.cells[tables.hosts[row.host].cells_at :]
    count, lacked = _gather_in_order(tables, levels, program, contest, host)
    row.stage, row.tier, row.size, row.youth = _SEARCHED, NEVER, 0, 0
    for it in candidates[:count]:
        it.state = _UNTRIED
        count_in(contest, cells, it, -1)
    candidates[count].top = FREE
    at = count - 1 if _fits(tables, levels, program, policy, scratch, host) else count
    size, tried, most = 0, 1, count + _SETS_TRIED
    while at < count:
        if at < 0:
            _choose(contest, costs, row, count, size)
            at, most = 0, min(most, tried + _SETS_COMPARED)
            continue
        it = candidates[at]
        if it.state == _UNTRIED:
            it.state, it.top, tried = _SPARED, candidates[at + 1].top, tried + 1
            count_in(contest, cells, it, +1)
            at -= tried <= most and _fits(tables, levels, program, policy, scratch, host)
        elif it.state == _SPARED:
            it.state, it.top, size = _MOVED, max(it.top, it.tier), size + min(it.size, 2**57)
            count_in(contest, cells, it, -1)
            _take(contest, it, +1)
            is_hopeful = tried <= most and (it.top, size) < (row.tier, row.size)
            at -= is_hopeful and _was_borrowed(contest, at, count, lacked)
        else:
            it.state, size, at = _UNTRIED, size - min(it.size, 2**57), at + 1
            _take(contest, it, -1)
    for it in candidates[:count]:
        count_in(contest, cells, it, +1)
    summarise(tables, levels, host, True)
    scratch.effort[0].left -= tried * _STEPS_PER_SET if row.tier == NEVER else 0


@inlined
def _choose(contest: Contest, costs: Costs, row: Record, count: int, size: int) -> None:
    row.tier, row.size, row.youth, costs.chosen[0] = contest.candidates[0].top, size, UNLIMITED, 0
    for it in contest.candidates[:count]:
        if it.state == _MOVED:
            costs.chosen[0] += 1
            costs.chosen[costs.chosen[0]], row.youth = it.position, min(row.youth, it.serial)


@step
def _fits(tables: Tables, levels: Levels, program: Program, policy: Policy, scratch: Scratch, host: int) -> bool:
    summarise(tables, levels, host, True)
    if screen(tables, levels, program, host, True) or scratch.effort[0].left <= 0:
        return False
    nothing = scratch.charge[:0]
    return search(tables, levels, program, policy, scratch, host, True, nothing, nothing) != NONE


@inlined
def _take(contest: Contest, it: Record, sign: int) -> None:
    for kind in range(0 if it.lender == NONE else len(contest.quota_types)):
        contest.quotas[it.lender, kind].taken += sign * contest.words[it.at + CHARGES + kind]


@inlined
def _was_borrowed(contest: Contest, at: int, count: int, lacked: int) -> bool:
    """Whether one of the victims from this one's lender, were it the last to go, would still be borrowed."""
    lender = contest.candidates[at].lender
    for it in contest.candidates[at : at if lender == NONE else count]:
        if it.lender == lender and it.state == _MOVED and is_borrowed(contest, lender, it.at, lacked, True):
            return True
    return bool(lender == NONE)


@inlined
def _is_cheaper(tables: Tables, one: Record, other: Record) -> bool:
    if (one.tier, one.size, one.youth) != (other.tier, other.size, other.youth):
        return bool((one.tier, one.size, other.youth) < (other.tier, other.size, one.youth))
    return bool(one.tier == NEVER) or is_named_first(tables, one.host, other.host)


@inlined
def _play(tables: Tables, costs: Costs, count: int, node: int) -> None:
    one = 2 * node - count if 2 * node >= count else costs.tree[2 * node]
    other = 2 * node + 1 - count if 2 * node + 1 >= count else costs.tree[2 * node + 1]
    costs.tree[node] = one if _is_cheaper(tables, costs.rows[one], costs.rows[other]) else other


@step
def _replay(tables: Tables, costs: Costs, count: int, place: int) -> None:
    node = (count + place) // 2
    while node:
        _play(tables, costs, count, node)
        node //= 2
