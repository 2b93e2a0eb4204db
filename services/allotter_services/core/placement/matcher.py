"""Keeps the columns and their views in step with a ledger."""

from collections.abc import Iterable
from typing import Final

from msgspec.json import decode

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members
from allotter_services.core.placement.columns import Columns
from allotter_services.core.placement.effort import Effort
from allotter_services.core.placement.kernels.policies import Policy, Rule
from allotter_services.core.placement.kernels.stranding import WorkloadModel
from allotter_services.core.placement.placer import Placer
from allotter_services.core.placement.timeline import Timeline
from allotter_services.core.placement.views import Outlook, View
from allotter_services.core.placement.workload_model import build_model
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger

_RULES: Final = {"least-stranded": Rule.LEAST_STRANDED, "best-fit": Rule.BEST_FIT, "spread": Rule.SPREAD}


class Matcher(Follower):
    """Everything here is derived: a new matcher over the same ledger gives the same answers."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.effort, self.timeline = ledger, Effort(), Timeline(ledger)
        self._touched: dict[str, None] = {}
        self._start()

    def follow(self, changes: Changes) -> None:
        self.timeline.follow(changes)
        for name in changes.hosts:
            self._touched[name] = None
        if changes.inventory and len(self._touched) > 2 * len(self._ledger.hosts) + 1024:
            self._follow_hosts()  # with no requests, the names of hosts that are gone would pile up

    def present(self) -> Placer:
        """Places in the pool as it is."""
        ledger = self._ledger
        if self._touched:
            self._follow_hosts()
        if ledger.workload.common is not self._common or ledger.configuration is not self._configuration:
            self._follow_policy()
        return self._present

    def planned(self) -> Placer:
        """Places in trials that end work or lift earmarks."""
        self.present()
        return self._planned

    def vacant(self) -> Placer:
        """Places as if every allocation had ended, with no drains or silence."""
        self.present()
        return self._vacant

    def breaks_promise(
        self, waiter: Allocation, members: Members, delay: int = 0, victims: Iterable[Allocation] = ()
    ) -> bool:
        """Whether, if it started there after this delay, it would be in the way of a booking or of maintenance."""
        if (fence := self.timeline.fence(waiter, delay)) is None:
            return False
        for victim in victims:
            fence.suppose_gone(victim)
        for earmark in self._later_earmarks(waiter):
            fence.suppose_gone(earmark)
        return self.present().view.breach(members, fence) is not None

    def _later_earmarks(self, waiter: Allocation) -> dict[Earmark, None]:
        """Those made after its nomination were placed around it, and do not count against it."""
        own, later = self._ledger.earmarks.get(waiter.name), dict[Earmark, None]()
        for name in own.by_host if own is not None and own.is_nomination else []:
            earmarks = self._ledger.hosts[name].earmarks
            later.update(dict.fromkeys(earmarks[earmarks.index(own) + 1 :]))
        return later

    def _start(self) -> None:
        ledger = self._ledger
        self.columns = Columns(ledger.types)
        self._common, self._configuration = ledger.workload.common, ledger.configuration
        self._model = self._learn()
        present, planned, vacant = [View(self.columns, outlook) for outlook in Outlook]
        self._present = Placer(present, self._policy(present, True), ledger.charger, self.effort)
        self._planned = Placer(planned, self._policy(planned, False), ledger.charger, self.effort)
        self._vacant = Placer(vacant, self._policy(vacant, False), ledger.charger, Effort())
        self._touched = {}
        self._reshape(list(ledger.hosts))

    def _follow_hosts(self) -> None:
        ledger, entries = self._ledger, self.columns.entries
        reshaped, present, planned = [], self._present.view.stale, self._planned.view.stale
        for name in self._touched:
            host, entry = ledger.hosts.get(name), entries.get(name)
            if entry is None or entry.host is not host or entry.revision != entry.host.revision:
                reshaped.append(name)
                continue
            present[name] = planned[name] = None
            if entry.host.usage.functions:
                self._vacant.view.stale[name] = None
        self._touched.clear()
        if reshaped and (ledger.types is not self.columns.types or self.columns.is_mostly_dead):
            self._start()
        elif reshaped:
            self._reshape(reshaped)

    def _follow_policy(self) -> None:
        ledger = self._ledger
        if ledger.types is not self.columns.types:
            self._start()
            return
        self._common, self._configuration = ledger.workload.common, ledger.configuration
        self._model = self._learn()
        self._present.policy = self._policy(self._present.view, True)
        self._present.forget_rankings()

    def _reshape(self, names: list[str]) -> None:
        """Take in hosts that came, went or changed in more than their usage."""
        columns, emptied_rows = self.columns, []
        before = len(columns.by_row), dict(columns.shared)
        for name in names:
            if host := self._ledger.hosts.get(name):
                columns.put(host)
            elif name in columns.entries:
                emptied_rows.append(columns.entries[name].row)
                columns.remove(name)
        columns.publish()
        if len(columns.by_row) != before[0]:
            self._model = self._learn()
        for placer in (self._present, self._planned, self._vacant):
            placer.view.take_in(names, emptied_rows)
            placer.policy = self._policy(placer.view, placer is self._present)
            placer.fit_scratch()
            if (len(columns.by_row), columns.shared) != before:
                placer.forget_rankings()

    def _learn(self) -> WorkloadModel:
        ledger = self._ledger
        common = [(ledger.requests.read_demand(decode(key)), count) for key, count in ledger.workload.common]
        return build_model(common, ledger.types, ledger.workload.capacity, len(self.columns.by_row))

    def _policy(self, view: View, is_configured: bool) -> Policy:
        rule = _RULES[self._ledger.policy.placement] if is_configured else Rule.BEST_FIT
        if rule is Rule.LEAST_STRANDED and not len(self._model.kinds):
            rule = Rule.BEST_FIT
        return Policy(rule.value, view.levels, self._model)
