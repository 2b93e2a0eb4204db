"""Plans evictions for a request that does not fit, and carries them out."""

from collections.abc import Collection, Iterator

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.model.events import Earmarked, Queued
from allotter_services.core.model.reasons import Preempted
from allotter_services.core.model.resources import exceeds
from allotter_services.core.placement.gangs import Gang
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.fairness import outranks_own_queue, sponsor_of, unused_guarantee
from allotter_services.core.scheduler.lending import lenders
from allotter_services.core.scheduler.placing import best_case, gang_of, least_charge
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.scheduler.rights import Effort, Rights
from allotter_services.core.scheduler.victims import Clearer, Clearing
from allotter_services.core.state.queues import Queue


def plan_preemption(
    pool: Pool, asking: Allocation, scope: Collection[str] | None = None, effort: Effort | None = None
) -> Plan | None:
    """With a `scope`, evict only for the sake of those hosts."""
    ledger = pool.ledger
    may_evict_own = outranks_own_queue(pool, asking)
    sponsor = sponsor_of(ledger.queues[asking.queue]) if ledger.has_guarantees else None
    if not (ledger.policy.preempt and (may_evict_own or sponsor)):
        return None
    if (max_wait := asking.request.max_wait) and asking.since + max_wait < ledger.time + ledger.policy.grace:
        return None  # it would give up before its victims left
    for alternative, shape in enumerate(pool.shapes(asking)):
        if isinstance(best_case(pool, asking, shape), Miss):
            continue
        for gang, under in _ways(pool, asking, shape, sponsor, may_evict_own):
            found = _clear(pool, asking, gang, Rights(pool, asking, under), scope, effort or Effort(UNLIMITED))
            if found is None:
                continue
            (members, victims), holds = found
            is_entitled = under is None or not under.guarantee.keys().isdisjoint(gang.charge(members))
            if is_entitled and lifecycle.is_writable(ledger.policy, members, sum(len(it.name) + 3 for it in victims)):
                return Plan(members, alternative, victims, holds)
    return None


def is_guaranteed(pool: Pool, asking: Allocation, shape: Shape, sponsor: Queue) -> bool:
    """Whether it is charged for any type that the guarantee names."""
    at_best = best_case(pool, asking, shape)
    return not isinstance(at_best, Miss) and not sponsor.guarantee.keys().isdisjoint(
        pool.ledger.charger.charge(at_best)
    )


def preempt(pool: Pool, asking: Allocation, plan: Plan) -> None:
    ledger = pool.ledger
    for room in [*plan.yielding, *filter(None, [ledger.earmarks.get(asking.name)])]:
        lifecycle.drop_earmark(pool.recorder, room)
    if not (plan.victims and ledger.policy.grace):
        for victim in plan.victims:
            lifecycle.end(pool.recorder, victim, _because_of(asking))
        lifecycle.grant(pool.recorder, asking, plan.members, plan.alternative)
        return
    if asking.name not in ledger.waiting:
        pool.recorder.emit(Queued(asking, plan.reason()), is_reply=True)
    pool.recorder.emit(Earmarked(asking, plan.members, plan.alternative, tuple(plan.victims)))
    for victim in plan.victims:
        lifecycle.give_notice(pool.recorder, victim, ledger.time + ledger.policy.grace, _because_of(asking))


def _because_of(asking: Allocation) -> Preempted:
    return Preempted(request=asking.name, queue=asking.queue, priority=asking.request.priority)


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
    pool: Pool, asking: Allocation, gang: Gang, rights: Rights, scope: Collection[str] | None, effort: Effort
) -> tuple[Clearing, list[Earmark]] | None:
    """Hosts with a hold that it outranks are tried last."""
    view, own = pool.matcher.present().view, pool.ledger.earmarks.get(asking.name)
    outranked = [hold for hold in pool.backlog.holds.values() if hold is not own and rights.outranks(hold)]
    held = pool.matcher.columns.rows_of(name for hold in outranked for name in hold.by_host)
    lent = lenders(pool, asking)
    for lifted in ([], outranked)[: 1 + bool(outranked)]:
        with view.trial():
            for room in [*lifted, *filter(None, [own])]:
                view.lift(room)
            hopeful, scarce = _hopeful_hosts(pool, gang, rights)
            if not (lifted or hopeful.any()):
                continue
            hopeful[held] &= bool(lifted)
            for domain in _domains(pool, gang):
                hosts = _in_order(pool, rights.candidates(effort, scarce), hopeful, domain, scope)
                clearing = _by_borrowing(pool, asking, gang, rights, domain, lent) if lent else None
                with view.trial():
                    clearing = clearing or Clearer(pool, asking, gang, rights, effort).clear(domain, hosts)
                if clearing:
                    used = hosts_of(clearing.members).keys()
                    return clearing, [hold for hold in lifted if not used.isdisjoint(hold.by_host)]
    return None


def _by_borrowing(
    pool: Pool, asking: Allocation, gang: Gang, rights: Rights, domain: Array, lent: list[Earmark]
) -> Clearing | None:
    """Short work needs no victim if it fits in lent room, as it may once a hold has yielded or begun to lend."""
    view = pool.matcher.present().view
    with view.trial():
        for room in lent:
            view.lift(room)
        clearing = Clearer(pool, asking, gang, rights, Effort(1)).clear(domain, iter(()))
    return clearing if clearing and not clearing.victims else None


def _hopeful_hosts(pool: Pool, gang: Gang, rights: Rights) -> tuple[Array, list[str]]:
    """By row, whether evictions might make room for a member; and the types of which no host has enough free."""
    columns, view = pool.matcher.columns, pool.matcher.present().view
    hopeful: Array = pool.matcher.vacant().count_members(gang.shape, 1) > 0
    scarce = []
    view.sync()
    # On a device with parts, a victim may block a type that it is not charged for.
    for name, amount in () if columns.hosts_with_parts else gang.shape.least_charge.items():
        column = columns.type_columns[name]
        if not columns.tables.shared_types[column]:
            free = view.levels.summary["total"][: len(hopeful), column]
            hopeful &= free >= max(0, min(amount - rights.most(name), UNLIMITED))
            scarce += [name] if int(free.max()) < amount else []
    return hopeful, scarce


def _in_order(
    pool: Pool, candidates: Iterator[Allocation], hopeful: Array, domain: Array, scope: Collection[str] | None
) -> Iterator[str]:
    """The hosts worth clearing, by their cheapest victim."""
    columns = pool.matcher.columns
    if len(domain):
        hopeful = hopeful & np.isin(np.arange(len(hopeful)), domain)
    for name in (name for it in candidates for name in hosts_of(it.members)) if scope is None else sorted(scope):
        if name in columns.shared or (name in columns.entries and hopeful[columns.entries[name].row]):
            yield name


def _domains(pool: Pool, gang: Gang) -> list[Array]:
    """The sets of hosts that could hold the whole gang, the one with the most room now first."""
    if not gang.colocate:
        return [EVERYWHERE]
    now, at_best = (
        placer.count_members(gang.shape, gang.count) for placer in (pool.matcher.present(), pool.matcher.vacant())
    )
    possible = [
        rows for rows in pool.matcher.columns.domains(gang.colocate).values() if at_best[rows].sum() >= gang.count
    ]
    return sorted(possible, key=lambda rows: -int(now[rows].sum()))
