"""Where a request can go now, within its limits; and where it could go at best."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import Members
from allotter_services.core.model.resources import Tally, exceeds
from allotter_services.core.placement.gangs import Gang, place_gang
from allotter_services.core.placement.kernels.layout import Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import Placer
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.scheduler.lending import lenders
from allotter_services.core.scheduler.limits import budget_of, headrooms
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool

Misses = list[Miss]  # one for each alternative


def place_now(pool: Pool, allocation: Allocation) -> Plan | Misses:
    """It may use the room kept for itself, and held room that it would leave in time."""
    placer, rooms = pool.matcher.present(), pool.ledger.earmarks
    if not rooms:
        return place_with(pool, placer, allocation)
    usable = [rooms[allocation.name]] if allocation.name in rooms else []
    usable += lenders(pool, allocation)
    if not usable:
        return place_with(pool, placer, allocation)
    with placer.view.trial():
        for room in usable:
            placer.view.lift(room)
        return place_with(pool, placer, allocation)


def place_with(pool: Pool, placer: Placer, allocation: Allocation) -> Plan | Misses:
    """The first alternative that fits the placer's view and the request's limits."""
    ledger, request, misses = pool.ledger, allocation.request, []
    budget = (
        budget_of(headrooms(ledger, ledger.queues[allocation.queue], request.user, allocation))
        if ledger.has_limits
        else {}
    )
    for alternative, shape in enumerate(pool.shapes(allocation)):
        if budget and exceeds(charge := least_charge(shape, request.count), budget):
            outcome: Members | Miss = Miss(Verdict.BUDGET, charge=charge, is_proof=False)
        elif budget or request.count > 1 or request.colocate:
            outcome = place_gang(placer, gang_of(pool, allocation, shape, budget))
        else:
            outcome = placer.place(shape)
        if not isinstance(outcome, Miss):
            return Plan(outcome, alternative)
        misses.append(outcome)
    return misses


def best_case(pool: Pool, allocation: Allocation, shape: Shape) -> Members | Miss:
    """Where it would go with every allocation ended, leaving aside limits, drains and silence."""
    key = shape, allocation.request.count, allocation.request.colocate
    if (outcome := pool.best_cases.get(key)) is None:
        outcome = place_gang(pool.matcher.vacant(), gang_of(pool, allocation, shape, {}))
        pool.best_cases.keep(key, outcome, 16 + (0 if isinstance(outcome, Miss) else len(outcome)))
    return outcome


def could_ever_fit(pool: Pool, allocation: Allocation) -> bool:
    return any(not isinstance(best_case(pool, allocation, shape), Miss) for shape in pool.shapes(allocation))


def gang_of(pool: Pool, allocation: Allocation, shape: Shape, budget: Tally) -> Gang:
    return Gang(shape, allocation.request.count, allocation.request.colocate, budget, pool.ledger.charger.charge)


def least_charge(shape: Shape, count: int) -> Tally:
    return {name: amount * count for name, amount in shape.least_charge.items()}
