"""One look at one name: what its pods and its allocation are now, and what that calls for."""

from allotter.decisions import Reason
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.dra.catalog import Catalog
from allotter_services.kubernetes.pool.holdings import Holding, Holdings
from allotter_services.kubernetes.pool.seats import Seat
from allotter_services.kubernetes.scheduling.admission import Admission
from allotter_services.kubernetes.scheduling.batch import Batch
from allotter_services.kubernetes.scheduling.eviction import Evictor
from allotter_services.kubernetes.scheduling.reporting import Reporter
from allotter_services.kubernetes.scheduling.running import Keeper
from allotter_services.kubernetes.scheduling.starting import Starter
from allotter_services.kubernetes.scheduling.work import Roster, Work

_DEALLOCATION_SECONDS = 10


class Reviewer:
    def __init__(
        self,
        agenda: Agenda,
        roster: Roster,
        catalog: Catalog,
        holdings: Holdings,
        admission: Admission,
        starter: Starter,
        keeper: Keeper,
        evictor: Evictor,
        reporter: Reporter,
    ) -> None:
        self._agenda, self._roster, self._catalog, self._holdings = agenda, roster, catalog, holdings
        self._admission, self._starter, self._keeper = admission, starter, keeper
        self._evictor, self._reporter = evictor, reporter

    def on_revoked(self, name: str, reason: Reason) -> None:
        work = self._roster.work(name)
        seated = [it.occupant for it in self._holdings.of(name) if it.occupant]
        self._evictor.condemn(seated + [pod.uid for pod in work.apart], reason)

    def review(self, name: str, batch: Batch) -> None:
        work = self._roster.work(name)
        self._starter.unsent.pop(name, None)
        if revoked := [pod for pod in work.placed + work.apart if pod.uid in self._evictor.revoked]:
            self._evictor.evict(name, revoked, self._evictor.revoked[revoked[0].uid])
        allocation = work.allocation
        holdings = self._seated(work.placed, allocation.seats if allocation else [])
        is_occupied = any(it.occupant for it in holdings)
        notice = allocation.notice if allocation else None
        runs = not all(map(self._evictor.is_leaving, work.placed + work.apart))

        if runs and not (notice and is_occupied):
            self._keeper.review(work, holdings, batch)
            return
        self._roster.send_alone(work, [])
        if is_occupied:
            self._holdings.record(name, holdings)
            if notice:
                self._keeper.obey(work, notice)
            else:
                self._reporter.explain(work.pending, "the earlier pods of its gang are still ending", "WaitingForGang")
        elif not (work.pending and not notice and self._starter.review(work)):
            self._end(work, holdings, batch)

    def _end(self, work: Work, holdings: list[Holding], batch: Batch) -> None:
        """Freed before their claims are, devices would be withheld for a moment, and the pool would evict others."""
        if work.allocation and not work.pending and any(self._is_being_freed(it.seat) for it in holdings):
            self._holdings.record(work.name, holdings)
            if not self._agenda.has_waited(work.name, "deallocation", _DEALLOCATION_SECONDS):
                return
        self._holdings.record(work.name, [])
        if work.allocation:
            batch.releases.append(work.name)
            self._agenda.stop_waiting(work.name)
        elif not (work.placed or work.pending or work.apart):
            self._agenda.forget(work.name)
            self._starter.forget(work.name)

    def _is_being_freed(self, seat: Seat) -> bool:
        self._agenda.reads(("host", seat.host))
        devices = filter(None, map(self._catalog.on(seat.host).get, seat.devices))
        return any(map(self._admission.is_being_freed, devices))

    def _seated(self, pods: list[Pod], seats: list[Seat]) -> list[Holding]:
        """Nothing records which pod has which seat. Those on one host that suit the same pod are alike."""
        on_host: dict[str, list[Pod]] = {}
        for pod in sorted(pods, key=self._evictor.is_leaving):
            on_host.setdefault(pod.node, []).append(pod)
        holdings = []
        for seat in seats:
            there = on_host.get(seat.host, [])
            at = next((at for at, pod in enumerate(there) if seat.suits(pod)), None)
            holdings.append(Holding(seat, None if at is None else there.pop(at).uid))
        return holdings
