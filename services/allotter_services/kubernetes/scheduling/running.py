"""Work that runs: its allocation follows its pods as they end, grow and are replaced, and notices end them."""

import time
from contextlib import suppress

from allotter.decisions import Notice
from allotter.times import parse_time
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.pool.adoptions import Adoptions
from allotter_services.kubernetes.pool.holdings import Holding, Holdings
from allotter_services.kubernetes.pool.seats import Seat
from allotter_services.kubernetes.scheduling.admission import Admission, Placement
from allotter_services.kubernetes.scheduling.batch import Batch
from allotter_services.kubernetes.scheduling.binding import Binder
from allotter_services.kubernetes.scheduling.eviction import Evictor
from allotter_services.kubernetes.scheduling.reporting import Reporter
from allotter_services.kubernetes.scheduling.work import Roster, Work

_REPLACEMENT_SECONDS = 60  # how long the seat of a pod that the gang still needs is kept
_SETTLING_SECONDS = 2  # pods mostly finish together, and each change of a gang's allocation names all that are left
_PROTECTION_SECONDS = 300


class Keeper:
    def __init__(
        self,
        agenda: Agenda,
        roster: Roster,
        holdings: Holdings,
        adoptions: Adoptions,
        admission: Admission,
        binder: Binder,
        evictor: Evictor,
        reporter: Reporter,
    ) -> None:
        self._agenda, self._roster, self._holdings, self._adoptions = agenda, roster, holdings, adoptions
        self._admission, self._binder, self._evictor, self._reporter = admission, binder, evictor, reporter

    def obey(self, work: Work, notice: Notice) -> None:
        """Preempted pods go at once. Others have until the deadline, less the time that they take to stop."""
        pods = work.placed + work.apart
        stopping = max(pod.spec.termination_grace_period_seconds for pod in pods)
        left = parse_time(notice["deadline"]) / 1000 - stopping - time.time()
        if left > 0 and notice["reason"]["code"] != "preempted":
            self._agenda.mark_after(work.name, left)
        else:
            self._evictor.evict(work.name, pods, notice["reason"])
        self._reporter.explain(work.pending, f"its gang is ending: {notice['reason']['message']}", "WaitingForGang")

    def review(self, work: Work, holdings: list[Holding], batch: Batch) -> None:
        """`holdings` are the allocation's seats, if it has any, with the pods that are in them."""
        staying, apart = self._staying(work.placed), self._staying(work.apart)
        replacements = self._replace(work, holdings)
        filled = {id(it.seat): it.pod for it in replacements}
        holdings = [Holding(it.seat, filled[id(it.seat)].uid) if id(it.seat) in filled else it for it in holdings]
        self._holdings.record(work.name, holdings)
        seated = {it.occupant for it in holdings}
        self._roster.send_alone(work, [pod for pod in work.pending if pod.uid not in seated])
        if replacements:
            self._binder.bind(work.name, replacements)
            return
        missing = 0
        with suppress(Unschedulable):  # a gang that runs goes on, even if its size can no longer be told
            missing = max(self._roster.missing(work, len(staying)), 0)
        pods = staying + apart[:missing]
        is_stale = self._has_idle_seats(work, holdings, missing > len(apart)) or self._was_protected(work)
        is_incomplete = not holdings or any(pod.uid not in seated for pod in pods)
        if (is_stale or is_incomplete) and not self._agenda.is_paused(work.name):
            self._adopt(work, pods, set() if is_stale else seated, batch)

    def _staying(self, pods: list[Pod]) -> list[Pod]:
        return [pod for pod in pods if not self._evictor.is_leaving(pod)]

    def _replace(self, work: Work, holdings: list[Holding]) -> list[Placement]:
        """Puts pending pods in the seats that others have left."""
        vacant: list[Seat] = [it.seat for it in holdings if not it.occupant]
        if not (vacant and work.pending) or self._agenda.is_paused(work.name):
            return []
        placements = []
        with self._admission.trial() as admit:
            for pod in work.pending:
                for seat in (seat for seat in vacant if seat.suits(pod)):
                    with suppress(Unschedulable):
                        if not (placement := admit(pod, seat)).must_wait:
                            placements.append(placement)
                            vacant = [it for it in vacant if it is not seat]
                        break
        return placements

    def _has_idle_seats(self, work: Work, holdings: list[Holding], awaits_pods: bool) -> bool:
        """A replacement that has come, and cannot use the seat, needs the room or the quota that the seat holds."""
        if all(it.occupant for it in holdings):
            self._agenda.stop_waiting(work.name, _REPLACEMENT_SECONDS, _SETTLING_SECONDS)
            return False
        seconds = _REPLACEMENT_SECONDS if awaits_pods and not work.pending else _SETTLING_SECONDS
        return not work.is_gang or self._agenda.has_waited(work.name, seconds, seconds)

    def _was_protected(self, work: Work) -> bool:
        is_protected = work.allocation is not None and bool(work.allocation.mark.get("protected"))
        if is_protected and self._agenda.has_waited(work.name, "protected", _PROTECTION_SECONDS):
            self._evictor.protected -= {pod.uid for pod in work.placed}
            return True
        return False

    def _adopt(self, work: Work, pods: list[Pod], seated: set[str | None], batch: Batch) -> None:
        """Replaces the allocation with one of these pods, unless it would add none to those `seated`.

        A pod that cannot be adopted is counted in its host's report instead.
        """
        own = [pod.own_allocation for pod in pods if pod in work.apart]
        members = self._adoptions.members(pods, [work.name, *own])
        for pod in pods:
            self._agenda.reads(("host", pod.node))
        if seated and all(pod.uid in seated for pod, _, _ in members):
            return
        mark = work.mark | ({"protected": True} if any(pod.uid in self._evictor.protected for pod in pods) else {})
        before, adoption = work.allocation, None
        with suppress(Unschedulable):
            adoption = self._adoptions.data(work.name, mark, members, before) if members else None
        for name in ([work.name] if before else []) + (own if adoption else []):
            self._holdings.record(name, [])
            batch.releases.append(name)
        self._agenda.stop_waiting(work.name)
        if adoption:
            batch.adoptions.append(adoption)
            self._holdings.record(work.name, [Holding(seat) for _, seat, _ in members])
