"""The invariants of a ledger, for tests and for operators."""

from collections.abc import Iterator

from allotter_services.core.model.claims import claims_of, hosts_of
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.state.ledger import Ledger


def audit(ledger: Ledger) -> list[str]:
    """What is wrong with the state: totals that do not add up, and orphans."""
    return list(_orphans(ledger)) or [*_host_faults(ledger), *_pool_faults(ledger), *_queue_faults(ledger)]


def _orphans(ledger: Ledger) -> Iterator[str]:
    placed = [(it.name, it.members) for it in ledger.allocations.values()]
    placed += [(f"booking {it.name}", it.members) for it in ledger.bookings.values()]
    for name, members in placed + [(name, earmark.members) for name, earmark in ledger.earmarks.items()]:
        yield from (f"{name} is on {host}, which is gone" for host in hosts_of(members) if host not in ledger.hosts)
        for claim in claims_of(members):
            if claim.host in ledger.hosts and claim.path not in ledger.hosts[claim.host].tree.index:
                yield f"{name} claims {claim.provider}, which is gone"
    for allocation in (*ledger.allocations.values(), *ledger.waiting.values()):
        if allocation.queue not in ledger.queues:
            yield f"{allocation.name} is in queue {allocation.queue}, which is gone"
    yield from (
        f"capacity is earmarked for {name}, which does not wait"
        for name in ledger.earmarks
        if name not in ledger.waiting
    )
    yield from (f"{name} is both live and waiting" for name in ledger.waiting if name in ledger.allocations)


def _host_faults(ledger: Ledger) -> Iterator[str]:
    residents: dict[str, list[str]] = {name: [] for name in ledger.hosts}
    for allocation in ledger.allocations.values():
        for name in hosts_of(allocation.members):
            residents[name].append(allocation.name)
    for host in ledger.hosts.values():
        usage = host.lots.unused()
        for allocation in map(ledger.allocations.__getitem__, residents[host.name]):
            host.post_members(usage, allocation.members, allocation.profile, +1)
        is_same = all(getattr(usage, part) == getattr(host.usage, part) for part in ("cells", "items", "profiles"))
        if not is_same or list(host.allocations) != residents[host.name]:
            yield f"the usage of {host.name} is not the sum of its allocations"


def _pool_faults(ledger: Ledger) -> Iterator[str]:
    capacity: Tally = {}
    used: Tally = {}
    for host in ledger.hosts.values():
        add_to(capacity, host.capacity())
    for allocation in ledger.allocations.values():
        for claim in claims_of(allocation.members):
            add_to(used, claim.amounts.held)
    if capacity != ledger.capacity:
        yield "the pool's capacity is not the sum of its hosts"
    if used != ledger.used:
        yield "the pool's usage is not the sum of its allocations"


def _queue_faults(ledger: Ledger) -> Iterator[str]:
    charged: dict[str, Tally] = {path: {} for path in ledger.queues}
    counts = {path: [0, 0] for path in ledger.queues}
    for column, allocations in enumerate((ledger.allocations, ledger.waiting)):
        for allocation in allocations.values():
            for queue in ledger.queues[allocation.queue].lineage:
                add_to(charged[queue.path], allocation.charge)
                counts[queue.path][column] += 1
    for path, queue in ledger.queues.items():
        if (queue.used, [queue.running, queue.waiting]) != (charged[path], counts[path]):
            yield f"the usage of queue {path} is not the sum of its allocations"
