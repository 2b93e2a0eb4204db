"""Follows nominations to their end: each starts, spares victims or plans again, and those spared are reprieved."""

from typing import Final

from allotter_services.core.model.allocations import Earmark
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.backlog import place_key
from allotter_services.core.scheduler.catalogue import Catalogue, may_fit
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.scheduler.turns import Turns
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.recorder import Recorder

_NOMINATIONS_REVIEWED: Final = 64  # with no more than so many, those that any host or limit might help are reviewed too


class Nominations:
    def __init__(
        self,
        recorder: Recorder,
        catalogue: Catalogue,
        agenda: Agenda,
        standings: Standings,
        wakeups: Wakeups,
        turns: Turns,
    ) -> None:
        self._recorder, self._ledger, self._catalogue, self._agenda = recorder, recorder.ledger, catalogue, agenda
        self._standings, self._wakeups, self._turns = standings, wakeups, turns

    def tend(self) -> bool:
        """They go before the pass: what they were promised is not for others to take."""
        ledger, wakeups = self._ledger, self._wakeups
        if wakeups.has_work_ended and 0 < len(ledger.earmarks) - len(self._standings.holds) <= _NOMINATIONS_REVIEWED:
            wakeups.shaken.update({it: None for it in ledger.earmarks.values() if it.victims and self._may_gain(it)})
        wakeups.has_work_ended = False
        while wakeups.overtaken:
            nomination = wakeups.overtaken.pop()
            if ledger.earmarks.get(nomination.waiter.name) is nomination:
                lifecycle.drop_earmark(self._recorder, nomination)
        if not (wakeups.ready or wakeups.shaken or wakeups.displaced):
            return False
        ready, shaken, displaced = wakeups.ready, wakeups.shaken, wakeups.displaced
        wakeups.ready, wakeups.shaken, wakeups.displaced = [], {}, []
        for nomination in ready:
            if ledger.earmarks.get(nomination.waiter.name) is nomination:
                self._turns.start(nomination)
        for nomination in shaken:
            if ledger.earmarks.get(nomination.waiter.name) is nomination and nomination.victims:
                self._turns.review(nomination)
        for waiter in displaced:
            if ledger.waiting.get(waiter.name) is waiter and waiter.name not in ledger.earmarks:
                if self._agenda.left > 0:
                    self._turns.take_anywhere(waiter, self._agenda.turn_steps)
                else:
                    self._agenda.defer_queue(waiter.queue, place_key(waiter))
        return True

    def reprieve(self) -> bool:
        """Withdraw the notices of preemption that no request needs."""
        ledger, sequence = self._ledger, self._ledger.sequence
        if self._wakeups.maybe_spared:
            spared, self._wakeups.maybe_spared = self._wakeups.maybe_spared, []
            for victim in spared:
                is_needed = victim.name in ledger.nominations or victim.leaves_for_booking is not None
                if not is_needed and ledger.allocations.get(victim.name) is victim:
                    lifecycle.replace_notice(self._recorder, victim, "preempted", None)
        return ledger.sequence > sequence

    def _may_gain(self, nomination: Earmark) -> bool:
        """Whether work that has ended on other hosts than its own might let it spare a victim."""
        if self._ledger.has_limits or len(nomination.members) == 1:
            return self._ledger.has_limits
        hosts, charges = self._ledger.hosts, self._catalogue.least_charges(nomination)
        return any(may_fit(charges, hosts[it].idle()) for it in self._wakeups.freed if it in hosts)
