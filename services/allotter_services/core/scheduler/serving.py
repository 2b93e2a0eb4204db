"""Serves the backlog until nothing that has changed could let another request start."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.deferral import Place
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.placement.waitlist import AGAIN, DONE_WITH_QUEUE, FAILED, PASSED, Waitlist
from allotter_services.core.scheduler.agenda import START, Agenda
from allotter_services.core.scheduler.backlog import Backlog, place_key
from allotter_services.core.scheduler.indexes import Indexes
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.scheduler.turns import CUT_SHORT, REFUSED, TOO_SOON, Turns
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.ledger import Ledger

_NO_PLACES: Final[dict[str, Place]] = {}


class Passes:
    """In a pass, each request that was woken and may start takes one turn, in the order of service."""

    def __init__(
        self,
        ledger: Ledger,
        matcher: Matcher,
        agenda: Agenda,
        standings: Standings,
        backlog: Backlog,
        wakeups: Wakeups,
        indexes: Indexes,
        turns: Turns,
    ) -> None:
        self._ledger, self._matcher, self._agenda, self._standings = ledger, matcher, agenda, standings
        self._backlog, self._wakeups, self._indexes, self._turns = backlog, wakeups, indexes, turns
        self._number = 0

    def is_due(self) -> bool:
        wakeups, standings = self._wakeups, self._standings
        is_woken = wakeups.hosts or wakeups.everything or wakeups.queues or standings.eased
        return bool(is_woken) or self._has_lender_grown()

    def run(self, resumed: dict[str, Place] = _NO_PLACES) -> None:
        ledger, wakeups, standings = self._ledger, self._wakeups, self._standings
        waitlist = self._waitlist_by_recent_use() if ledger.has_fair_order else self._indexes.waitlist()
        tables = waitlist.tables
        self._number = number = self._number + 1
        for path, place in (resumed | dict.fromkeys(wakeups.queues, START) if wakeups.queues else resumed).items():
            if path in tables.rows:
                tables.wake(path, number, -place[0], place[1])
        for standing in standings.eased:
            tables.relieve(standing.queue.path, number, standing.eased)
        # What a shared provider gets back may be used on any host.
        shared = tables.columns.shared
        everywhere = wakeups.everything or (bool(shared) and not shared.keys().isdisjoint(wakeups.hosts))
        who = everywhere, self._has_lender_grown(), standings.fixed_eased
        waitlist.begin(number, ledger.time, self._backlog.patient_since, ledger.policy.preempt, who)
        changed = tables.columns.rows_of(wakeups.hosts)
        wakeups.hosts, wakeups.queues, wakeups.everything = {}, {}, False
        standings.forget_wakeups()
        last, tried = AGAIN, set[str]()
        while ledger.waiting and (waiter := waitlist.next(self._matcher.present(), changed, last)) is not None:
            if waiter.name in tried:
                last = PASSED
            elif self._agenda.left <= 0:
                self._agenda.defer_queue(waiter.queue, place_key(waiter))
                last = DONE_WITH_QUEUE
            else:
                tried.add(waiter.name)
                last = self._take_turn(waiter, EVERYWHERE if waitlist.is_everywhere else changed)
                if ledger.has_fair_order:
                    user = waiter.request.user
                    waitlist.rank(waiter.queue, user, self._backlog.rank(waiter.queue, user))

    def _waitlist_by_recent_use(self) -> Waitlist:
        """Recent use moves with time, so queues and users are ranked again."""
        ledger = self._ledger
        for standing in self._standings.of.values() if ledger.policy.order == "fair" else ():
            if standing.queue.waiting:
                self._standings.touch(standing)
        waitlist = self._indexes.waitlist()
        for path, levels in self._backlog.levels.items():
            for _, user in levels if ledger.queue(path).is_fair else ():
                waitlist.rank(path, user, self._backlog.rank(path, user))
        return waitlist

    def _take_turn(self, waiter: Allocation, among: Array) -> int:
        agenda, ledger = self._agenda, self._ledger
        ending = self._turns.take(waiter, among, agenda.turn_steps)
        if not len(among):
            agenda.spend_on_all_hosts()
        if ending == TOO_SOON or (ending == CUT_SHORT and not len(among)):
            agenda.defer_turn(waiter)
        self._indexes.refresh()  # even a failed search has written in the tables
        if ending != REFUSED:
            return PASSED
        # One that is about to give up may not evict, so it says nothing of those like it.
        max_wait = waiter.request.max_wait
        gives_up_soon = max_wait is not None and waiter.since + max_wait < ledger.time + ledger.policy.grace
        return PASSED if gives_up_soon else FAILED

    def _has_lender_grown(self) -> bool:
        """Whether a queue has gone further past its guarantee, or would with its holds: more can be reclaimed."""
        if not (self._ledger.has_guarantees and self._ledger.policy.preempt):
            return False
        for standing in self._standings.grown:
            for name, guarantee in standing.queue.guarantee.items():
                if standing.holds or standing.use(name) > guarantee:
                    return True
        return False
