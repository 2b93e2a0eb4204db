"""The filter that every host goes through. It never rules out a host where the demand fits."""

from allotter_services.core.model.resources import ONE
from allotter_services.core.placement.jit import inlined
from allotter_services.core.placement.kernels.layout import NONE, Array, Levels, Program, Record, Tables, Verdict
from allotter_services.core.placement.kernels.scores import ALMOST, EXCLUDED, NOT_A_HOST, SHORT, TOO_SMALL, miss
from allotter_services.core.placement.kernels.tags import may_select, tolerates


@inlined
def first_unmet(needs: Array, summary: Array, host: int, shared_types: Array) -> int:
    """The first need that the host cannot meet, or NONE. What a shared provider may supply is left to the search."""
    for at in range(len(needs)):
        need = needs[at]
        has = summary[host, need.type]
        is_short = has.largest < need.largest or has.total < need.total or has.whole < need.whole
        if is_short and not shared_types[need.type]:
            return at
    return NONE


@inlined
def shortage(need: Record, has: Record) -> tuple[int, int]:
    """The amounts needed and left."""
    if has.whole < need.whole:
        return need.whole * ONE, has.whole * ONE
    if has.largest < need.largest:
        return need.largest, has.largest
    return need.total, has.total


@inlined
def screen(tables: Tables, levels: Levels, program: Program, host: int, heeds_drains: bool) -> int:
    """A miss, or 0 if the demand may fit."""
    row, where_at = tables.hosts[host], program.plan[0].where_at
    if row.status == Verdict.ABSENT:
        return miss(NOT_A_HOST, 0, row.status)
    if program.words[where_at] and not may_select(program.words, where_at, program.needs, tables, row):
        return miss(EXCLUDED + 1, 0, Verdict.WHERE.value)
    if row.taints_at != NONE and not tolerates(program.words, where_at, tables.words, row.taints_at):
        return miss(EXCLUDED, 1, Verdict.TAINT.value)
    if row.status == Verdict.UNHEALTHY:
        return miss(EXCLUDED, 0, row.status)
    unmet = first_unmet(program.needs, levels.summary, host, tables.shared_types)
    if unmet == NONE:
        return miss(ALMOST + 2, 0, Verdict.CLOSED.value) if heeds_drains and row.closed else 0
    has_earmark = levels.marks[host].has_earmark
    if has_earmark and first_unmet(program.needs, levels.bare_summary, host, tables.shared_types) == NONE:
        return miss(ALMOST + 1, 0, Verdict.HELD.value)
    need = program.needs[unmet]
    has = levels.summary[host, need.type]
    needed, left = shortage(need, has)
    distance = (SHORT if has.capacity >= need.total else TOO_SMALL) + len(program.needs) - unmet
    return miss(distance, (needed - left) >> need.shift, Verdict.RESOURCE.value + need.type)


@inlined
def most_members(needs: Array, summary: Array, host: int, shared_types: Array, most: int) -> int:
    """An upper bound on how many members the host could take."""
    for need in needs:
        if not shared_types[need.type]:
            has = summary[host, need.type]
            most = min(most, has.whole // need.whole if need.whole else has.total // need.total)
    return most
