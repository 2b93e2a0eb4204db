"""When capacity comes free, going by the durations and notices of the work that has it."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, claims_of, members_by_host
from allotter_services.core.placement.contest import FOREVER, leaves_at, size_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger


def met_at(ledger: Ledger, hold: Earmark) -> int:
    return max(free_at(ledger, hold.members, hold.waiter), wait_under_limits(ledger, hold))


def free_at(ledger: Ledger, members: Members, waiter: Allocation) -> int:
    by_host = members_by_host(members)
    return max([wait_on_host(ledger, ledger.hosts[name], there, waiter)[0] for name, there in by_host.items()])


def delay_of(ledger: Ledger, members: Members, waiter: Allocation) -> int:
    """How long until it could start there. If that is not known, it might be at once."""
    moment = free_at(ledger, members, waiter)
    return 0 if moment == FOREVER else max(0, moment - ledger.time)


def wait_on_host(ledger: Ledger, host: Host, members: Members, waiter: Allocation) -> tuple[int, int]:
    """When these members' part of a host is free, and the size of the work in the way. Guests can go at any time."""
    taken, sizes = host.usage.cells, host.lots.cell_sizes
    short = {cell: taken[cell] + amount - sizes[cell] for cell, amount in host.cells_of(members).items()}
    for claim in claims_of(members) if host.tree.frame.has_parts else []:
        for rival in host.tree.frame.rivals(host.tree.index[claim.path]) if claim.host == host.name else []:
            short.update({lot.cell: taken[lot.cell] for lots in host.lots.by_provider[rival].values() for lot in lots})
    short = {cell: amount for cell, amount in short.items() if amount > 0}
    work = list(host.allocations.values()) if short else []
    moment = size = 0
    for ends_at, at in sorted(
        [(0 if waiter.id in it.grant.lent_by else leaves_at(it), at) for at, it in enumerate(work)]
    ):
        is_in_the_way = False
        for cell, amount in host.cells_of(work[at].members_on(host.name)).items():
            if cell in short:
                is_in_the_way, short[cell] = True, short[cell] - amount
                if short[cell] <= 0:
                    del short[cell]
        if is_in_the_way and ends_at:
            moment, size = ends_at, size + size_of(work[at].charge, ledger)
        if not short:
            break
    return FOREVER if short else moment, size


def wait_under_limits(ledger: Ledger, earmark: Earmark) -> int:
    """When its queues and its user have the headroom for it."""
    moment, user = 0, earmark.waiter.request.user
    for queue in ledger.queues[earmark.waiter.queue].lineage:
        by_user = queue.used_by_user.get(user, {})
        for limit, used, only_of in ((queue.limit, queue.used, None), (queue.user_limit, by_user, user)):
            for name, most in limit.items():
                short = used.get(name, 0) + earmark.charge[name] - most if name in earmark.charge else 0
                for ends_at, _, allocation in queue.ending:
                    if short <= 0:
                        break
                    if only_of in (None, allocation.request.user) and name in allocation.charge:
                        moment, short = max(moment, ends_at), short - allocation.charge[name]
                if short > 0:
                    return FOREVER
    return moment
