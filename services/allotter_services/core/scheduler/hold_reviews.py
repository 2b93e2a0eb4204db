"""Says when each queue's hold is placed, handed on or moved."""

from typing import Final

from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import END, Agenda
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.catalogue import Catalogue, may_fit
from allotter_services.core.scheduler.holds import Holds
from allotter_services.core.scheduler.lending import Lending
from allotter_services.core.scheduler.standings import Hold, Standings
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.recorder import Recorder

_FEW: Final = 256  # pairs of a hold and a host
_FAILURES_TO_GIVE_UP: Final = 16


class HoldReviews:
    def __init__(
        self,
        recorder: Recorder,
        matcher: Matcher,
        catalogue: Catalogue,
        agenda: Agenda,
        standings: Standings,
        backlog: Backlog,
        lending: Lending,
        holds: Holds,
    ) -> None:
        self._recorder, self._ledger, self._matcher, self._agenda = recorder, recorder.ledger, matcher, agenda
        self._standings, self._backlog, self._lending, self._holds = standings, backlog, lending, holds
        self._catalogue = catalogue

    def choose(self, queues: dict[str, None]) -> None:
        for path in self._in_turn(list(queues)) if queues else []:
            if self._agenda.left > 0:
                self._choose(path)
            else:
                self._agenda.defer_queue(path, END)

    def offer(self) -> None:
        """To the queues with no hold, now that there may be a place for one."""
        levels, holds, failures = self._backlog.levels, self._standings.holds, 0
        for path in self._in_turn([path for path in levels if path not in holds]) if len(holds) < len(levels) else []:
            if failures == _FAILURES_TO_GIVE_UP or self._agenda.left <= 0:
                return
            failures += not self._choose(path)

    def follow_freed_hosts(self, freed: dict[str, None]) -> None:
        """In a large pool a hold looks only at its own hosts and those with room for it, until the next review."""
        ledger, holds, columns = self._ledger, self._standings.holds, self._matcher.present().columns
        names = sorted([name for name in freed if name in columns.entries])
        if len(holds) * len(ledger.hosts) <= _FEW:
            for path in sorted(holds) if names else []:
                self._move(holds[path], columns.rows_of(names))
            return
        for name in names:
            host = ledger.hosts[name]
            paths = {it.waiter.queue for it in host.earmarks if not it.is_nomination}
            if len(holds) * len(names) <= _FEW:
                idle = host.idle()
                paths.update([path for path, hold in holds.items() if self._may_fit(hold, idle)])
            for path in sorted([path for path in paths if not self._has_all_it_can(holds[path], host)]):
                self._move(holds[path], columns.rows_of([name]))

    def review_all(self, number: int) -> None:
        """For the changes that are too many to follow. If steps run out, each review has begun at another queue."""
        paths = sorted(self._backlog.levels)
        start = number * 997 % len(paths) if paths else 0
        for path in paths[start:] + paths[:start]:
            if self._agenda.left < self._agenda.budget // 2:
                return
            before = self._standings.holds.get(path)
            self._choose(path)
            if before is not None and self._standings.holds.get(path) is before:
                self._agenda.spend_on_all_hosts()
                self._move(before, EVERYWHERE)

    def _may_fit(self, hold: Hold, idle: Tally) -> bool:
        hold.least_charges = hold.least_charges or self._catalogue.least_charges(hold.earmark)
        return may_fit(hold.least_charges, idle)

    def _has_all_it_can(self, hold: Hold, host: Host) -> bool:
        """Whether a hold already has the whole of this host in some type, and so can gain nothing there."""
        members = hold.earmark.by_host.get(host.name)
        if members is None or hold.waiter.request.has_components or host.shared_with is not None:
            return False
        held, sizes, left = host.cells_of(members), host.lots.cell_sizes, dict[str, int]()
        for cell, name in enumerate(host.lots.cell_types):
            left[name] = left.get(name, 0) + sizes[cell] - held.get(cell, 0)
        return any(not left[host.lots.cell_types[cell]] for cell in held)

    def _in_turn(self, paths: list[str]) -> list[str]:
        """Of the queues that have an overdue request, that with the lowest share first."""
        standings, order = self._standings, []
        for path in paths:
            if (first := self._backlog.first_overdue(path)) is not None or path in standings.holds:
                shares = [standings.order(standing) for standing in standings.of[path].lineage]
                order.append((shares, 0 if first is None else first.id, path))
        return [path for _, _, path in sorted(order)]

    def _choose(self, path: str) -> bool:
        """False if its first request finds no place."""
        agenda, hold = self._agenda, self._standings.holds.get(path)
        if hold is not None and self._matcher.breaks_promise(hold.waiter, hold.earmark.members):
            lifecycle.drop_earmark(self._recorder, hold.earmark)  # it could no longer end in time there
            hold = None
        first, is_placed = self._holds.first_in_line(path), True
        if first is None and hold is not None:
            lifecycle.drop_earmark(self._recorder, hold.earmark)
        elif first is not None and (hold is None or hold.waiter is not first):
            agenda.begin_turn(first, agenda.turn_steps)
            is_placed = self._holds.give(first)
            agenda.spend_on_all_hosts()
            agenda.spend_on(first.request.count)
            agenda.end_turn()
        return is_placed

    def _move(self, hold: Hold, among: Array) -> None:
        if self._lending.stale:
            self._lending.refresh()
        if self._agenda.left > 0 and self._holds.may_move(hold, among):
            self._agenda.begin_turn(hold.waiter, self._agenda.turn_steps)
            self._holds.move(hold, among)
            self._agenda.end_turn()
