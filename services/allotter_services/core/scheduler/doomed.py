"""The allocations that are under notice of preemption, and so are leaving whatever happens."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally, add_under
from allotter_services.core.state.ledger import Ledger


class Doomed:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.by_name: dict[str, Allocation] = {}
        self.charges: dict[str, Tally] = {}  # by queue, with everything beneath it
        for allocation in ledger.allocations.values():
            if allocation.notices and allocation.notice("preempted"):
                self.add(allocation)

    def add(self, allocation: Allocation) -> None:
        if allocation.name not in self.by_name:
            self.by_name[allocation.name] = allocation
            self._count(allocation, +1)

    def discard(self, allocation: Allocation) -> None:
        if self.by_name.pop(allocation.name, None):
            self._count(allocation, -1)

    def _count(self, allocation: Allocation, sign: int) -> None:
        for queue in self._ledger.queues[allocation.queue].lineage:
            add_under(self.charges, queue.path, allocation.charge, sign)
