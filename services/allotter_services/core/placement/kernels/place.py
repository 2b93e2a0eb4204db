"""The one path to a placement: screen and score the hosts that changed, then search the best until one fits."""

from allotter_services.core.placement.jit import inlined, kernel, step
from allotter_services.core.placement.kernels.choices import UNRESERVED_COST
from allotter_services.core.placement.kernels.layout import (
    NONE,
    SOME_HOSTS,
    SOME_SCORED,
    Array,
    Levels,
    Program,
    Ranking,
    Scratch,
    Tables,
    Verdict,
)
from allotter_services.core.placement.kernels.policies import Policy, host_score
from allotter_services.core.placement.kernels.scores import (
    ALMOST,
    COST_SHIFT,
    EXCLUDED,
    MISS,
    POLICY_BITS,
    miss,
    verdict_of,
)
from allotter_services.core.placement.kernels.screen import first_unmet, most_members, screen, shortage
from allotter_services.core.placement.kernels.search import search
from allotter_services.core.placement.kernels.summary import summarise
from allotter_services.core.placement.kernels.tournament import better, is_named_first, play_all, set_score


@kernel
def note_change(
    tables: Tables, levels: Levels, host: int, position: int, heeds_drains: bool, has_earmark: bool
) -> None:
    """Take in a host's new cells, as entry `position` of the journal."""
    levels.journal[position & (len(levels.journal) - 1)] = host
    levels.marks[host].changed_at, levels.marks[host].has_earmark = position, has_earmark
    summarise(tables, levels, host, heeds_drains)


@kernel
def best_host(
    tables: Tables,
    levels: Levels,
    policy: Policy,
    scratch: Scratch,
    program: Program,
    ranking: Ranking,
    position: int,
    heeds_drains: bool,
    among: Array,
    budget: Array,
    bans: Array,
) -> int:
    """The best host, with its placement in `scratch`; or the nearest miss, with why. An empty `among` is all hosts.

    A screened score is a lower bound until a search confirms it, so the result does not depend on what was cached.
    """
    if ranking.seen[0] == SOME_HOSTS:
        for host in among:
            ranking.scores[host] = _score(tables, levels, policy, program, host, heeds_drains)
        ranking.seen[0] = SOME_SCORED
    elif ranking.seen[0] != SOME_SCORED:
        _refresh(tables, levels, policy, program, ranking, position, heeds_drains)
    found = scratch.found[0]
    while True:
        host = _winner(tables, ranking, among)
        score = ranking.scores[host]
        if score >= MISS and screen(tables, levels, program, host, heeds_drains):
            _explain(tables, levels, program, scratch, host, score)
            _count_ruled_out(ranking, scratch, among)
            return host
        if scratch.effort[0].left <= 0:
            found.verdict, found.needed, found.left, found.verdicts = Verdict.SEARCH_LIMIT.value, 0, 0, 0
            return host
        cost = search(tables, levels, program, policy, scratch, host, heeds_drains, budget, bans)
        if score >= MISS:
            if found.verdict != verdict_of(score):  # the caller struck it out
                found.verdict, found.needed, found.left = verdict_of(score), 0, 0
            _count_ruled_out(ranking, scratch, among)
            return host
        exact = _missed(found.verdict) if cost == NONE else cost << COST_SHIFT | score & POLICY_BITS
        if exact == score or (len(bans) and cost != NONE):
            return host
        set_score(ranking, tables, host, exact)


@kernel
def first_fit(
    tables: Tables, levels: Levels, policy: Policy, scratch: Scratch, program: Program, hosts: int, heeds_drains: bool
) -> int:
    """What `best_host` would find with its first search, or NONE. It ranks no misses, which most of a full pool are."""
    need, best, lowest = program.needs[0], NONE, MISS
    for host in range(0 if tables.shared_types[need.type] else hosts):
        if levels.summary[host, need.type].largest >= need.largest:
            score = _score(tables, levels, policy, program, host, heeds_drains)
            if score < lowest or (score == lowest and is_named_first(tables, host, best)):
                best, lowest = host, score
    if best == NONE or scratch.effort[0].left <= 0:
        return NONE
    steps, nothing = scratch.effort[0].left, scratch.charge[:0]
    cost = search(tables, levels, program, policy, scratch, best, heeds_drains, nothing, nothing)
    if cost == lowest >> COST_SHIFT and scratch.effort[0].left == steps:
        return best
    scratch.effort[0].left = steps
    return NONE


@kernel
def strike_out(tables: Tables, ranking: Ranking, host: int, verdict: int) -> None:
    """Rule a host out until it next changes."""
    set_score(ranking, tables, host, _missed(verdict))


@kernel
def count_members(
    tables: Tables, levels: Levels, program: Program, heeds_drains: bool, most: int, among: Array, room: Array
) -> int:
    """For each host, an upper bound on the members that it could take. Returns their sum."""
    total = 0
    for at in range(len(among) or len(room)):
        host = among[at] if len(among) else at
        if not screen(tables, levels, program, host, heeds_drains):
            room[host] = most_members(program.needs, levels.summary, host, tables.shared_types, most)
            total += room[host]
    return total


@inlined
def _missed(verdict: int) -> int:
    """The score of a host that passed the screen and then failed."""
    if verdict == Verdict.SEARCH_LIMIT or verdict == Verdict.BUDGET:
        return miss(ALMOST, 0, verdict)
    return miss(EXCLUDED - 1 if Verdict.GROUP <= verdict < Verdict.RESOURCE else ALMOST + 3, 0, verdict)


@step
def _refresh(
    tables: Tables,
    levels: Levels,
    policy: Policy,
    program: Program,
    ranking: Ranking,
    position: int,
    heeds_drains: bool,
) -> None:
    seen, hosts = ranking.seen[0], len(ranking.scores)
    anew = seen == NONE or position - seen > min(len(levels.journal), 4 * hosts)
    for need in program.needs:
        if tables.shared_types[need.type]:
            for shared in tables.shared:
                anew |= levels.marks[shared].changed_at >= seen
    for at in range(0 if anew else seen, hosts if anew else position):
        host = at if anew else levels.journal[at & (len(levels.journal) - 1)]
        if not anew and levels.marks[host].changed_at != at:
            continue
        score = _score(tables, levels, policy, program, host, heeds_drains)
        if anew:
            ranking.scores[host] = score
        else:
            set_score(ranking, tables, host, score)
    if anew:
        play_all(ranking, tables)
    ranking.seen[0] = position


@inlined
def _score(tables: Tables, levels: Levels, policy: Policy, program: Program, host: int, heeds_drains: bool) -> int:
    score = screen(tables, levels, program, host, heeds_drains)
    if score:
        return score
    cost = UNRESERVED_COST if program.words[program.plan[0].roles_at] and not tables.hosts[host].reserved else 0
    return cost << COST_SHIFT | host_score(tables, program, policy, host)


@inlined
def _winner(tables: Tables, ranking: Ranking, among: Array) -> int:
    if not len(among):
        return int(ranking.tree[1])
    host = among[0]
    for other in among[1:]:
        host = better(ranking.scores, tables, host, other)
    return int(host)


@inlined
def _explain(tables: Tables, levels: Levels, program: Program, scratch: Scratch, host: int, score: int) -> None:
    found = scratch.found[0]
    found.verdict, found.needed, found.left = verdict_of(score), 0, 0
    if found.verdict >= Verdict.RESOURCE:
        need = program.needs[first_unmet(program.needs, levels.summary, host, tables.shared_types)]
        found.needed, found.left = shortage(need, levels.summary[host, need.type])


@step
def _count_ruled_out(ranking: Ranking, scratch: Scratch, among: Array) -> None:
    """Only a search of all hosts can say what ruled each one out."""
    found = scratch.found[0]
    found.verdicts = 0
    for verdict in range(0 if len(among) else len(ranking.tally)):
        if ranking.tally[verdict] and verdict != Verdict.ABSENT:
            row = scratch.ruled_out[found.verdicts]
            row.verdict, row.hosts = verdict, ranking.tally[verdict]
            found.verdicts += 1
