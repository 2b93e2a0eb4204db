"""Work that does not run yet: it is asked for, waits, and is bound once its grant passes the check."""

import heapq
import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from allotter.commands import Request
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.metrics import GRANTS_RETURNED
from allotter_services.kubernetes.pool.holdings import Holding, Holdings
from allotter_services.kubernetes.pool.link import command
from allotter_services.kubernetes.pool.mirror import Allocation
from allotter_services.kubernetes.pool.requests import Ask, Requests
from allotter_services.kubernetes.scheduling.admission import Admission, Placement
from allotter_services.kubernetes.scheduling.binding import Binder
from allotter_services.kubernetes.scheduling.explaining import Explainer
from allotter_services.kubernetes.scheduling.reporting import Reporter
from allotter_services.kubernetes.scheduling.work import Roster, Work

log = logging.getLogger(__name__)

_REQUESTS_PER_ROUND = 500
_GATHERING_SECONDS = 1  # while a gang's pods keep coming, they are not all told of each one
_OVERDUE_SECONDS = 60  # after its grace period, a pod that has not gone is no longer waited for


class Starter:
    def __init__(
        self,
        agenda: Agenda,
        cluster: Cluster,
        roster: Roster,
        requests: Requests,
        holdings: Holdings,
        admission: Admission,
        binder: Binder,
        reporter: Reporter,
        explainer: Explainer,
    ) -> None:
        self._agenda, self._cluster, self._roster, self._requests = agenda, cluster, roster, requests
        self._holdings, self._admission, self._binder = holdings, admission, binder
        self._reporter, self._explainer = reporter, explainer
        self.unsent: dict[str, tuple[Ask, Json]] = {}  # by name, each with its mark
        self._avoided: dict[str, frozenset[object]] = {}  # by the name of each request that was sent

    def forget(self, name: str) -> None:
        self._avoided.pop(name, None)

    def review(self, work: Work) -> bool:
        """Whether the allocation, if there is one, is to be kept."""
        if self._agenda.is_paused(work.name) or self._binder.frees_claims(work.name, work.pending):
            return False
        try:
            if (missing := self._roster.missing(work, running=0)) > len(work.pending):
                cause = f"its gang has {len(work.pending)} of the {missing} pods that it needs to start"
                if self._agenda.has_waited(work.name, cause, _GATHERING_SECONDS):
                    self._reporter.explain(work.pending, cause, "WaitingForGang")
                return False
            ask = self._requests.ask_for(work.pending[:missing])
        except Unschedulable as error:
            self._reporter.explain(work.pending, str(error))
            return False
        if work.allocation is None:
            self.unsent[work.name] = (ask, work.mark)
            return False
        if work.allocation.mark.get("digest") != ask.digest:
            return False
        return (
            self._take(work, work.allocation, ask) if work.allocation.seats else self._wait(work, work.allocation, ask)
        )

    def requests(self) -> Iterator[Json]:
        """The most urgent of those that are yet to be sent. Sending some at a time lets the first be bound sooner."""

        def urgency(name: str) -> tuple[int, datetime, str]:
            ask, _ = self.unsent[name]
            return -ask.fields["priority"], ask.pods[0].created, name

        for name in heapq.nsmallest(_REQUESTS_PER_ROUND, self.unsent, key=urgency):
            ask, mark = self.unsent.pop(name)
            self._avoided[name] = ask.avoided
            yield command(Request, **ask.data(name, mark))

    def _wait(self, work: Work, waiting: Allocation, ask: Ask) -> bool:
        """Asking again loses its place in line, so that is done only when it avoids a node that it no longer has to."""
        if waiting.mark.get("avoids") and not (work.name in self._avoided and self._avoided[work.name] <= ask.avoided):
            return False
        if waiting.reason:
            self._reporter.pass_on(work.pending, waiting.reason, waiting.expected_start)
        self._explainer.follow(waiting)
        return True

    def _take(self, work: Work, granted: Allocation, ask: Ask) -> bool:
        try:
            with self._admission.trial() as admit:
                placements = [admit(pod, seat) for pod, seat in zip(ask.pods, granted.seats, strict=True)]
            if blocked := [it for it in placements if it.must_wait]:
                self._await_departures(work, granted, blocked)
        except Unschedulable as error:
            GRANTS_RETURNED.inc()
            log.info("a grant is returned", extra={"allocation": work.name, "cause": error})
            self._reporter.explain(work.pending, f"its grant was returned, and it will ask again: {error}")
            self._agenda.back_off(work.name)
            return False
        if blocked:
            self._holdings.record(work.name, [Holding(it.seat, is_next=it.must_wait) for it in placements])
        else:
            self._binder.bind(work.name, placements)
            self._holdings.record(work.name, [Holding(it.seat, it.pod.uid) for it in placements])
        return True

    def _await_departures(self, work: Work, granted: Allocation, blocked: list[Placement]) -> None:
        nodes = sorted({it.seat.host for it in blocked})
        now = datetime.now(UTC)
        ends = [pod.deleted for node in nodes for pod in self._cluster.residents.on(node) if pod.deleted]
        grace = (max([now, *ends]) - now).total_seconds()
        if not grace and self._agenda.has_waited(work.name, granted.id, _OVERDUE_SECONDS):
            raise Unschedulable(f"the pods that were to make room on {nodes[0]} have not gone")
        if grace:
            self._agenda.mark_after(work.name, grace)
        cause = f"it has room on {', '.join(nodes[:3])} once the pods that are ending there have gone"
        self._reporter.explain(work.pending, cause, "WaitingForPreemption")
