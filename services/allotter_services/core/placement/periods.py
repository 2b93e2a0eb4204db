"""What a booking may not have of each host, over its whole period."""

from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.requests import Request
from allotter_services.core.placement.fences import Fence
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.peaks import Peak, all_of, peaks_of
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Usage


class PeriodFence(Fence):
    """Other bookings, maintenance, drains, work that cannot be evicted, and any other of a priority that it spares."""

    def __init__(self, ledger: Ledger, booking: Booking, since: int, until: int, spares_from: int = UNLIMITED) -> None:
        super().__init__(ledger, until)
        self._ledger, self._booking, self._since, self._spares_from = ledger, booking, since, spares_from

    def usage(self, name: str) -> Usage:
        return self.floor(name) or self.hosts[name].lots.unused()

    def most_members(self, name: str, gang: Gang, shared_types: set[str]) -> int:
        """An upper bound, by sums."""
        host, floor, most = self.hosts[name], self.floor(name), gang.components[0].most_per_host
        if self._is_out_of_service(host):
            return 0
        for kind, amount in gang.shape.least_charge.items():
            if kind not in shared_types:
                left = 0
                for cell, size in enumerate(host.lots.cell_sizes):
                    if host.lots.cell_types[cell] == kind:
                        left += size if floor is None else max(0, size - floor.cells[cell])
                most = min(most, left // amount)
        return most

    def work_out(self, host: Host) -> Usage | None:
        if self._is_out_of_service(host):
            return all_of(host)
        booking, since = self._booking, self._since
        work = [it for it in host.allocations.values() if self._goes_around(it.request)]
        others = self._ledger.booked.get(host.name, {}).values()
        rivals = [it for it in others if it is not booking and it.overlaps(since, self.until)]
        if not (work or rivals or host.drains):
            return None
        floor = Peak(host, since, []).load(host, work)
        for peak in peaks_of(host, rivals, since):
            floor = floor.at_least(peak.load(host, work))
        for at, provider in enumerate(host.tree.providers if host.drains else ()):
            for lots in host.lots.by_provider[at].values() if host.is_draining(provider.path) else ():
                for lot in lots:
                    floor.cells[lot.cell] = lot.size
        return floor

    def _goes_around(self, request: Request) -> bool:
        stays = request.priority >= self._spares_from or self._ledger.policy.is_firm(request)
        return stays and request.booking != self._booking.name

    def _is_out_of_service(self, host: Host) -> bool:
        return host.silent or "" in host.drains or any(it.overlaps(self._since, self.until) for it in host.windows)
