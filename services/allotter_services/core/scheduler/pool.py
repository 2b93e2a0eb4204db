"""What every rule works with: the ledger, what is derived from it, and the decisions on the present command."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Members, hosts_of
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.shapes import Constraints, Shape
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.doomed import Doomed
from allotter_services.core.scheduler.openings import Openings
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.quotas import is_over_guarantee
from allotter_services.core.state.recorder import Recorder


class Pool:
    """What the sharing policy derives from the ledger."""

    def __init__(self, recorder: Recorder, matcher: Matcher) -> None:
        self.recorder, self.ledger, self.matcher = recorder, recorder.ledger, matcher
        self.openings: Openings | None = None
        self.met_at: dict[Earmark, int | None] = {}  # a cache: see `lending`
        self.reconfigured()

    def reconfigured(self) -> None:
        self.best_cases: Cache[object, Members | Miss] = Cache(2**16)
        self._shapes: Cache[object, Shape] = Cache(2**20)
        self._alternatives: Cache[object, tuple[Shape, ...]] = Cache(2**12)
        self.doomed = Doomed(self.ledger)
        self.backlog = Backlog(self.ledger, self.shapes)

    def follow(self, changes: Changes) -> None:
        ledger = self.ledger
        if changes.dequeued:
            self.backlog.remove(changes.dequeued)
        if changes.unearmarked:
            self._reopen(changes.unearmarked, still_waits=changes.dequeued is None)
        if changes.queued:
            self.backlog.add(changes.queued)
        if changes.earmarked:
            self.backlog.add_room(changes.earmarked)
        if changes.noticed and changes.noticed.notice("preempted"):
            self.doomed.add(changes.noticed)
        if changes.started and ledger.waiting and is_over_guarantee(ledger.queues[changes.started.queue]):
            self.opened().borrowing = True
        if changes.ended:
            self.doomed.discard(changes.ended)
            if ledger.waiting:
                self.opened().hosts.update(hosts_of(changes.ended.members))
                self.opened().queues[changes.ended.queue] = ledger.queues[changes.ended.queue]
        if ledger.earmarks and (changes.started or changes.ended):
            for earmark in [earmark for name in changes.hosts for earmark in ledger.hosts[name].earmarks]:
                self.met_at.pop(earmark, None)
        for name in changes.inventory:
            self.inventory_changed(name)
        if changes.capacity:
            self.opened().quotas = True
        if changes.configuration_before:
            self.reconfigured()
            openings = self.opened()
            openings.queues.clear()  # they are of the old tree
            openings.quotas = openings.everything = openings.thorough = True

    def _reopen(self, earmark: Earmark, still_waits: bool) -> None:
        self.backlog.remove_room(earmark, still_waits)
        self.met_at.pop(earmark, None)
        openings = self.opened()
        openings.hosts |= dict.fromkeys(earmark.by_host)
        if earmark.is_nomination:
            openings.queues[earmark.waiter.queue] = self.ledger.queues[earmark.waiter.queue]
            openings.displaced += [earmark.waiter] if still_waits else []
        else:
            openings.lost_hold |= still_waits

    def opened(self) -> Openings:
        if self.openings is None:
            self.openings = Openings()
        return self.openings

    def inventory_changed(self, host: str) -> None:
        self.opened().hosts[host] = None
        self.best_cases.clear()
        self.backlog.forget_marks()

    def shapes(self, allocation: Allocation) -> tuple[Shape, ...]:
        """One for each of the request's alternatives."""
        key = allocation.request, allocation.queue, allocation.profile
        return self._alternatives.get(key) or self._alternatives.keep(key, self._compile(allocation))

    def _compile(self, allocation: Allocation) -> tuple[Shape, ...]:
        ledger, request, profile = self.ledger, allocation.request, allocation.profile
        confining = [queue for queue in ledger.queues[allocation.queue].lineage if queue.where]
        cap = ledger.configuration.profiles.get(profile or "", {}).get("max_concurrent")
        constraints = Constraints(
            request.role, tuple(it.where for it in confining), cap and profile, cap, request.max_per_host
        )
        shapes = []
        for demand in request.demands:
            key = (
                demand.key,
                request.role,
                confining[-1].path if confining else None,
                cap and profile,
                request.max_per_host,
            )
            if (shape := self._shapes.get(key)) is None:
                shape = Shape(demand, constraints, ledger.types, ledger.configuration.functions)
                self._shapes.keep(key, shape, len(demand.key) + 192)
            shapes.append(shape)
        return tuple(shapes)
