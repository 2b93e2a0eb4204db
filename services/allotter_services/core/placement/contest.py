"""The occupants of each host and the standing of each queue, laid out for the kernels."""

from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.resources import Tally
from allotter_services.core.model.vectors import Vector, zeros
from allotter_services.core.placement.arena import grown, new_table, words_of
from allotter_services.core.placement.columns import Columns, Entry
from allotter_services.core.placement.kernels import occupants as layout
from allotter_services.core.placement.kernels.layout import NEED, NONE, UNLIMITED, word_in
from allotter_services.core.placement.kernels.occupants import (
    BOOKING,
    CHARGES,
    ENTRY,
    KIND,
    LEAVES_AT,
    LENGTH,
    PREEMPTIBLE,
    PRIORITY,
    QUEUE_ROW,
    SERIAL,
    SIZE,
    WAITER,
    Contest,
    Kind,
)
from allotter_services.core.placement.occupants import FOREVER, Occupant, hosts_under, leaves_at, occupants_of, size_of
from allotter_services.core.placement.words import word_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

_RUNNING: Final[int] = Kind.RUNNING.value
_VICTIM: Final[int] = Kind.VICTIM.value
_HOLD: Final[int] = Kind.HOLD.value
_NOMINATION: Final[int] = Kind.NOMINATION.value
_QUEUE_WORDS: Final[int] = layout.QUEUE.itemsize // 8
_QUOTA_WORDS: Final[int] = layout.QUOTA.itemsize // 8
_SPAN_WORDS: Final[int] = layout.SPAN.itemsize // 8
_NO_GUARANTEE: Final[int] = layout.NO_GUARANTEE
_STANDING: Final = word_in(layout.QUEUE, "share")  # the first of those that `put_standing` writes
_WOKEN: Final = word_in(layout.QUEUE, "woken")
_RELIEVED: Final = word_in(layout.QUEUE, "relieved")
_TAKEN: Final = word_in(layout.QUOTA, "taken")
_HEADROOM: Final = word_in(layout.QUOTA, "headroom")
_FREED: Final = word_in(layout.QUOTA, "freed")
_END: Final = word_in(layout.SPAN, "end")
_SPACE: Final = word_in(layout.SPAN, "space")
_VERSION: Final = word_in(layout.SPAN, "version")
_EARMARKS: Final = word_in(layout.SPAN, "earmarks")
_LARGE: Final = 2**61  # amounts are cut to this, so that sums of a few cannot overflow


def booking_word(allocation: Allocation) -> int:
    return 0 if allocation.request.booking is None else word_of(allocation.request.booking)


class ContestTables:
    """Valid for one set of columns, one tree of queues and one list of quota types."""

    def __init__(self, ledger: Ledger, columns: Columns, quota_types: list[str]) -> None:
        self._ledger, self.columns, self.quota_types = ledger, columns, quota_types
        self.rows = {path: row for row, path in enumerate(ledger.queues)}
        self.stale: dict[str, None] = dict.fromkeys(ledger.hosts)
        self._gone: list[tuple[int, int, int]] = []  # in a trial: a row, and where a kind stood and what it was
        self._words, self._size, self.most_occupants = new_table(np.int64, 1024), 0, 8
        self._spans = np.zeros(0, layout.SPAN)
        self._queues = new_table(layout.QUEUE, len(self.rows))
        self._queues["parent"] = [self.rows[it.parent.path] if it.parent else NONE for it in ledger.queues.values()]
        self._queues["depth"] = [len(it.lineage) - 1 for it in ledger.queues.values()]
        self._queues["first_family"] = NONE
        self._quotas = new_table(layout.QUOTA, len(self.rows), len(quota_types))
        self._queue_words = words_of(self._queues)
        self._quota_words = words_of(self._quotas)
        self._publish()

    def sync(self, with_occupants: bool = True) -> None:
        """Follow the columns, and write the stale hosts."""
        if len(self._spans) != len(self.columns.by_row):
            self._publish()
        if self.stale and with_occupants:
            stale, self.stale = self.stale, {}
            for name in stale:
                if entry := self.columns.entries.get(name):
                    self._write(entry)

    def put(self, occupant: Occupant) -> None:
        """For one that is new, or has changed."""
        for name in hosts_under(occupant):
            if name not in self.stale:
                self._put(occupant, self.columns.entries[name])

    def remove(self, occupant: Occupant) -> None:
        for name in hosts_under(occupant):
            if name not in self.stale:
                self._splice(occupant, self.columns.entries[name].row, 0)

    def suppose_gone(self, occupant: Occupant, host: str) -> None:
        row = self.columns.entries[host].row
        at = self._splice(occupant, row, NONE) + KIND
        self._gone.append((row, at, self._word_view[at]))
        self._word_view[at] = 0

    def bring_back(self) -> None:
        """All who were supposed gone."""
        while self._gone:
            row, at, kind = self._gone.pop()
            self._word_view[at] = kind
            self._span_words[row * _SPAN_WORDS + _VERSION] += 1

    def suppose_evicted(self, queue: Queue, charge: Tally, sign: int) -> None:
        for above in queue.lineage:
            at = self.rows[above.path] * len(self.quota_types) * _QUOTA_WORDS + _TAKEN
            for name in self.quota_types:
                self._quota_words[at] += sign * min(charge.get(name, 0), _LARGE >> 16)
                at += _QUOTA_WORDS

    def put_standing(self, queue: Queue, standing: list[int], use: list[int]) -> None:
        """`standing` has the fields of its row from `share` to `nominations`, and `use` is by quota type."""
        row = self.rows[queue.path]
        self._queue_words.write(row * _QUEUE_WORDS + _STANDING, standing)
        at, words = row * len(self.quota_types) * _QUOTA_WORDS, self._quota_words
        for kind, name in enumerate(self.quota_types):
            guarantee, limit = queue.guarantee.get(name), queue.limit.get(name)
            words[at] = _NO_GUARANTEE if guarantee is None else _cut(guarantee - use[kind])
            most = max(use[kind], queue.used.get(name, 0))
            words[at + _HEADROOM] = UNLIMITED if limit is None else _cut(limit - most)
            at += _QUOTA_WORDS

    def forget_families(self) -> None:
        self._queues["first_family"] = NONE

    def wake(self, path: str, number: int, priority: int, identifier: int) -> None:
        """In this pass, the leaf's requests from this place on look everywhere, and those before it nowhere."""
        self._queue_words.write(self.rows[path] * _QUEUE_WORDS + _WOKEN, [number, priority, identifier])

    def relieve(self, path: str, number: int, eased: Tally) -> None:
        """In this pass, the queue has just come to use less."""
        row = self.rows[path]
        self._queue_words[row * _QUEUE_WORDS + _RELIEVED] = number
        for kind, name in enumerate(self.quota_types):
            self._quota_words[(row * len(self.quota_types) + kind) * _QUOTA_WORDS + _FREED] = _cut(eased.get(name, 0))

    def _write(self, entry: Entry) -> None:
        span, spans = entry.row * _SPAN_WORDS, self._span_words
        runs = [self._run_of(occupant, entry.host) for occupant in occupants_of(entry.host)]
        spans[span + _END], spans[span + _EARMARKS] = spans[span], len(entry.host.earmarks)
        spans[span + _VERSION] += 1
        self._make_space(entry, sum(len(run) for run in runs))
        for run in runs:
            self._word_view.paste(self._span_words[span + _END], run)
            self._span_words[span + _END] += len(run)

    def _put(self, occupant: Occupant, entry: Entry) -> None:
        run = self._run_of(occupant, entry.host)
        self._make_space(entry, len(run))
        self._word_view.paste(self._splice(occupant, entry.row, len(run)), run)

    def _make_space(self, entry: Entry, more: int) -> None:
        span, spans = entry.row * _SPAN_WORDS, self._span_words
        at, end = spans[span], spans[span + _END]
        if end - at + more > spans[span + _SPACE]:
            start, space = self._size, (end - at + more) * 3 // 2
            self._size, self._words = start + space, grown(self._words, start + space)
            spans[span], spans[span + _END], spans[span + _SPACE] = start, start + end - at, space
            if self._words is not self._published:
                self._publish()
            self._word_view.move(at, end, start)
        if (count := len(entry.host.allocations) + len(entry.host.earmarks)) > self.most_occupants:
            self.most_occupants = 2 * count
            self._publish()

    def _splice(self, occupant: Occupant, row: int, length: int) -> int:
        """Where its run starts. Unless `length` is NONE, the run is made that long, or is removed for 0."""
        words, spans, span = self._word_view, self._span_words, row * _SPAN_WORDS
        serial, waiter = UNLIMITED if isinstance(occupant, Earmark) else occupant.serial, _waiter_word(occupant)
        at, end = spans[span], spans[span + _END]
        while at < end and words[at + SERIAL] < serial:
            at += words[at + LENGTH]
        while at < end and words[at + SERIAL] == serial and words[at + WAITER] != waiter:
            at += words[at + LENGTH]
        before = words[at + LENGTH] if at < end and words[at + SERIAL] == serial else 0
        if length not in (NONE, before):
            words.move(at + before, end, at + length)
            spans[span + _END] += length - before
            spans[span + _EARMARKS] += (1 if length > before else -1) if serial == UNLIMITED else 0
        spans[span + _VERSION] += 1
        return at

    def _run_of(self, occupant: Occupant, host: Host) -> Vector:
        ledger, charge = self._ledger, occupant.charge
        if isinstance(occupant, Earmark):
            it, members = occupant.waiter, occupant.by_host[host.name]
            kind, ends, serial = _NOMINATION if occupant.is_nomination else _HOLD, FOREVER, UNLIMITED
        else:
            it, members = occupant, occupant.members_on(host.name)
            kind, ends, serial = _VICTIM if it.notice("preempted") else _RUNNING, leaves_at(it), it.serial
        cells, at = host.cells_of(members), CHARGES
        run = zeros(CHARGES + len(self.quota_types) + ENTRY * len(cells))
        run[LENGTH], run[KIND], run[QUEUE_ROW], run[LEAVES_AT] = len(run), kind, self.rows[it.queue], ends
        run[PRIORITY], run[PREEMPTIBLE] = it.request.priority, it.request.preemptible
        run[SIZE], run[SERIAL] = size_of(charge, ledger), serial
        run[WAITER], run[BOOKING] = _waiter_word(occupant), booking_word(it)
        for name in self.quota_types:
            run[at], at = min(charge.get(name, 0), _LARGE >> 16), at + 1
        for cell, amount in cells.items():
            run[at], run[at + 1] = cell, ledger.types.columns[host.lots.cell_types[cell]]
            run[at + 2], run[at + 3], at = amount, host.lots.cell_sizes[cell], at + ENTRY
        return run

    def _publish(self) -> None:
        types, most, hosts = self._ledger.types, self.most_occupants + 1, len(self.columns.by_row)
        spans, self._spans, self._published = self._spans, new_table(layout.SPAN, hosts), self._words
        self._spans[: len(spans)] = spans
        bits = [0] * len(types)
        for at, quota_type in enumerate(self.quota_types):
            for column, name in enumerate(types):
                if name == quota_type or types.devices.get(name, "") == types.devices.get(quota_type):
                    bits[column] |= 1 << min(at, 62)
        self.bundle = Contest(
            spans=self._spans,
            words=self._words,
            digests=np.zeros(hosts, layout.DIGEST),
            peers=np.zeros((hosts, layout.MOST_PEERS), layout.PEERS),
            tiers=np.zeros(layout.MOST_PEERS, np.int64),
            counts_devices=np.array([name in types.counters for name in types], np.bool_),
            last_ends=np.zeros((hosts, len(types)), np.int64),
            lenders=np.zeros(len(self.rows), layout.LENDER),
            queues=self._queues,
            quotas=self._quotas,
            quota_types=np.array([types.columns[name] for name in self.quota_types], np.int64),
            quota_bits=np.array(bits, np.int64),
            query=new_table(layout.QUERY, 1),
            spent_types=new_table(np.int64, 64),
            needs=np.zeros(layout.NEEDS, NEED),
            lacks=np.zeros(layout.NEEDS, np.int64),
            candidates=np.zeros(most, layout.CANDIDATE),
            amounts=np.zeros((most, layout.NEEDS), np.int64),
        )
        self._word_view = words_of(self._words)
        self._span_words = words_of(self._spans)
        self.query = words_of(self.bundle.query)
        self.spent_types = words_of(self.bundle.spent_types)


def _waiter_word(occupant: Occupant) -> int:
    if isinstance(occupant, Earmark):
        return occupant.waiter.id
    lent_by = occupant.grant.lent_by
    return NONE if not lent_by else lent_by[0] if len(lent_by) == 1 else int(layout.ANY)


def _cut(amount: int) -> int:
    return max(-_LARGE, min(amount, _LARGE))
