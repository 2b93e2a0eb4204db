"""The occupants of each host and the standing of each queue, laid out for the kernels."""

from array import array
from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.arena import grown
from allotter_services.core.placement.columns import Columns, Entry
from allotter_services.core.placement.kernels import occupants as layout
from allotter_services.core.placement.kernels.layout import NEED, NONE, UNLIMITED
from allotter_services.core.placement.kernels.occupants import Contest, Kind
from allotter_services.core.placement.words import word_of
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

Occupant = Allocation | Earmark

FOREVER: Final[int] = layout.FOREVER
_RUNNING: Final[int] = Kind.RUNNING.value
_VICTIM: Final[int] = Kind.VICTIM.value
_HOLD: Final[int] = Kind.HOLD.value
_NOMINATION: Final[int] = Kind.NOMINATION.value
_QUEUE_WORDS: Final[int] = layout.QUEUE.itemsize // 8
_QUOTA_WORDS: Final[int] = layout.QUOTA.itemsize // 8
_SHARE, _FIRST_FAMILY, _WOKEN, _RELIEVED, _FROM, _ORDER = 2, 8, 9, 10, 11, 13  # words of a queue's row
_TAKEN, _HEADROOM, _FREED = 1, 2, 3  # and of a quota's
_LARGE: Final = 2**61  # amounts are cut to this, so that sums of a few cannot overflow


def leaves_at(allocation: Allocation) -> int:
    """When it ends at the latest."""
    ends_at = allocation.grant.ends_at or FOREVER
    return min(ends_at, allocation.notices[0].deadline) if allocation.notices else ends_at


def booking_word(allocation: Allocation) -> int:
    return 0 if allocation.request.booking is None else word_of(allocation.request.booking)


def size_of(charge: Tally, ledger: Ledger) -> int:
    """How much work an allocation stands for: its devices, and then the first other type declared."""
    types, devices, other, first = ledger.types, 0, 0, UNLIMITED
    for name, amount in charge.items():
        if name in types.counters:
            devices += amount
        elif name not in types.devices and types.columns[name] < first:
            first, other = types.columns[name], amount if types[name].unit is None else amount // types[name].scale
    return min(devices, 2**25) * 2**30 + min(other, 2**29)


class ContestTables:
    """Valid for one set of columns, one tree of queues and one list of quota types."""

    def __init__(self, ledger: Ledger, columns: Columns, quota_types: list[str]) -> None:
        self._ledger, self.columns, self.quota_types = ledger, columns, quota_types
        self.rows = {path: row for row, path in enumerate(ledger.queues)}
        self.stale: dict[str, None] = dict.fromkeys(ledger.hosts)
        self._runs: dict[str, dict[Occupant, array[int]]] = {}  # by host, each occupant's words
        self._space: dict[int, tuple[int, int]] = {}  # by row: where its words start, and how many would fit
        self._words, self._size, self.most_occupants = np.zeros(1024, np.int64), 0, 8
        self._spans, self._version = np.zeros(0, layout.SPAN), 0
        self._queues = np.zeros(len(self.rows), layout.QUEUE)
        self._queues["parent"] = [self.rows[it.parent.path] if it.parent else NONE for it in ledger.queues.values()]
        self._queues["depth"] = [len(it.lineage) - 1 for it in ledger.queues.values()]
        self._queues["first_family"] = NONE
        self._quotas = np.zeros((len(self.rows), len(quota_types)), layout.QUOTA)
        self._queue_words = self._queues.view(np.int64).data
        self._quota_words = self._quotas.reshape(-1).view(np.int64).data
        self._publish()

    def sync(self) -> None:
        """Write the stale hosts."""
        size = len(self.columns.by_row), len(self._words), self.most_occupants
        if len(self._spans) != size[0]:
            self._publish()
        for name in self.stale:
            if entry := self.columns.entries.get(name):
                self._write(entry)
            else:
                self._runs.pop(name, None)
        self.stale.clear()
        if size[1] != len(self._words) or size[2] != self.most_occupants:
            self._publish()

    def forget(self, occupant: Occupant | None, host: str) -> None:
        """Its words, or with None all on the host, are to be worked out again."""
        self.stale[host] = None
        if occupant is None:
            self._runs.pop(host, None)
        elif host in self._runs:
            self._runs[host].pop(occupant, None)

    def occupants(self, host: str) -> list[Occupant]:
        """In the order of their positions."""
        return list(self._runs[host])

    def suppose_gone(self, occupant: Occupant, host: str) -> None:
        """Until the host is next written."""
        at = self._space[self.columns.entries[host].row][0]
        for other, run in self._runs[host].items():
            if other is occupant:
                self._word_view[at + layout.KIND] = 0
                return
            at += len(run)

    def suppose_evicted(self, queue: Queue, charge: Tally, sign: int) -> None:
        for above in queue.lineage:
            at = self.rows[above.path] * len(self.quota_types) * _QUOTA_WORDS + _TAKEN
            for name in self.quota_types:
                self._quota_words[at] += sign * min(charge.get(name, 0), _LARGE >> 16)
                at += _QUOTA_WORDS

    def put_queue(self, queue: Queue, share: int, order: int, lowest: int, use: Tally) -> None:
        row = self.rows[queue.path]
        self._queue_words[row * _QUEUE_WORDS + _SHARE] = share
        self._queue_words[row * _QUEUE_WORDS + _ORDER] = order
        self._queue_words[row * _QUEUE_WORDS + _SHARE + 1] = lowest
        at, words = row * len(self.quota_types) * _QUOTA_WORDS, self._quota_words
        for name in self.quota_types:
            guarantee, limit = queue.guarantee.get(name), queue.limit.get(name)
            words[at] = layout.NO_GUARANTEE if guarantee is None else _cut(guarantee - use.get(name, 0))
            words[at + _HEADROOM] = (
                UNLIMITED if limit is None else _cut(limit - max(use[name], queue.used.get(name, 0)))
            )
            at += _QUOTA_WORDS

    def put_earmarks(self, queue: Queue, lend_until: int, lends_all: bool, holds: bool, nominations: bool) -> None:
        at, words = self.rows[queue.path] * _QUEUE_WORDS + _SHARE + 2, self._queue_words
        words[at], words[at + 1], words[at + 2], words[at + 3] = lend_until, lends_all, holds, nominations

    def put_first_family(self, path: str, family: int) -> int:
        """Returns the one that was first."""
        at = self.rows[path] * _QUEUE_WORDS + _FIRST_FAMILY
        before, self._queue_words[at] = self._queue_words[at], family
        return before

    def forget_families(self) -> None:
        self._queues["first_family"] = NONE

    def wake(self, path: str, number: int, priority: int, identifier: int) -> None:
        """In this pass, the leaf's requests from this place on look everywhere, and those before it nowhere."""
        at, words = self.rows[path] * _QUEUE_WORDS, self._queue_words
        words[at + _WOKEN], words[at + _FROM], words[at + _FROM + 1] = number, priority, identifier

    def relieve(self, path: str, number: int, eased: Tally) -> None:
        """In this pass, the queue has just come to use less."""
        row = self.rows[path]
        self._queue_words[row * _QUEUE_WORDS + _RELIEVED] = number
        for kind, name in enumerate(self.quota_types, row * len(self.quota_types)):
            self._quota_words[kind * _QUOTA_WORDS + _FREED] = _cut(eased.get(name, 0))

    def _write(self, entry: Entry) -> None:
        host, words = entry.host, array("q")
        known, runs = self._runs.get(host.name, {}), dict[Occupant, "array[int]"]()
        for allocation in host.allocations.values():
            runs[allocation] = known.get(allocation) or self._run_of(allocation, entry)
        for earmark in host.earmarks:
            runs[earmark] = known.get(earmark) or self._run_of(earmark, entry)
        for run in runs.values():
            words += run
        at, space = self._space.get(entry.row, (0, 0))
        if len(words) > space:
            at, space = self._space[entry.row] = self._size, len(words) * 3 // 2
            self._size += space
            if self._size > len(self._words):
                self._words = grown(self._words, self._size)
                self._word_view = self._words.data.cast("B").cast("q")
        self._word_view[at : at + len(words)] = words
        self._version += 1
        span, spans = 4 * entry.row, self._span_words
        spans[span], spans[span + 1], spans[span + 2] = at, at + len(words), self._version
        spans[span + 3] = len(host.earmarks)
        self._runs[host.name] = runs
        if len(runs) > self.most_occupants:
            self.most_occupants = 2 * len(runs)

    def _run_of(self, occupant: Occupant, entry: Entry) -> "array[int]":
        ledger, host = self._ledger, entry.host
        if isinstance(occupant, Earmark):
            it, members, charge = occupant.waiter, occupant.by_host[host.name], occupant.charge
            kind, ends, serial, waiter = _NOMINATION if occupant.is_nomination else _HOLD, FOREVER, UNLIMITED, it.id
        else:
            it, members, charge = occupant, occupant.members_on(host.name), occupant.charge
            kind, ends, serial = (
                _VICTIM if it.notices and it.notice("preempted") else _RUNNING,
                leaves_at(it),
                it.serial,
            )
            lent_by = it.grant.lent_by
            waiter = NONE if not lent_by else lent_by[0] if len(lent_by) == 1 else layout.ANY
        request = it.request
        words = [0, kind, self.rows[it.queue], request.priority, int(request.preemptible), ends]
        words += [size_of(charge, ledger), serial, waiter, booking_word(it)]
        for name in self.quota_types:
            words.append(min(charge.get(name, 0), _LARGE >> 16))
        for cell, amount in host.cells_of(members).items():
            words += [cell, ledger.types.columns[host.lots.cell_types[cell]], amount, host.lots.cell_sizes[cell]]
        words[0] = len(words)
        return array("q", words)

    def _publish(self) -> None:
        types, most = self._ledger.types, self.most_occupants + 1
        spans, self._spans = self._spans, np.zeros(len(self.columns.by_row), layout.SPAN)
        self._spans[: len(spans)] = spans
        bits = [0] * len(types)
        for at, quota_type in enumerate(self.quota_types):
            for column, name in enumerate(types):
                if name == quota_type or types.devices.get(name, "") == types.devices.get(quota_type):
                    bits[column] |= 1 << min(at, 62)
        self.bundle = Contest(
            spans=self._spans,
            words=self._words,
            queues=self._queues,
            quotas=self._quotas,
            quota_types=np.array([types.columns[name] for name in self.quota_types], np.int64),
            quota_bits=np.array(bits, np.int64),
            query=np.zeros(1, layout.QUERY),
            spent_types=np.zeros(64, np.int64),
            needs=np.zeros(layout.NEEDS, NEED),
            lacks=np.zeros(layout.NEEDS, np.int64),
            candidates=np.zeros(most, layout.CANDIDATE),
            amounts=np.zeros((most, layout.NEEDS), np.int64),
        )
        self._word_view = self._words.data.cast("B").cast("q")
        self._span_words = self._spans.view(np.int64).data
        self.query = self.bundle.query.view(np.int64).data
        self.spent_types = self.bundle.spent_types.data


def _cut(amount: int) -> int:
    return max(-_LARGE, min(amount, _LARGE))
