"""Keeps up with when each hold can be met, and so with what it lends."""

from allotter_services.core.model.claims import hosts_of
from allotter_services.core.placement.departures import wait_for_headroom
from allotter_services.core.placement.occupants import FOREVER
from allotter_services.core.placement.timeline import Timeline
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.standings import Hold, Standings
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger


class Lending(Follower):
    def __init__(
        self, ledger: Ledger, timeline: Timeline, standings: Standings, backlog: Backlog, wakeups: Wakeups
    ) -> None:
        self._ledger, self._timeline, self._standings = ledger, timeline, standings
        self._backlog, self._wakeups = backlog, wakeups
        self.stale: dict[str, list[str]] = {path: [] for path in standings.holds}  # by queue, the hosts that changed
        self.refresh()
        wakeups.clear()
        standings.forget_wakeups()

    def follow(self, changes: Changes) -> None:
        ledger, standings = self._ledger, self._standings
        if not standings.holds:
            return
        if changes.earmarked is not None and not changes.earmarked.is_nomination:
            self.note(changes.earmarked.waiter.queue)
        if changes.configuration_before is not None or (changes.capacity and ledger.quota_types):
            for path in standings.holds:
                self.note(path)
        if (work := changes.started or changes.ended or changes.noticed) is None:
            return
        for path, hold in standings.holds.items() if work.grant.lent_by else []:
            if hold.waiter.id in work.grant.lent_by:
                self.note(path)
        for name in changes.hosts or list(hosts_of(work.members)):
            for earmark in ledger.hosts[name].earmarks:
                if not earmark.is_nomination:
                    self.stale.setdefault(earmark.waiter.queue, []).append(name)
        for standing in standings.of[work.queue].lineage if ledger.has_limits else []:
            for path in standing.holds if standing.queue.is_limited else {}:
                self.note(path)

    def note(self, queue: str) -> None:
        self.stale.setdefault(queue, [])

    def refresh(self) -> None:
        """A hold that lends more than it did wakes those who could borrow."""
        stale, self.stale = self.stale, {}
        for path, changed in stale.items():
            if (hold := self._standings.holds.get(path)) is None:
                continue
            before, is_new = (hold.lend_until, hold.lends_all), not hold.waits
            self._work_out(hold, changed)
            if before != (hold.lend_until, hold.lends_all):
                self._standings.touch(self._standings.of[path])
            if not is_new and (hold.lend_until > before[0] or hold.lends_all > before[1]):
                self._wakeups.hosts.update(dict.fromkeys(hold.earmark.by_host))
                if self._ledger.quota_types:
                    self._standings.ease(self._standings.of[path], hold.earmark.charge)

    def _work_out(self, hold: Hold, changed: list[str]) -> None:
        ledger, earmark, waiter = self._ledger, hold.earmark, hold.waiter
        for name in changed if hold.waits else earmark.by_host:
            if name in earmark.by_host:
                hold.waits[name] = self._timeline.wait_on(name, earmark.by_host[name], waiter)
        hold.met_at = max(max(hold.waits.values())[0], wait_for_headroom(ledger, earmark) if ledger.has_limits else 0)
        # Where guests cannot be evicted, it takes no more once they alone are in its way.
        takes_back = ledger.policy.preempt and (not hold.met_at or waiter.id in self._standings.guests)
        is_open_ended = hold.met_at == FOREVER or takes_back
        is_patient = waiter.since <= self._backlog.patient_since
        hold.lends_all, hold.is_firm = is_open_ended and is_patient, False
        for queue in ledger.queues[waiter.queue].lineage if is_patient and ledger.policy.preempt else ():
            for name, guarantee in queue.guarantee.items():
                hold.is_firm = hold.is_firm or 0 < earmark.charge.get(name, 0) <= guarantee
