"""The starts that can be read from running work. Any others take a forecast: see `codec.forecast`."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.occupants import FOREVER, leaves_at
from allotter_services.core.placement.timeline import Timeline
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.holds import Holds
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.state.ledger import Ledger


class Estimates:
    def __init__(
        self, ledger: Ledger, timeline: Timeline, agenda: Agenda, standings: Standings, backlog: Backlog, holds: Holds
    ) -> None:
        self._ledger, self._timeline, self._agenda = ledger, timeline, agenda
        self._standings, self._backlog, self._holds = standings, backlog, holds

    def soonest_start(self, asking: Allocation) -> int | None:
        """When its room comes free, for a request that no other could go before."""
        ledger, earmark = self._ledger, self._ledger.earmarks.get(asking.name)
        if earmark is not None and earmark.is_nomination:
            start = max([leaves_at(it) for it in earmark.victims.values()], default=FOREVER)
        elif self._is_next(asking):
            self._agenda.begin_turn(None, self._agenda.turn_steps)
            holds = [it for it in (earmark, self._holds.best_for(asking)) if it is not None]
            start = min([self._timeline.met_at(it) for it in holds], default=FOREVER)
        else:
            return None
        max_wait = asking.request.max_wait
        gives_up_at = FOREVER - 1 if max_wait is None else asking.since + max_wait
        return start if ledger.time < start <= gives_up_at else None

    def _is_next(self, asking: Allocation) -> bool:
        """Whether it starts just when the running work in its way has ended."""
        ledger, queue = self._ledger, self._ledger.queue(asking.queue)
        if ledger.bookings or ledger.windows or queue.budgeted or not ledger.timers.due:
            return False
        has_lender = ledger.has_guarantees and queue.running < len(ledger.allocations)
        if ledger.policy.preempt and (has_lender or self._standings.of[queue.path].lowest < asking.request.priority):
            return False  # once some of that has ended, it may evict the rest
        if asking.name not in ledger.waiting or len(ledger.waiting) == 1:
            return ledger.waiting.keys() <= {asking.name}
        goes_by_age = queue.waiting == len(ledger.waiting) and not (queue.is_fair or ledger.has_guarantees)
        return goes_by_age and asking.name in ledger.earmarks and self._backlog.place_of(asking)[0] == 1
