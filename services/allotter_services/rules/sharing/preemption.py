"""Plans evictions for a request that does not fit, and carries them out."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from allotter.decisions import Reason
from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.claims import hosts_of
from allotter_services.ledger.queues import Queue
from allotter_services.matching.gangs import Gang
from allotter_services.matching.kernels.layout import Array
from allotter_services.matching.misses import Miss
from allotter_services.matching.placer import EVERYWHERE
from allotter_services.matching.shapes import Shape
from allotter_services.rules import lifecycle
from allotter_services.rules.placing import Placement, best_case, exceeds, gang_of, least_charge
from allotter_services.rules.pool import Pool
from allotter_services.rules.sharing.rights import Rights, sponsor_of, unused_guarantee
from allotter_services.rules.sharing.victims import Clearer, Clearing


class Plan(NamedTuple):
    placement: Placement
    victims: list[Allocation]
    holds: list[Room]  # those that yield to it

    def is_immediate(self, pool: Pool) -> bool:
        return not (self.victims and pool.ledger.policy.grace)


def plan_preemption(pool: Pool, asking: Allocation, scope: Collection[str] | None = None) -> Plan | None:
    """With a `scope`, evict only for the sake of those hosts."""
    ledger = pool.ledger
    queue, priority = ledger.queues[asking.queue], asking.request.priority
    own_hold = pool.backlog.holds.get(asking.queue)
    outranks_any = min(queue.preemptible, default=priority) < priority or (
        own_hold and own_hold.waiter.request.priority < priority
    )
    may_evict_own = bool(outranks_any or pool.doomed)
    sponsor = sponsor_of(queue) if ledger.has_guarantees else None
    if not (may_evict_own or sponsor):
        return None
    for alternative, shape in enumerate(pool.shapes(asking)):
        if isinstance(best_case(pool, asking, shape), Miss):
            continue
        for gang, under in _ways(pool, asking, shape, sponsor, may_evict_own):
            found = _clear(pool, asking, gang, Rights(pool, asking, under), scope)
            if found and (under is None or not under.guarantee.keys().isdisjoint(gang.charge(found[0].members))):
                return Plan(Placement(found[0].members, alternative), found[0].victims, found[1])
    return None


def is_guaranteed(pool: Pool, asking: Allocation, shape: Shape, sponsor: Queue) -> bool:
    """Whether it is charged for any type that the guarantee names."""
    at_best = best_case(pool, asking, shape)
    return not isinstance(at_best, Miss) and not sponsor.guarantee.keys().isdisjoint(pool.ledger.tariff.charge(at_best))


def preempt(pool: Pool, asking: Allocation, plan: Plan) -> None:
    ledger = pool.ledger
    for room in [*plan.holds, *filter(None, [ledger.rooms.get(asking.name)])]:
        lifecycle.drop_room(pool, room)
    message = f"its room is needed for {asking.name}, of queue {asking.queue} and priority {asking.request.priority}"
    reason: Reason = {"code": "preempted", "message": message, "request": asking.name}
    if plan.is_immediate(pool):
        for victim in plan.victims:
            lifecycle.end(pool, victim, reason)
        lifecycle.grant(pool, asking, plan.placement)
        return
    if lifecycle.is_arriving(pool, asking):
        asking = lifecycle.enqueue(pool, asking, waiting_for(plan.victims))
    lifecycle.keep_room(pool, asking, plan.placement, plan.victims)
    for victim in plan.victims:
        lifecycle.give_notice(pool, victim, ledger.time + ledger.policy.grace, reason)


def waiting_for(victims: Collection[Allocation]) -> dict[str, str]:
    names = ", ".join(victim.name for victim, _ in zip(victims, range(3), strict=False))
    more = f" and {len(victims) - 3} more" if len(victims) > 3 else ""
    return {"code": "preempting", "message": f"room is kept for it, and it starts when {names}{more} must leave"}


def _ways(
    pool: Pool, asking: Allocation, shape: Shape, sponsor: Queue | None, may_evict_own: bool
) -> Iterator[tuple[Gang, Queue | None]]:
    """First reclaiming, with the unused guarantee as its budget; then within its own queue alone."""
    if sponsor and is_guaranteed(pool, asking, shape, sponsor):
        unused = unused_guarantee(pool.ledger, sponsor, asking)
        if min(unused.values()) >= 0 and not exceeds(least_charge(shape, asking.request.count), unused):
            yield gang_of(pool, asking, shape, unused), sponsor
    if may_evict_own:
        yield gang_of(pool, asking, shape, {}), None


def _clear(
    pool: Pool, asking: Allocation, gang: Gang, rights: Rights, scope: Collection[str] | None
) -> tuple[Clearing, list[Room]] | None:
    """Hosts with a hold that it outranks are tried last."""
    ledger, view = pool.ledger, pool.matcher.present().view
    own = ledger.rooms.get(asking.name)
    outranked = [hold for hold in pool.backlog.holds.values() if hold is not own and rights.outranks(hold)]
    held = {name for hold in outranked for name in hold.by_host}
    for lifted in ([], outranked)[: 1 + bool(outranked)]:
        for domain, members in _domains(pool, gang):

            def may_clear(name: str) -> bool:
                is_in_domain = members is None or name in members or name in view.columns.shared  # noqa: B023
                return is_in_domain and (scope is None or name in scope) and (bool(lifted) or name not in held)  # noqa: B023

            with view.trial():
                for room in [*lifted, *filter(None, [own])]:
                    view.lift(room)
                clearing = Clearer(pool, asking, gang, rights).clear(domain, may_clear)
            if clearing:
                return clearing, [
                    hold for hold in lifted if not hosts_of(clearing.members).keys().isdisjoint(hold.by_host)
                ]
    return None


def _domains(pool: Pool, gang: Gang) -> Iterator[tuple[Array, set[str] | None]]:
    """The sets of hosts that could hold the whole gang, the one with the most room now first."""
    if not gang.colocate:
        yield EVERYWHERE, None
        return
    columns = pool.matcher.columns
    now, at_best = (placer.room(gang.shape, gang.count) for placer in (pool.matcher.present(), pool.matcher.vacant()))
    possible = [rows for rows in columns.domains(gang.colocate).values() if at_best[rows].sum() >= gang.count]
    for rows in sorted(possible, key=lambda rows: -int(now[rows].sum())):
        yield rows, {entry.host.name for row in rows.tolist() if (entry := columns.by_row[row])}
