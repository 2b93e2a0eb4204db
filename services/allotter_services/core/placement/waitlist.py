"""The waiting requests as `kernels.waitlist` searches them."""

from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.arena import Arena, grown, new_table, words_of
from allotter_services.core.placement.contest import ContestTables
from allotter_services.core.placement.kernels import waitlist as layout
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, word_in
from allotter_services.core.placement.kernels.occupants import NEEDS
from allotter_services.core.placement.kernels.waitlist import Families, next_turn, update_leaf
from allotter_services.core.placement.placer import Placer
from allotter_services.core.placement.shapes import Constraints
from allotter_services.core.placement.slots import Outline
from allotter_services.core.placement.words import selector_words
from allotter_services.core.state.queues import Queue

AGAIN: Final[int] = layout.AGAIN
PASSED: Final[int] = layout.PASSED
FAILED: Final[int] = layout.FAILED
DONE_WITH_QUEUE: Final[int] = layout.DONE_WITH_QUEUE

_COLUMNS: Final[int] = layout.COLUMNS
_FAMILY_WORDS: Final[int] = layout.FAMILY.itemsize // 8  # of which the rank is the last
_AMOUNTS: Final[int] = layout.AMOUNTS
_NEGATIVES: Final[int] = layout.NEGATIVES
_IS_NOMINATED: Final[int] = layout.IS_NOMINATED
_FEWEST_LEAVES: Final = 4
_EMPTY: Final = [UNLIMITED] * _COLUMNS
_FAMILY: Final = word_in(layout.PASS, "family")
_LEAF: Final = word_in(layout.PASS, "leaf")
_IS_EVERYWHERE: Final = word_in(layout.PASS, "is_everywhere")


class Family:
    def __init__(self, row: int) -> None:
        self.row, self.nodes_at, self.leaves = row, 0, 0
        self.waiters: list[Allocation | None] = []  # by leaf
        self.leaf_of: dict[str, list[int]] = {}  # two alternatives of one request may be of one family


class Waitlist:
    """Requests must be added in order of age."""

    def __init__(self, tables: ContestTables) -> None:
        self.tables = tables
        self._families: dict[tuple[object, ...], Family] = {}
        self._by_row: list[Family] = []
        self._of_waiter: dict[str, list[Family]] = {}
        self._of_user: dict[tuple[str, str], list[Family]] = {}  # in fair queues
        self._rows, self._words = Arena(layout.FAMILY, has_words=True), Arena(np.int64)
        self._nodes, self._size = new_table(np.int64, 64, _COLUMNS), 0
        self._state, self._failures = new_table(layout.PASS, 1), np.zeros((64, _COLUMNS), np.int64)
        self._state_words = words_of(self._state)
        self._leaf_count = 0
        tables.forget_families()
        self._publish()

    @property
    def is_mostly_empty(self) -> bool:
        return self._size > 32 * self._leaf_count + 4096

    def add(self, waiter: Allocation, leaf_queue: Queue, at: int, outline: Outline, constraints: Constraints) -> None:
        """One of its alternatives or components: a turn is worth taking if any of them may start."""
        request, needs, demand = waiter.request, outline.needs, waiter.request.demands[at]
        has_user_limit = any(queue.has_user_limit for queue in leaf_queue.lineage)
        key = (
            waiter.queue, request.priority, request.count, request.colocate, request.preemptible, constraints,
            request.user if has_user_limit or leaf_queue.is_fair else None,
            bool(leaf_queue.budgeted) and request.duration is None,  # a budget asks less of it than of a long one
            (request.key, at) if request.has_components else demand.pattern if len(needs) <= NEEDS else demand.key,
        )  # fmt: skip
        family = self._families.get(key)
        if family is None:
            family = self._families[key] = self._new_family(waiter, at, outline, constraints, has_user_limit)
            if leaf_queue.is_fair:
                self._of_user.setdefault((waiter.queue, request.user), []).append(family)
        if len(family.waiters) == family.leaves:
            self._repack(family)
        words = [waiter.id, request.duration or UNLIMITED, waiter.since, 0, 1] + [0] * (_COLUMNS - _AMOUNTS)
        for place, need in enumerate(needs[:NEEDS]):
            first = _AMOUNTS + 3 * place
            words[first], words[first + 1], words[first + 2] = need.largest, need.total, need.whole
            words[_NEGATIVES + place] = -need.total
        leaf = len(family.waiters)
        family.waiters.append(waiter)
        if waiter.name not in family.leaf_of:
            self._of_waiter.setdefault(waiter.name, []).append(family)
        family.leaf_of.setdefault(waiter.name, []).append(leaf)
        self._leaf_count += 1
        self._write(family, leaf, words)

    def remove(self, waiter: Allocation) -> None:
        for family in self._of_waiter.pop(waiter.name, []):
            for leaf in family.leaf_of.pop(waiter.name):
                family.waiters[leaf] = None
                self._leaf_count -= 1
                self._write(family, leaf, _EMPTY)
            if not family.leaf_of:
                family.waiters = []

    def note_earmark(self, waiter: Allocation, has_earmark: bool, is_nominated: bool) -> None:
        for family in self._of_waiter.get(waiter.name, []):
            for leaf in family.leaf_of[waiter.name]:
                at = (family.nodes_at + family.leaves + leaf) * _COLUMNS + _IS_NOMINATED
                self._node_words[at], self._node_words[at + 1] = is_nominated, not has_earmark
                update_leaf(self.tables.bundle, self._bundle, family.row, leaf)

    def rank(self, queue: str, user: str, recent_use: int) -> None:
        for family in self._of_user.get((queue, user), []):
            self._row_words[(family.row + 1) * _FAMILY_WORDS - 1] = recent_use

    def begin(self, number: int, now: int, patient_since: int, may_evict: bool, who: tuple[bool, bool, bool]) -> None:
        """`who` says whether all, the owed and those that cannot be evicted look beyond the hosts that changed."""
        columns = self.tables.columns
        flags = [may_evict, columns.hosts_with_parts > 0, not columns.hosts_with_steps, who[0], who[1], who[2]]
        self._state_words.write(0, [number, now, patient_since, *flags, 0])

    def next(self, placer: Placer, changed: Array, last: int) -> Allocation | None:
        """The next request that may start. `last` says how the turn of the one before went."""
        if placer.view.stale:
            placer.view.sync()
        if not next_turn(placer.columns.tables, placer.view.levels, self.tables.bundle, self._bundle, changed, last):
            return None
        return self._by_row[self._state_words[_FAMILY]].waiters[self._state_words[_LEAF]]

    @property
    def is_everywhere(self) -> bool:
        """Whether that request may start on a host that did not change."""
        return bool(self._state_words[_IS_EVERYWHERE])

    def _write(self, family: Family, leaf: int, words: list[int]) -> None:
        self._node_words.write((family.nodes_at + family.leaves + leaf) * _COLUMNS, words)
        update_leaf(self.tables.bundle, self._bundle, family.row, leaf)

    def _new_family(
        self, waiter: Allocation, at: int, outline: Outline, constraints: Constraints, has_user_limit: bool
    ) -> Family:
        demand, count = waiter.request.demands[at], waiter.request.counts[at]
        request, needs, types = waiter.request, outline.needs[:NEEDS], self.tables.columns.types
        devices = {types.devices.get(name) for name in outline.least_charge} - {None}
        # A claim on a device is charged in all of the device's types.
        names = [name for name in (*outline.least_charge, *self.tables.quota_types) if name not in types.counters]
        is_exact = len(outline.needs) <= NEEDS and not request.has_components
        is_exact = is_exact and not any(types.devices.get(name) in devices for name in names)
        words = [word for need in needs for word in (need.type, need.device)]
        words += selector_words(demand.where, *constraints.confined_to, tolerates=demand.tolerates)
        words_at = self._words.extend(words)
        family = Family(len(self._by_row))
        row = (
            self.tables.rows[waiter.queue], request.priority, count,
            min(count, request.max_per_host or count), request.preemptible, is_exact, has_user_limit,
            len(needs), words_at, 0, 0, NONE, 0, 0, 0, 0, 0, NONE,
        )  # fmt: skip
        self._rows.extend([row])
        self._by_row.append(family)
        return family

    def _repack(self, family: Family) -> None:
        """Close the gaps, in a tree with at least as many leaves again."""
        kept = [leaf for leaf, waiter in enumerate(family.waiters) if waiter is not None]
        leaves = max(_FEWEST_LEAVES, family.leaves, 1 << (2 * len(kept) - 1).bit_length())
        rows = self._nodes[family.nodes_at + family.leaves :][kept]
        if leaves > family.leaves:
            family.nodes_at, family.leaves, self._size = self._size, leaves, self._size + 2 * leaves
            self._nodes = grown(self._nodes, self._size)
            self._rows.rows[["nodes_at", "leaves"]][family.row] = family.nodes_at, leaves
        tree = self._nodes[family.nodes_at : family.nodes_at + 2 * leaves]
        tree[:], tree[leaves : leaves + len(kept)] = UNLIMITED, rows
        while (leaves := leaves // 2) and kept:
            children = tree[2 * leaves : 4 * leaves]
            tree[leaves : 2 * leaves] = np.minimum(children[::2], children[1::2])
        family.waiters, family.leaf_of = [family.waiters[leaf] for leaf in kept], {}
        for leaf, waiter in enumerate(family.waiters):
            family.leaf_of.setdefault(waiter.name if waiter else "", []).append(leaf)
        old = self._bundle
        if old.nodes is not self._nodes or old.rows is not self._rows.rows or old.words is not self._words.rows:
            self._publish()

    def _publish(self) -> None:
        self._bundle = Families(self._rows.rows, self._words.rows, self._nodes, self._state, self._failures)
        self._row_words = words_of(self._rows.rows)
        self._node_words = words_of(self._nodes)
