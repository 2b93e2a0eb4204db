"""Posting a pool's decisions to its books."""

from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from allotter import decisions
from allotter.amounts import THOUSANDTHS
from allotter.decisions import Decision
from allotter_services.accounts.book import Book, Fields
from allotter_services.accounts.entries import EVICTED, LOST, STARTED, USED, WAITED, WAITING, Account, Entries
from allotter_services.accounts.head import Head, new_mark
from allotter_services.accounts.shares import Divider, Shares
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally
from allotter_services.core.state.ledger import Ledger

_SPARE_ENDS = 1024
_EVICTIONS = ("preempted", "drained", "provider_lost")
_ENDINGS = (decisions.RELEASED, decisions.REVOKED, decisions.DENIED)
_ABOUT_HOSTS = (decisions.INVENTORY_UPDATED, decisions.HOST_CONFIGURED, decisions.INVENTORY_REMOVED)


class Bookkeeper:
    """Takes up the books where the ledger stands. Show it each later decision once the ledger has it."""

    def __init__(self, ledger: Ledger, head: Head, books: Sequence[Book]) -> None:
        self.head, self.books = head, books
        self._ledger = ledger
        self._divider = Divider(ledger)
        self._running: dict[str, tuple[Allocation, Shares]] = {}
        self._ends: list[tuple[int, int, str]] = []  # a heap of the ends of durations, with ids and names
        self._over: set[str] = set()  # past its duration, and yet to be revoked
        self._time = ledger.time
        self._waiting: dict[str, Account] = {}
        self._changed_hosts: dict[str, None] = {}
        self._factors: dict[str, int] = {}  # from amounts as the ledger holds them
        self._note_types()
        if ledger.sequence:
            self._reopen()

    def note(self, decision: Decision) -> None:
        kind, data, ledger = decision["type"], decision["data"], self._ledger
        if self.head.began is None:
            self.head.began = ledger.time
        self._pass_time()
        if kind == decisions.GRANTED:
            self._stop_waiting(data["name"])
            self._start(ledger.allocations[data["name"]])
        elif kind == decisions.QUEUED:
            self._wait(ledger.waiting[data["name"]])
        elif kind in _ENDINGS:
            self._stop_waiting(data["name"])
            self._end(data["name"], data["reason"]["code"] if "reason" in data else None)
        elif kind in _ABOUT_HOSTS and (kind != decisions.INVENTORY_UPDATED or "report" in data):
            self._divider.forget(data["name"])
            self._changed_hosts[data["name"]] = None
        elif kind == decisions.POOL_CONFIGURED:
            self._note_types()
        if self._changed_hosts and decision["causelast"]:  # by when no work is left on a provider that has gone
            self._follow_hosts()

    def take_changes(self) -> Fields:
        """Brings the head up to the ledger, and returns the fields of the books that have changed."""
        head, ledger = self.head, self._ledger
        head.sequence, head.time, head.cause = ledger.sequence, ledger.time, ledger.offset
        fields = {field: content for book in self.books for field, content in book.take_changes().items()}
        if fields:
            head.edition = new_mark()
        return fields

    def _reopen(self) -> None:
        """Sets every rate from the ledger, so that an ending takes away just what is there."""
        ledger = self._ledger
        if self.head.began is None:
            self.head.began, self.head.whole = ledger.time, False
        for book in self.books:
            book.stop_all(ledger.time)
        for allocation in ledger.allocations.values():
            self._hold(allocation, self._divider.divide(allocation))
            self._watch_end(allocation)
        for waiter in ledger.waiting.values():
            self._wait(waiter)

    def _pass_time(self) -> None:
        """Use stops at the end of a duration. Its decision has the time of the next command, which may be far later."""
        while self._ends and self._ends[0][0] < self._ledger.time:
            end, identifier, name = heappop(self._ends)
            if self._is_live(identifier, name):
                self._time = max(self._time, end)
                self._post_rates(self._running[name][1], -1)
                self._over.add(name)
        self._time = self._ledger.time

    def _watch_end(self, allocation: Allocation) -> None:
        if len(self._ends) > 2 * len(self._running) + _SPARE_ENDS:  # most work is released early
            self._ends = sorted(end for end in self._ends if self._is_live(*end[1:]))
        if allocation.grant.ends_at is not None:
            heappush(self._ends, (allocation.grant.ends_at, allocation.id, allocation.name))

    def _is_live(self, identifier: int, name: str) -> bool:
        return name in self._running and self._running[name][0].id == identifier

    def _wait(self, waiter: Allocation) -> None:
        account = self._waiting[waiter.name] = Account(waiter.queue, waiter.request.user)
        self._post(account, rates={WAITING: 1})

    def _stop_waiting(self, name: str) -> None:
        if account := self._waiting.pop(name, None):
            self._post(account, rates={WAITING: -1})

    def _start(self, allocation: Allocation) -> None:
        shares = self._divider.divide(allocation)
        self._hold(allocation, shares)
        self._watch_end(allocation)
        if not allocation.request.adopted:
            waited = self._ledger.time - allocation.since
            self._post(next(iter(shares)), lumps={STARTED: 1, WAITED: waited} if waited else {STARTED: 1})

    def _end(self, name: str, code: str | None) -> None:
        if name not in self._running:
            return
        allocation, shares = self._running.pop(name)
        if name in self._over:
            self._over.remove(name)
        else:
            self._post_rates(shares, -1)
        if code in _EVICTIONS or (code is None and self._has_made_way(allocation)):
            ran = min(self._time, allocation.grant.ends_at or self._time) - allocation.grant.granted_at
            self._post(next(iter(shares)), lumps={EVICTED: 1})
            for account, tally in shares.items():
                self._post(account, lumps=self._measured(LOST, tally, ran))

    def _has_made_way(self, allocation: Allocation) -> bool:
        """Work that heeds a notice is released before it is revoked. A drain's notice may come days ahead."""
        soon = self._ledger.time + self._ledger.policy.grace
        return any(it.reason.code in _EVICTIONS and it.deadline <= soon for it in allocation.notices)

    def _follow_hosts(self) -> None:
        """Use counts under the labels that a provider has at the time."""
        hosts = [host for name in self._changed_hosts if (host := self._ledger.hosts.get(name))]
        self._changed_hosts.clear()
        for name in dict.fromkeys(name for host in hosts for name in host.allocations if name not in self._over):
            allocation, before = self._running[name]
            if (shares := self._divider.divide(allocation)) != before:
                self._post_rates(before, -1)
                self._hold(allocation, shares)

    def _hold(self, allocation: Allocation, shares: Shares) -> None:
        self._running[allocation.name] = allocation, shares
        self._post_rates(shares, +1)

    def _post_rates(self, shares: Shares, sign: int) -> None:
        for account, tally in shares.items():
            self._post(account, rates=self._measured(USED, tally, sign))

    def _measured(self, prefix: str, tally: Tally, times: int) -> dict[str, int]:
        return {prefix + kind: amount * self._factors[kind] * times for kind, amount in tally.items()}

    def _post(self, account: Account, *, rates: Mapping[str, int] = {}, lumps: Mapping[str, int] = {}) -> None:
        measures = [*rates, *lumps]
        times = [self._time] * len(measures)
        entries = Entries(times, [], [*rates.values(), *[0] * len(lumps)], [*[0] * len(rates), *lumps.values()])
        for book in self.books:
            book.post(account, measures, entries)

    def _note_types(self) -> None:
        """The books hold every type alike, so that one may be declared again with another unit."""
        for name, kind in self._ledger.types.items():
            self.head.units[name] = kind.unit
            self._factors[name] = THOUSANDTHS if kind.unit else 1
