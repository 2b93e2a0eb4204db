"""Finds, among many waiting demands, the first that is worth a real attempt."""

from dataclasses import dataclass

import numpy as np

from allotter_services.core.placement.bundles import Bundle, table
from allotter_services.core.placement.jit import inlined, kernel
from allotter_services.core.placement.kernels.layout import NEED, NONE, UNLIMITED, Array, Levels, Record, Tables, row_of
from allotter_services.core.placement.kernels.screen import first_unmet
from allotter_services.core.placement.kernels.tags import may_select

# Entries go by `rank` and then `age`, lowest first. `stuck` marks one that is known not to fit anywhere.
ENTRY = row_of("rank age since shortest members needs stuck")


@dataclass(frozen=True, eq=False)
class Entries(Bundle):
    """Each entry has the first few of its demand's needs, and its selector if that is short."""

    rows: Array = table(ENTRY)
    needs: Array = table(NEED, 2)
    words: Array = table(np.int64, 2)


@kernel
def first_that_may_fit(
    tables: Tables,
    levels: Levels,
    entries: Entries,
    count: int,
    rank: int,
    age: int,
    freed: Array,
    anywhere: bool,
    budget: Array,
    longest: int,
) -> int:
    """The first entry after (`rank`, `age`) within the budget that may fit on a freed host.

    With `anywhere`, so is every entry that is not stuck. With `longest`, only entries that end within it count,
    and they may use kept room.
    """
    first = NONE
    for at in range(count):
        entry = entries.rows[at]
        is_next = _is_next(entries.rows, at, first, rank, age) and (longest == NONE or entry.shortest <= longest)
        if not (is_next or entry.stuck):
            continue
        if _may_fit(tables, levels, entries, at, freed, longest != NONE):
            entry.stuck = False
        elif entry.stuck or not anywhere:
            continue
        if is_next and _is_affordable(entries.needs[at], entry, budget):
            first = at
    return first


@kernel
def first_unmarked(
    entries: Entries, count: int, rank: int, age: int, budget: Array, since: int, marks: Array, mark: int
) -> int:
    """The first entry after (`rank`, `age`) within the budget that has waited from `since` and is not marked."""
    first = NONE
    for at in range(count):
        entry = entries.rows[at]
        is_open = marks[at] != mark and entry.since <= since
        if (
            is_open
            and _is_next(entries.rows, at, first, rank, age)
            and _is_affordable(entries.needs[at], entry, budget)
        ):
            first = at
    return first


@inlined
def _is_next(rows: Array, at: int, first: int, rank: int, age: int) -> bool:
    entry = rows[at]
    if entry.rank < rank or (entry.rank == rank and entry.age <= age):
        return False
    return (
        first == NONE
        or entry.rank < rows[first].rank
        or (entry.rank == rows[first].rank and entry.age < rows[first].age)
    )


@inlined
def _is_affordable(needs: Array, entry: Record, budget: Array) -> bool:
    affordable = True
    for need in needs[: entry.needs if len(budget) else 0]:
        affordable &= need.total <= budget[need.type] // entry.members or budget[need.type] == UNLIMITED
    return affordable


@inlined
def _may_fit(tables: Tables, levels: Levels, entries: Entries, at: int, freed: Array, bare: bool) -> bool:
    needs = entries.needs[at, : entries.rows[at].needs]
    for host in freed:
        row = tables.hosts[host]
        if row.serves_at != NONE:  # what a shared provider gets back may be used on any host
            return True
        summary = levels.bare_summary if bare and levels.marks[host].has_earmark else levels.summary
        if first_unmet(needs, summary, host, tables.shared_types) != NONE or row.closed:
            continue
        if not entries.words[at, 0] or may_select(entries.words[at], 0, needs, tables, row):
            return True
    return False
