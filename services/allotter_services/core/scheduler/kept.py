"""Serves the requests that have room kept for them, ahead of all others."""

from msgspec.structs import replace

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Claim, Member
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.placer import NO_BUDGET
from allotter_services.core.placement.shortlist import START
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.backlog import place_of_room
from allotter_services.core.scheduler.limits import binding, headrooms
from allotter_services.core.scheduler.placing import place_now
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.scheduler.preemption import plan_preemption, preempt
from allotter_services.core.state.fit import misfit
from allotter_services.core.state.ledger import Ledger


def serve_rooms(pool: Pool, freed: Array, anywhere: bool) -> None:
    after, rooms = START, pool.backlog.earmarks
    while room := rooms.first_that_may_fit(pool.matcher.present().view, after, freed, anywhere, NO_BUDGET, UNLIMITED):
        after = place_of_room(room)
        _serve(pool, room)
    for room in [room for room in pool.ledger.earmarks.values() if room.is_nomination and not room.victims]:
        if not _serve(pool, room):  # its victims are gone, and something else now stands in its way
            lifecycle.drop_earmark(pool.recorder, room)


def plan_again(pool: Pool, displaced: list[Allocation]) -> None:
    """For preemptors whose room was dropped. Their victims are still under notice, and so are taken first."""
    for waiter in displaced:
        if pool.ledger.waiting.get(waiter.name) is not waiter:
            continue
        if isinstance(outcome := place_now(pool, waiter), Plan):
            lifecycle.grant(pool.recorder, waiter, outcome.members, outcome.alternative)
        elif plan := plan_preemption(pool, waiter):
            preempt(pool, waiter, plan)


def _serve(pool: Pool, room: Earmark) -> bool:
    outcome = _in_own_room(pool, room) or place_now(pool, room.waiter)
    if isinstance(outcome, Plan):
        lifecycle.grant(pool.recorder, room.waiter, outcome.members, outcome.alternative)
    return isinstance(outcome, Plan)


def _in_own_room(pool: Pool, room: Earmark) -> Plan | None:
    """It need not wait for later rooms on the same providers, or two of them could each wait for the other."""
    ledger, waiter, view = pool.ledger, room.waiter, pool.matcher.present().view
    if misfit(room.members, ledger.hosts, ledger.types) or _is_capped(pool, room):
        return None
    if binding(headrooms(ledger, ledger.queues[waiter.queue], waiter.request.user, waiter), room.charge):
        return None
    with view.trial():
        for other in (other for name in room.by_host for other in ledger.hosts[name].earmarks):
            goes_first = not room.victims if room.is_nomination else place_of_room(room) < place_of_room(other)
            if other is room or goes_first:
                view.lift(other)
        if misfit(room.members, ledger.hosts, ledger.types, lambda host: view.usage(host).copy()):
            return None
    programmed: set[str] = set()
    members = (
        Member(it.host, tuple(_as_of_now(ledger, claim, programmed) for claim in it.claims)) for it in room.members
    )
    return Plan(tuple(members), room.alternative)


def _is_capped(pool: Pool, room: Earmark) -> bool:
    constraints = pool.shapes(room.waiter)[room.alternative].constraints
    if not (constraints.profile and constraints.max_concurrent):
        return False
    return any(
        pool.ledger.hosts[name].usage.profiles.get(constraints.profile, 0) + sum(it.host == name for it in members)
        > constraints.max_concurrent
        for name, members in room.by_host.items()
    )


def _as_of_now(ledger: Ledger, claim: Claim, programmed: set[str]) -> Claim:
    """What is loaded may have changed since the room was chosen."""
    host = ledger.hosts[claim.host]
    is_loaded = host.usage.functions.get(host.tree.index[claim.path]) == claim.function or claim.provider in programmed
    if claim.function:
        programmed.add(claim.provider)
    return replace(claim, program=claim.function is not None and not is_loaded)
