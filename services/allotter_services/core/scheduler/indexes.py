"""The kernels' picture of the contest: occupants, standings and the waitlist. It is built when first needed."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.clearing import Clearing
from allotter_services.core.placement.contest import ContestTables
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.slots import Outline
from allotter_services.core.placement.waitlist import Waitlist
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.lending import Lending
from allotter_services.core.scheduler.standings import Standing, Standings
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger

_LONG_BACKLOG: Final = 256


class Indexes(Follower):
    def __init__(
        self, ledger: Ledger, matcher: Matcher, catalogue: Catalogue, standings: Standings, lending: Lending
    ) -> None:
        self._ledger, self._matcher, self._catalogue, self._standings = ledger, matcher, catalogue, standings
        self._lending = lending
        self._clearing: Clearing | None = None
        self._waitlist: Waitlist | None = None
        self._basis: list[object] = []
        # Those seen so far. It only matters whether there are two.
        self._priorities = {it.request.priority for it in (*ledger.allocations.values(), *ledger.waiting.values())}

    def follow(self, changes: Changes) -> None:
        if len(self._priorities) < 2 and (arrival := changes.queued or changes.started) is not None:
            self._priorities.add(arrival.request.priority)
        if self._clearing is None:
            return
        tables = self._clearing.tables
        if changes.configuration_before is not None and self._basis != self._read_basis():
            self._clearing = self._waitlist = None
            return
        self._follow_occupants(tables, changes)
        if changes.inventory and len(tables.stale) > 2 * len(self._ledger.hosts) + 1024:
            self._clearing = self._waitlist = None  # the names of hosts that are gone would pile up
        if self._waitlist is not None:
            self._follow_waiters(self._waitlist, changes)

    def clearing(self) -> Clearing:
        """With its tables up to date."""
        return self._refreshed(with_occupants=True)

    def refresh(self) -> ContestTables:
        """Bring up to date those tables that the waitlist will read."""
        return self._refreshed(self._is_contested()).tables

    def _refreshed(self, with_occupants: bool) -> Clearing:
        ledger, columns = self._ledger, self._matcher.present().columns
        if self._clearing is None or self._clearing.tables.columns is not columns:
            self._clearing, self._waitlist = Clearing(ContestTables(ledger, columns, ledger.quota_types)), None
            self._basis = self._read_basis()
            self._standings.touch_all()
        tables = self._clearing.tables
        tables.sync(with_occupants)
        if self._lending.stale:
            self._lending.refresh()
        for standing in self._standings.take_stale():
            self._write(tables, standing)
        return self._clearing

    def waitlist(self) -> Waitlist:
        """Not to be called during a pass, as it may be built anew."""
        tables = self.refresh()
        if self._waitlist is None or self._waitlist.is_mostly_empty:
            self._waitlist = waitlist = Waitlist(tables)
            outlines: dict[bytes, Outline] = {}
            for waiter in self._ledger.waiting.values():
                for demand in waiter.request.demands:
                    if demand.key not in outlines:
                        outlines[demand.key] = Outline(demand, self._ledger.types)
                self._add(waitlist, waiter, [outlines[demand.key] for demand in waiter.request.demands])
            for earmark in self._ledger.earmarks.values():
                waitlist.note_earmark(earmark.waiter, True, earmark.is_nomination)
        return self._waitlist

    def keep_up(self) -> None:
        """Index a long backlog as it grows, or the first command that serves it would have to index it all."""
        if self._waitlist is None and len(self._ledger.waiting) > _LONG_BACKLOG:
            self.waitlist()

    def _is_contested(self) -> bool:
        """Whether a waiting request might have a right to anything but free room."""
        return self._ledger.has_guarantees or bool(self._ledger.earmarks) or len(self._priorities) > 1

    def _follow_occupants(self, tables: ContestTables, changes: Changes) -> None:
        """While no one could be moved, a host is left to be written whole if it is ever needed."""
        for name in changes.inventory:
            tables.stale[name] = None
        if changes.noticed is None and not (self._ledger.waiting and self._is_contested()):
            for name in changes.hosts:
                tables.stale[name] = None
            return
        if changes.unearmarked is not None:
            tables.remove(changes.unearmarked)
        if changes.ended is not None:
            tables.remove(changes.ended)
        if (occupant := changes.started or changes.noticed or changes.earmarked) is not None:
            tables.put(occupant)

    def _follow_waiters(self, waitlist: Waitlist, changes: Changes) -> None:
        if changes.queued is not None:
            gangs = self._catalogue.gangs(changes.queued)
            self._add(waitlist, changes.queued, [it.shape.outline for gang in gangs for it in gang.components])
        if changes.dequeued is not None:
            waitlist.remove(changes.dequeued)
        elif changes.unearmarked is not None:
            waitlist.note_earmark(changes.unearmarked.waiter, False, False)
        if changes.earmarked is not None:
            waitlist.note_earmark(changes.earmarked.waiter, True, changes.earmarked.is_nomination)

    def _add(self, waitlist: Waitlist, waiter: Allocation, outlines: list[Outline]) -> None:
        """Those that name a booking are served apart: see `booked_work`."""
        constraints, leaf = self._catalogue.constraints(waiter), self._ledger.queue(waiter.queue)
        for at, outline in enumerate(outlines if waiter.request.booking is None else []):
            waitlist.add(waiter, leaf, at, outline, constraints)

    def _write(self, tables: ContestTables, standing: Standing) -> None:
        queue, hold = standing.queue, standing.hold
        share, order = self._standings.share(standing), self._standings.order(standing)
        lend_until, lends_all = (0, 0) if hold is None else (hold.lend_until, int(hold.lends_all))
        words = [share, order, standing.lowest, lend_until, lends_all, len(standing.holds), standing.nominations]
        tables.put_standing(queue, words, [standing.use(name) for name in tables.quota_types])

    def _read_basis(self) -> list[object]:
        queues = [
            (path, queue.has_user_limit, queue.is_fair, queue.budget is None)
            for path, queue in self._ledger.queues.items()
        ]
        return [self._catalogue.revision, self._ledger.quota_types, queues]
