"""Finds the next waiting request that is worth a turn.

Requests of one queue and priority that differ only in amounts and duration are a family, and stand by age in the
leaves of a tree. Each node has the least of each column beneath it, and less is never harder to meet. So the test of
a request also rules out a whole subtree.
"""

from dataclasses import dataclass

import numpy as np

from allotter_services.core.placement.bundles import Bundle, table
from allotter_services.core.placement.jit import inlined, kernel, step
from allotter_services.core.placement.kernels.digests import devices_lacked, devices_within_reach, has_digest
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Levels, Record, Tables, row_of
from allotter_services.core.placement.kernels.occupants import (
    ANY,
    LENT,
    NEEDS,
    NO_GUARANTEE,
    UNKNOWN,
    Contest,
    Reach,
    parting,
)
from allotter_services.core.placement.kernels.prospects import bound_members, gather, is_open
from allotter_services.core.placement.kernels.screen import first_unmet

# After these columns come the largest, total and whole of each need, and then the negative of each total.
ID, DURATION, SINCE, IS_NOMINATED, HAS_NO_EARMARK, AMOUNTS = range(6)
NEGATIVES = AMOUNTS + 3 * NEEDS
COLUMNS = NEGATIVES + NEEDS
# At `words_at` stand the type and device of each need, and then the selector. With `is_exact`, a request is charged
# just what its needs say. `cursor` and `has_failed` hold for the pass numbered `visited`. In a fair queue a family is
# of one user, whose recent use is its `rank`; elsewhere that is NONE.
FAMILY = row_of(
    "queue priority count most preemptible is_exact has_user_limit needs words_at nodes_at leaves next "
    "has_requests visited cursor has_failed last_host rank"
)
# `everywhere`, `if_owed` and `if_fixed` say who looks beyond the hosts that changed.
PASS = row_of(
    "number now patient_since may_evict has_parts is_monotone everywhere if_owed if_fixed failures "
    "family leaf is_everywhere"
)
# FAILED means that any of its family that asks as much would fail too.
AGAIN, PASSED, FAILED, DONE_WITH_QUEUE = range(4)
_NOWHERE, _ON_CHANGED, _ANYWHERE = range(3)


@dataclass(frozen=True, eq=False)
class Families(Bundle):
    rows: Array = table(FAMILY)
    words: Array = table(np.int64)
    nodes: Array = table(np.int64, 2)
    state: Array = table(PASS)  # one row
    failures: Array = table(np.int64, 2)  # requests that failed in this pass, with the family in place of the id


@kernel
def update_leaf(contest: Contest, families: Families, family: int, leaf: int) -> None:
    row, nodes = families.rows[family], families.nodes
    node = (row.leaves + leaf) // 2
    while node:
        at, left = row.nodes_at + node, row.nodes_at + 2 * node
        for column in range(COLUMNS):
            nodes[at, column] = min(nodes[left, column], nodes[left + 1, column])
        node //= 2
    if row.has_requests != (nodes[row.nodes_at + 1, ID] != UNLIMITED):
        row.has_requests = not row.has_requests
        _list_families(contest.queues[row.queue], families, family)


@inlined
def _list_families(queue: Record, families: Families, changed: int) -> None:
    """A queue lists only the families that have requests, in the order of their rows."""
    before, family = NONE, queue.first_family
    while family > changed:
        before, family = family, families.rows[family].next
    if families.rows[changed].has_requests:
        families.rows[changed].next, following = family, changed
    else:
        following = families.rows[changed].next
    if before == NONE:
        queue.first_family = following
    else:
        families.rows[before].next = following
    queue.highest, queue.wanted, family = -UNLIMITED, -1, queue.first_family
    while family != NONE:
        row, wanted = families.rows[family], 0
        for at in range(row.needs):
            wanted |= _bit_of(families.words[row.words_at + 2 * at])
        queue.highest, queue.wanted, family = max(queue.highest, row.priority), queue.wanted & wanted, row.next


@inlined
def _bit_of(kind: int) -> int:
    return 1 << kind if kind < 63 else 0


@kernel
def next_turn(tables: Tables, levels: Levels, contest: Contest, families: Families, changed: Array, last: int) -> bool:
    """Leave the next request of the pass in `families.state`. `last` says how the turn of the one before went."""
    state = families.state[0]
    if last == DONE_WITH_QUEUE:
        _close_queue(contest, families, families.rows[state.family].queue)
    elif last != AGAIN:
        _pass_over(families, state, last == FAILED)
    best, best_borrows, best_scope, queues = NONE, True, _NOWHERE, contest.queues
    exhausted = _exhausted_types(tables, levels, changed)
    # A request that would borrow waits for those that are owed, or one of them might evict it at once.
    for can_only_borrow in range(2):
        for queue in range(len(queues) if best_borrows else 0):
            if queues[queue].first_family == NONE or _may_be_owed(contest, queue) == can_only_borrow:
                continue
            if can_only_borrow and queues[queue].wanted & exhausted and _looks_only_for_idle_room(queues, state, queue):
                continue
            order = 0 if best == NONE else _compare_queues(queues, queue, families.rows[best].queue)
            is_settled_by_order = can_only_borrow or not best_borrows
            if order > 0 and is_settled_by_order:
                continue
            rival = best if order == 0 and is_settled_by_order else NONE
            first, scope = _first_of_queue(tables, levels, contest, families, changed, queue, rival)
            if first == NONE:
                continue
            borrows = _would_borrow(contest, families, first)
            if best == NONE or (borrows, order, _is_before(families, best, first)) < (best_borrows, 0, True):
                best, best_borrows, best_scope = first, borrows, scope
    if best != NONE:
        state.family, state.leaf, state.is_everywhere = best, families.rows[best].cursor, best_scope == _ANYWHERE
    return best != NONE


@inlined
def _exhausted_types(tables: Tables, levels: Levels, changed: Array) -> int:
    """Those of which none of these hosts has any idle, earmarked or not."""
    exhausted = -1
    for host in changed:
        idle = levels.bare_summary if levels.marks[host].has_earmark else levels.summary
        for kind in range(len(tables.shared_types)):
            exhausted &= ~_bit_of(kind) if idle[host, kind].total or tables.shared_types[kind] else -1
    return exhausted


@inlined
def _looks_only_for_idle_room(queues: Array, state: Record, leaf: int) -> bool:
    """And only on the hosts that changed. For a queue that is owed nothing."""
    queue, at = queues[leaf], leaf
    while at != NONE and queues[at].relieved != state.number:
        at = queues[at].parent
    looks_further = at != NONE or state.everywhere or state.if_fixed or queue.woken == state.number
    return not (looks_further or queue.lowest < queue.highest or queue.lends_all)


@inlined
def _pass_over(families: Families, state: Record, has_failed: bool) -> None:
    row = families.rows[state.family]
    row.cursor = state.leaf + 1
    if has_failed and state.failures < len(families.failures):
        failure = families.failures[state.failures]
        for column in range(COLUMNS):
            failure[column] = families.nodes[row.nodes_at + row.leaves + state.leaf, column]
        failure[ID], failure[HAS_NO_EARMARK] = state.family, 1
        state.failures, row.has_failed = state.failures + 1, True


@inlined
def _close_queue(contest: Contest, families: Families, queue: int) -> None:
    family = contest.queues[queue].first_family
    while family != NONE:
        families.rows[family].cursor, family = families.rows[family].leaves, families.rows[family].next


@inlined
def _compare_queues(queues: Array, one: int, other: int) -> int:
    """Where their paths part, and on a tie by the leaves themselves."""
    above, other_above = parting(queues, one, other)
    return int(np.sign(queues[above].order - queues[other_above].order or queues[one].order - queues[other].order))


@inlined
def _at_cursor(families: Families, family: int) -> int:
    row = families.rows[family]
    return int(row.nodes_at + row.leaves + row.cursor)


@inlined
def _is_before(families: Families, one: int, other: int) -> bool:
    row, rival = families.rows[one], families.rows[other]
    age, other_age = families.nodes[_at_cursor(families, one), ID], families.nodes[_at_cursor(families, other), ID]
    lead = row.rank - rival.rank if row.queue == rival.queue else 0
    return bool((rival.priority, lead, age) < (row.priority, 0, other_age))


@inlined
def _may_be_before(families: Families, one: int, other: int) -> bool:
    priority, other_priority = families.rows[one].priority, families.rows[other].priority
    oldest = families.nodes[families.rows[one].nodes_at + 1, ID]
    return bool((other_priority, oldest) < (priority, families.nodes[_at_cursor(families, other), ID]))


@inlined
def _may_be_owed(contest: Contest, leaf: int) -> bool:
    at, is_possible = leaf, contest.queues[leaf].nominations > 0
    while at != NONE:
        for kind in range(len(contest.quota_types)):
            is_possible |= contest.quotas[at, kind].slack > 0
        at = contest.queues[at].parent
    return bool(is_possible)


@inlined
def _first_of_queue(
    tables: Tables, levels: Levels, contest: Contest, families: Families, changed: Array, queue: int, rival: int
) -> tuple[int, int]:
    """Leaves out the families in which no request comes before the rival's."""
    first, first_scope, family = NONE, _NOWHERE, contest.queues[queue].first_family
    while family != NONE:
        row = families.rows[family]
        if row.visited != families.state[0].number:
            row.visited, row.cursor, row.has_failed = families.state[0].number, 0, False
        if row.cursor < row.leaves and (rival == NONE or row.rank != NONE or _may_be_before(families, family, rival)):
            scope = _advance(tables, levels, contest, families, changed, family)
            if scope and (first == NONE or _is_before(families, family, first)):
                first, first_scope = family, scope
            elif scope and not _is_before(families, first, family):  # two alternatives of one request
                first_scope = max(first_scope, scope)
        family = row.next
    return first, first_scope


@step
def _advance(tables: Tables, levels: Levels, contest: Contest, families: Families, changed: Array, family: int) -> int:
    """Move the family's cursor to its next request that may start, and say where that may."""
    row, node = families.rows[family], 1
    span = row.leaves
    while node:
        scope = _NOWHERE
        if (node + 1) * span - row.leaves > row.cursor:
            least = families.nodes[row.nodes_at + node]
            if least[ID] != UNLIMITED and not (row.has_failed and _is_as_hard_as_a_failure(families, family, least)):
                scope = _may_start(tables, levels, contest, families, changed, row, least, span == 1)
        if scope and span == 1:
            row.cursor = node - row.leaves
            return scope
        if scope:
            node, span = 2 * node, span // 2
            continue
        while node & 1:
            node, span = node // 2, span * 2
        node += node > 0
    row.cursor = row.leaves
    return _NOWHERE


@inlined
def _is_as_hard_as_a_failure(families: Families, family: int, least: Array) -> bool:
    """Under a minimum or a step, more may fit where less does not. Then only the same amounts are as hard."""
    for at in range(families.state[0].failures):
        failure = families.failures[at]
        is_as_hard = failure[ID] == family
        for column in range(DURATION, NEGATIVES if families.state[0].is_monotone else COLUMNS):
            is_as_hard &= least[column] >= failure[column]
        if is_as_hard:
            return True
    return False


@inlined
def _may_start(
    tables: Tables,
    levels: Levels,
    contest: Contest,
    families: Families,
    changed: Array,
    row: Record,
    least: Array,
    is_leaf: bool,
) -> int:
    state, query, leaf = families.state[0], contest.query[0], contest.queues[row.queue]
    is_woken = leaf.woken == state.number
    if is_leaf and is_woken and (-row.priority, least[ID]) < (-leaf.from_priority, leaf.from_id):
        return _NOWHERE
    _load_needs(contest, families, row, least)
    needs = contest.needs[: row.needs]
    may_evict = state.may_evict and not least[IS_NOMINATED]
    may_have_guests = leaf.lends_all and not least[HAS_NO_EARMARK]
    has_lower = may_evict and (leaf.lowest < row.priority or may_have_guests)
    query.owed, is_blocked, is_relieved = _weigh_quotas(contest, families, row, least, has_lower)
    query.owed *= may_evict
    if is_blocked and least[HAS_NO_EARMARK] and not (has_lower or query.owed):
        return _NOWHERE
    is_everywhere = state.everywhere or is_woken or is_relieved or (state.if_owed and query.owed)
    is_everywhere = is_everywhere or (state.if_fixed and not row.preemptible)
    if not (is_everywhere or len(changed)):
        return _NOWHERE
    query.queue, query.priority, query.preemptible, query.most = row.queue, row.priority, row.preemptible, row.most
    query.waiter = NONE if least[HAS_NO_EARMARK] else least[ID] if is_leaf else ANY
    query.ends_at = state.now + min(least[DURATION], UNLIMITED - state.now)
    query.reach, query.horizon, query.booking = Reach.EVICT.value if may_evict else Reach.BORROW.value, NONE, 0
    is_idle_only, query.search = not (has_lower or query.owed), query.search + 1
    members = 0
    for host in changed:
        members = members or _members_on(tables, levels, contest, families, row, needs, host, is_idle_only)
    if members >= row.count:
        return _ANYWHERE if is_everywhere or row.count > 1 else _ON_CHANGED
    if not (members or is_everywhere):
        return _NOWHERE
    hosts, members = len(contest.spans), 0
    for offset in range(row.last_host, row.last_host + hosts):  # from where a look last ended
        host = offset - hosts if offset >= hosts else offset
        members += _members_on(tables, levels, contest, families, row, needs, host, is_idle_only)
        if members >= row.count:
            row.last_host = host
            return _ANYWHERE
    return _NOWHERE


@step
def _members_on(
    tables: Tables,
    levels: Levels,
    contest: Contest,
    families: Families,
    row: Record,
    needs: Array,
    host: int,
    is_idle_only: bool,
) -> int:
    has_earmark = levels.marks[host].has_earmark
    idle = levels.bare_summary if has_earmark else levels.summary
    if is_idle_only and first_unmet(needs, idle, host, tables.shared_types) != NONE:
        return 0
    if not is_open(tables, host, families.words, row.words_at + 2 * row.needs, needs):
        return 0
    lack = 0 if is_idle_only else devices_lacked(tables, levels.summary, host, needs)
    if lack and has_digest(tables, contest, host) and devices_within_reach(contest, host) < lack:
        return 0
    count = 0 if is_idle_only and not has_earmark else gather(tables, contest, host, needs, UNKNOWN)
    for it in contest.candidates[:count]:
        if it.tier == LENT and contest.query[0].waiter != NONE:  # it need not wait for later holds: see `earmarks`
            for need in range(len(needs)):
                contest.amounts[it.position, need] = UNLIMITED
    return bound_members(tables, levels, contest, host, needs, count)


@inlined
def _load_needs(contest: Contest, families: Families, row: Record, least: Array) -> None:
    for at in range(row.needs):
        need = contest.needs[at]
        need.type, need.device = families.words[row.words_at + 2 * at], families.words[row.words_at + 2 * at + 1]
        need.largest, need.total = least[AMOUNTS + 3 * at], least[AMOUNTS + 3 * at + 1]
        need.whole = least[AMOUNTS + 3 * at + 2]


@inlined
def _asked(families: Families, row: Record, least: Array, kind: int) -> tuple[int, int]:
    """The least and the most that a request beneath the node asks of a type, for all its members."""
    for at in range(row.needs):
        if families.words[row.words_at + 2 * at] == kind:
            cap = UNLIMITED // row.count
            return min(least[AMOUNTS + 3 * at + 1], cap) * row.count, min(-least[NEGATIVES + at], cap) * row.count
    return 0, 0


@step
def _weigh_quotas(
    contest: Contest, families: Families, row: Record, least: Array, has_lower: bool
) -> tuple[int, bool, bool]:
    """The depths at which it may be owed, whether a limit blocks it, and whether a quota has just eased for it."""
    state = families.state[0]
    is_exact = row.is_exact and not state.has_parts
    owed, is_blocked, is_relieved, at = 0, False, False, row.queue
    while at != NONE:
        queue, is_owed = contest.queues[at], False
        has_eased = queue.relieved == state.number
        for kind in range(len(contest.quota_types)):
            quota = contest.quotas[at, kind]
            asked, most = _asked(families, row, least, contest.quota_types[kind])
            if quota.slack != NO_GUARANTEE and (asked or not is_exact):
                may_swap = has_lower and (quota.slack >= 0 or least[SINCE] <= state.patient_since)
                is_owed |= quota.slack >= max(asked, 1) or may_swap
            is_blocked |= asked > max(0, quota.headroom)
            if has_eased and quota.freed and quota.headroom != UNLIMITED:
                is_relieved |= queue.holds > 0 or not is_exact or most > quota.headroom - quota.freed
        owed |= is_owed << queue.depth
        is_relieved |= has_eased and (is_owed or row.has_user_limit)
        at = queue.parent
    return owed, is_blocked, bool(is_relieved)


@inlined
def _would_borrow(contest: Contest, families: Families, family: int) -> bool:
    row, least = families.rows[family], families.nodes[_at_cursor(families, family)]
    return not (least[IS_NOMINATED] or _weigh_quotas(contest, families, row, least, False)[0])
