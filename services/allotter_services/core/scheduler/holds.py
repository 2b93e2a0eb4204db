"""Holds: the first request of a queue, once overdue, keeps what it needs as that comes free."""

from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, hosts_of
from allotter_services.core.model.events import Earmarked
from allotter_services.core.placement.clearing import WAIT, Query
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.occupants import FOREVER
from allotter_services.core.placement.placer import EVERYWHERE, FEW_HOSTS
from allotter_services.core.placement.shapes import Gang, gang_of
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.allowances import Allowances
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.catalogue import FITS, Catalogue
from allotter_services.core.scheduler.indexes import Indexes
from allotter_services.core.scheduler.limits import NOT_PREEMPTIBLE, limits_of
from allotter_services.core.scheduler.rights import Rights
from allotter_services.core.scheduler.standings import Hold, Standings
from allotter_services.core.scheduler.trial import Trial
from allotter_services.core.scheduler.victims import VictimSearch
from allotter_services.core.state.recorder import Recorder

_KINDS_PASSED_OVER: Final = 64  # of request that could never run, before a queue goes without a hold


class Holds:
    """Places and moves them. `lending` says what each lends."""

    def __init__(
        self,
        recorder: Recorder,
        matcher: Matcher,
        catalogue: Catalogue,
        standings: Standings,
        backlog: Backlog,
        indexes: Indexes,
        allowances: Allowances,
    ) -> None:
        self._recorder, self._ledger, self._matcher = recorder, recorder.ledger, matcher
        self._catalogue, self._standings, self._backlog, self._indexes = catalogue, standings, backlog, indexes
        self._allowances = allowances

    def first_in_line(self, queue: str) -> Allocation | None:
        """The first overdue request that could ever run, and is not already evicting for itself."""
        hopeless: set[bytes] = set()
        for waiter in self._backlog.overdue_in_order(queue):
            earmark = self._ledger.earmarks.get(waiter.name)
            has_room_kept = waiter.request.booking is not None or (earmark is not None and earmark.is_nomination)
            if has_room_kept or waiter.request.key in hopeless:
                continue
            if self._alternatives(waiter):
                return waiter
            hopeless.add(waiter.request.key)
            if len(hopeless) == _KINDS_PASSED_OVER:
                break
        return None

    def give(self, waiter: Allocation) -> bool:
        """Give a request its queue's hold, where that can be met soonest."""
        if (best := self.best_for(waiter)) is not None:
            self._record(waiter, best.members, best.alternative, self._standings.of[waiter.queue].hold)
        return best is not None

    def best_for(self, waiter: Allocation) -> Earmark | None:
        """The hold that it would have, in place of its queue's present one."""
        former = self._standings.of[waiter.queue].hold
        for alternative in self._alternatives(waiter):
            gang = self._catalogue.gangs(waiter)[alternative]
            members = self._soonest(waiter, gang, EVERYWHERE, former.earmark if former else None, ())
            if members is not None and lifecycle.is_writable(self._ledger.policy, members):
                return Earmark(waiter, members, alternative, self._ledger.charger.charge(members), ())
        return None

    def mend(self, lost: Earmark, hosts: dict[str, None]) -> bool:
        """For a gang's hold that has yielded on these hosts: keep the rest, and replace only those members."""
        kept = tuple([member for member in lost.members if hosts.keys().isdisjoint(hosts_of((member,)))])
        is_mendable = kept and not lost.waiter.request.has_components
        members = self._replace(lost, kept, EVERYWHERE, None) if is_mendable else None
        if members is None or not lifecycle.is_writable(self._ledger.policy, members):
            return False
        self._record(lost.waiter, members, lost.alternative, None)
        return True

    def may_move(self, hold: Hold, among: Array) -> bool:
        """A quick test of whether one of these hosts might be ready sooner than the last of the hold's own."""
        free_at, size = max(hold.waits.values())
        if not (free_at and len(among)):
            return bool(free_at)  # among all hosts, the test would cost as much as the search
        if hold.waiter.request.has_components:  # it moves only as a whole, which is dear in a large pool
            return len(self._ledger.hosts) <= FEW_HOSTS
        query, largest = Query(hold.waiter, WAIT, self._ledger.time), size if free_at == FOREVER else 0
        gang = gang_of(self._catalogue.gangs(hold.waiter)[hold.earmark.alternative].shape, 1)
        clearing = self._indexes.clearing()
        return clearing.enter(self._matcher.planned(), query, gang, gang.components[0], among, free_at, largest)

    def move(self, hold: Hold, among: Array) -> bool:
        """Move the members that would be ready last, if one of these hosts or their own has a better place."""
        earmark, ledger = hold.earmark, self._ledger
        worst, last = max([(wait, name) for name, wait in hold.waits.items()])
        kept = tuple([member for member in earmark.members if last not in hosts_of((member,))])
        if len(among) and ledger.hosts[last].shared_with is None:
            among = np.array(sorted({*among.tolist(), self._matcher.columns.entries[last].row}), np.int64)
        if hold.waiter.request.has_components:
            kept = ()
            members = self._soonest(hold.waiter, self._catalogue.gangs(hold.waiter)[0], EVERYWHERE, earmark, ())
        else:
            members = self._replace(earmark, kept, among, earmark)
        if members is None or not lifecycle.is_writable(ledger.policy, members):
            return False
        wait = self._matcher.timeline.wait_for(members[len(kept) :], hold.waiter)
        is_sooner = wait[0] < worst[0] or (wait[0] == FOREVER and wait < worst)
        # Room that is free now goes by turn, and not to whoever has a hold.
        if not is_sooner or (not kept and not wait[0] and hold.met_at == worst[0]):
            return False
        self._record(hold.waiter, members, earmark.alternative, hold)
        return True

    def _replace(self, earmark: Earmark, kept: Members, among: Array, lifted: Earmark | None) -> Members | None:
        waiter, colocate = earmark.waiter, earmark.waiter.request.colocate
        if colocate and (kept or len(among)):
            value = self._ledger.hosts[earmark.members[0].host].label(colocate) or ""
            domain = self._matcher.present().columns.domains(colocate)[value]
            among, colocate = np.intersect1d(among, domain) if len(among) else domain, None
            if not len(among):
                return None
        shape = self._catalogue.gangs(waiter)[earmark.alternative].shape
        found = self._soonest(waiter, gang_of(shape, len(earmark.members) - len(kept), colocate), among, lifted, kept)
        return None if found is None else kept + found

    def _soonest(
        self, waiter: Allocation, gang: Gang, among: Array, lifted: Earmark | None, kept: Members
    ) -> Members | None:
        """It has to end before the calendar takes the room, counting from when that comes free."""
        delay = 0
        for _ in range(2):
            members = self._search(waiter, gang, among, lifted, kept, delay)
            if members is None or not (self._ledger.bookings or self._ledger.windows):
                return members
            delay = self._matcher.timeline.delay_of(kept + members, waiter)
            if not self._matcher.breaks_promise(waiter, kept + members, delay):
                return members
        return None

    def _search(
        self, waiter: Allocation, gang: Gang, among: Array, lifted: Earmark | None, kept: Members, delay: int
    ) -> Members | None:
        clearing, rights = self._indexes.clearing(), Rights(self._standings, Query(waiter, WAIT, self._ledger.time))
        rights.fence = fence = self._matcher.timeline.fence(waiter, delay)
        hosts = among if fence is None else fence.narrow(clearing.tables.columns, gang, among)
        if hosts is None:
            return None
        trial = Trial(self._ledger, self._matcher.planned(), rights, gang, [], lifted, kept)
        found = VictimSearch(trial, clearing).run(hosts)
        trial.close()
        return None if found is None else found.members

    def _alternatives(self, waiter: Allocation) -> list[int]:
        """Those that fit an empty pool, within limits that could ever allow them, and within their budgets."""
        rights, found = Rights(self._standings, Query(waiter, WAIT, 0)), []
        limits = limits_of(self._ledger, rights, heeds_holds=False) + self._allowances.budgets(rights)
        for at, gang in enumerate(self._catalogue.gangs(waiter)):
            is_allowed = self._catalogue.best_case(waiter, gang) is FITS
            for limit in limits:
                most = limit.left if limit.code == NOT_PREEMPTIBLE else limit.most
                is_allowed = is_allowed and gang.least_charge.get(limit.resource, 0) <= max(0, most)
            found += [at] if is_allowed else []
        return found

    def _record(self, waiter: Allocation, members: Members, alternative: int, former: Hold | None) -> None:
        if former is not None:
            lifecycle.drop_earmark(self._recorder, former.earmark)
        self._recorder.emit(Earmarked(waiter, members, alternative, ()))
