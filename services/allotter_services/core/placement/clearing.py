"""Makes room for the members of a gang, one after another, each where that costs least."""

from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.arena import new_table, words_of
from allotter_services.core.placement.contest import ContestTables, booking_word
from allotter_services.core.placement.kernels import occupants as layout
from allotter_services.core.placement.kernels.clearing import COST, MEMO, Costs, cheapest_host, enter_hosts
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array
from allotter_services.core.placement.occupants import Occupant, hosts_under, occupants_of
from allotter_services.core.placement.placer import EVERYWHERE, Placer
from allotter_services.core.placement.shapes import Component, Gang, Shape
from allotter_services.core.state.queues import Queue

BORROW: Final[int] = layout.Reach.BORROW.value
YIELD: Final[int] = layout.Reach.YIELD.value
EVICT: Final[int] = layout.Reach.EVICT.value
WAIT: Final[int] = layout.Reach.WAIT.value


class Query:
    """Whom a request may move. `owed` has, by depth on its queue's path, the types in which it would not be."""

    def __init__(self, asking: Allocation, reach: int, now: int) -> None:
        self.asking, self.reach = asking, reach
        self.ends_at = now + asking.request.duration if asking.request.duration else UNLIMITED
        self.owed: dict[int, list[str]] = {}
        self.nominated: Tally = {}  # the charge of its own nomination
        self.horizon = NONE
        self.fresh_from = UNLIMITED


class Clearing:
    """One search at a time. It shares its trial with the placer's view, which the caller undoes."""

    def __init__(self, tables: ContestTables) -> None:
        self.tables = tables
        self._size = 0, 0
        self._changed: list[int] = []
        self._evicted: list[tuple[Queue, Allocation]] = []
        self._count = self._kinds = 0
        self._last_kind: object = None

    def enter(
        self, placer: Placer, query: Query, gang: Gang, part: Component, among: Array, dearest: int, largest: int
    ) -> bool:
        """Begin a search for one component. False if it certainly finds no room there that costs less than this."""
        tables, asking = self.tables, query.asking
        if self._size != (size := (len(placer.columns.by_row), tables.most_occupants)):
            hosts, self._size = size[0], size
            tree, places = np.zeros(hosts, np.int64), np.zeros(hosts, np.int64)
            chosen = new_table(np.int64, size[1] + 1)
            self._costs = Costs(np.zeros(hosts, COST), tree, places, chosen, np.zeros(hosts, MEMO))
            self._chosen = words_of(chosen)
        owed = 0
        for depth, spent in query.owed.items():
            owed |= 1 << depth
            tables.spent_types[depth] = 0
            for name in spent:
                tables.spent_types[depth] |= 1 << min(tables.quota_types.index(name), 62)
        request = asking.request
        is_apart = len(among) or gang.count > 1 or owed or placer.columns.shared or request.booking is not None
        who = [tables.rows[asking.queue], request.priority, asking.id, int(request.preemptible), query.ends_at]
        how = [query.reach, owed, query.horizon, query.fresh_from, part.most_per_host, booking_word(asking)]
        tables.query.write(0, [*who, *how, 0 if is_apart else self._likeness(query, gang)])
        placer.prepare(part.shape)
        self._count, self._changed = len(among) or len(placer.columns.by_row), []
        return enter_hosts(
            placer.columns.tables, placer.view.levels, part.shape.program, tables.bundle, self._costs,
            among, part.count, dearest, largest,
        )  # fmt: skip

    def _likeness(self, query: Query, gang: Gang) -> int:
        """A sweep asks the same many times over. From the second time on, only hosts that changed are bounded again."""
        asking = query.asking
        who = None if query.reach == WAIT else (asking.queue, asking.request.priority, query.horizon == NONE)
        kind = gang.shape, query.reach, who
        if kind == self._last_kind:
            return self._kinds
        self._last_kind, self._kinds = kind, self._kinds + 1
        return 0

    def cheapest(self, placer: Placer, shape: Shape, dearest: int) -> tuple[str, list[Occupant]] | None:
        """The host for one more member, and who has to move from it. None may be of a tier above `dearest`."""
        placer.prepare(shape)
        changed, self._changed = np.array(self._changed, np.int64) if self._changed else EVERYWHERE, []
        row = cheapest_host(
            placer.columns.tables, placer.view.levels, shape.program, placer.policy, placer.scratch,
            self.tables.bundle, self._costs, self._count, changed, dearest,
        )  # fmt: skip
        entry = None if row == NONE else placer.columns.by_row[row]
        if entry is None:
            return None
        occupants = occupants_of(entry.host)
        self._changed.append(row)
        return entry.host.name, [occupants[self._chosen[at]] for at in range(1, 1 + self._chosen[0])]

    def strike_out(self, host: str) -> None:
        self._changed.append(~self.tables.columns.entries[host].row)

    def note_moved(self, occupant: Occupant, lender: Queue | None = None) -> None:
        """With a `lender`, the occupant no longer counts as borrowed from that leaf."""
        for name in hosts_under(occupant):
            self.tables.suppose_gone(occupant, name)
            self._changed.append(self.tables.columns.entries[name].row)
        if lender is not None and isinstance(occupant, Allocation):
            self.tables.suppose_evicted(lender, occupant.charge, +1)
            self._evicted.append((lender, occupant))

    def leave(self) -> None:
        """End the search, and forget who was moved."""
        for lender, victim in self._evicted:
            self.tables.suppose_evicted(lender, victim.charge, -1)
        self.tables.bring_back()
        self._evicted = []
