"""The gangs that requests ask for, and whether each could ever fit."""

from typing import Final

from allotter import limits
from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import Tally, exceeds
from allotter_services.core.placement.gangs import place_gang
from allotter_services.core.placement.kernels.layout import Verdict
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.shapes import Component, Constraints, Gang, Shape
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger

FITS: Final = Miss(Verdict.FITS.value, is_proof=False)  # the best case of a shape that does fit


def may_fit(least_charges: list[Tally], idle: Tally) -> bool:
    """Whether a host with so much idle might take one such member."""
    return not all(exceeds(charge, idle) for charge in least_charges)


class Catalogue(Follower):
    def __init__(self, ledger: Ledger, matcher: Matcher) -> None:
        self._ledger, self._matcher = ledger, matcher
        self._best_cases: Cache[object, Miss] = Cache(2**13)
        self._witnesses: Cache[object, str] = Cache(2**10)  # a host where a like demand last fitted
        self._start()

    def follow(self, changes: Changes) -> None:
        if changes.inventory:
            self._best_cases.clear()
        if changes.configuration_before is not None and self._basis != self._read_basis():
            self._start()

    def gangs(self, allocation: Allocation) -> tuple[Gang, ...]:
        """One for each of the request's alternatives."""
        key = allocation.request, allocation.queue, allocation.profile
        if (known := self._alternatives.get(key)) is not None:
            return known
        request, constraints = allocation.request, self.constraints(allocation)
        parts = [Component(self._shape(it, constraints), request.counts[at]) for at, it in enumerate(request.demands)]
        ways = [parts] if request.has_components else [[part] for part in parts]
        return self._alternatives.keep(key, tuple([Gang(way, request.colocate) for way in ways]))

    def constraints(self, allocation: Allocation) -> Constraints:
        request, profile = allocation.request, allocation.profile
        cap = self._caps.get(profile) if profile else None
        confining = self._confining.get(allocation.queue)
        key = request.role, confining, profile if cap else None, request.max_per_host
        if (known := self._constraints.get(key)) is not None:
            return known
        selectors = tuple([it.where for it in self._ledger.queue(allocation.queue).lineage if it.where])
        return self._constraints.setdefault(
            key, Constraints(request.role, selectors, key[2], cap, request.max_per_host)
        )

    def least_charges(self, earmark: Earmark) -> list[Tally]:
        """Of one member of each component."""
        return [it.shape.least_charge for it in self.gangs(earmark.waiter)[earmark.alternative].components]

    def best_case(self, allocation: Allocation, gang: Gang) -> Miss:
        """With every allocation ended, leaving aside limits, drains and silence. If it `is_proof`, it never fits."""
        key = gang.shape if gang.is_uniform else gang, gang.count, gang.colocate, len(allocation.request.demands)
        return self._best_cases.get(key) or self._best_cases.keep(key, self._work_out(allocation, gang))

    def _work_out(self, allocation: Allocation, gang: Gang) -> Miss:
        shape, vacant = gang.shape, self._matcher.vacant()
        kind, steps = (shape.demand.pattern, shape.constraints), limits.STEPS_PER_COMMAND // len(self.gangs(allocation))
        witness = self._witnesses.get(kind) if gang.is_single else None
        vacant.effort.allow(steps)
        if witness is not None and not shape.demand.groups and vacant.fits_on(shape, witness):
            return FITS
        vacant.effort.allow(steps)
        outcome = place_gang(vacant, gang, {})
        if isinstance(outcome, Miss):
            return outcome
        self._witnesses.keep(kind, outcome[0].host)
        return FITS

    def _shape(self, demand: Demand, constraints: Constraints) -> Shape:
        key, ledger = (demand.key, constraints), self._ledger
        if (known := self._shapes.get(key)) is not None:
            return known
        shape = Shape(demand, constraints, ledger.types, ledger.configuration.functions)
        return self._shapes.keep(key, shape, len(demand.key) + 192)

    def _start(self) -> None:
        self._basis = self._read_basis()
        self.revision = object()  # changes whenever earlier shapes and constraints are void
        self._caps = self._read_caps()
        self._confining: dict[str, str] = {}  # by queue, the nearest one with a selector
        for path, queue in self._ledger.queues.items():
            if confining := [above.path for above in queue.lineage if above.where]:
                self._confining[path] = confining[-1]
        self._constraints: dict[tuple[str | None, str | None, str | None, int | None], Constraints] = {}
        self._shapes: Cache[object, Shape] = Cache(2**20)
        self._alternatives: Cache[object, tuple[Gang, ...]] = Cache(2**12)

    def _read_caps(self) -> dict[str, int]:
        profiles = self._ledger.configuration.profiles
        return {name: profile["max_concurrent"] for name, profile in profiles.items() if "max_concurrent" in profile}

    def _read_basis(self) -> list[object]:
        ledger = self._ledger
        selectors = [(path, queue.where) for path, queue in ledger.queues.items()]
        return [id(ledger.types), ledger.configuration.functions, self._read_caps(), selectors]
