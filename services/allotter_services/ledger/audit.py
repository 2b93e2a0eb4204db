"""The invariants of a ledger and of each decision, for tests and for operators."""

from collections.abc import Iterator

from allotter import decisions
from allotter.decisions import Decision
from allotter.times import parse_time
from allotter_services.ledger.claims import claims_of, hosts_of, read_members
from allotter_services.ledger.fit import misfit
from allotter_services.ledger.ledger import Ledger
from allotter_services.ledger.resources import Tally, add_to

_NEED_LIVE = (decisions.RENEWED, decisions.REVOKING, decisions.REPRIEVED, decisions.REVOKED, decisions.RELEASED)


def audit_decision(ledger: Ledger, decision: Decision) -> list[str]:
    """What is wrong with a decision as the next one. Ask before applying it."""
    return [f"decision {decision['id']}: {fault}" for fault in _decision_faults(ledger, decision)]


def audit(ledger: Ledger) -> list[str]:
    """What is wrong with the state: totals that do not add up, and orphans."""
    return list(_orphans(ledger)) or [*_host_faults(ledger), *_pool_faults(ledger), *_queue_faults(ledger)]


def _decision_faults(ledger: Ledger, decision: Decision) -> Iterator[str]:
    if int(decision["id"]) != ledger.sequence + 1:
        yield f"follows decision {ledger.sequence}"
    if parse_time(decision["time"]) < ledger.time:
        yield "its time runs backwards"
    kind, data = decision["type"], decision["data"]
    if not kind.startswith("allotter.allocation."):
        return
    name = data["name"]
    known = ledger.find(name)
    if kind == decisions.GRANTED and name in ledger.allocations:
        yield f"{name} is granted twice"
    elif "request" in data and known:
        yield f"the name {name} is already in use"
    elif "request" not in data and (known is None or str(known.id) != data["allocation_id"]):
        yield f"there is no allocation {name} with id {data['allocation_id']}"
    elif kind in _NEED_LIVE and "members" in data and name not in ledger.allocations:
        yield f"{name} was never granted"
    elif kind == decisions.GRANTED:
        yield from _grant_faults(ledger, decision)


def _grant_faults(ledger: Ledger, decision: Decision) -> Iterator[str]:
    data = decision["data"]
    members = read_members(data["members"], ledger.types)
    if fault := misfit(members, ledger.hosts, ledger.types):
        yield f"granting {data['name']} overcommits: {fault}"
        return
    request = ledger.requests.read(data["request"]) if "request" in data else ledger.waiting[data["name"]].request
    if request.adopted:  # it already runs, whatever the limits say
        return
    for name, amount in ledger.tariff.charge(members).items():
        for queue in ledger.queues[data["queue"]].lineage:
            if name in queue.limit and queue.used.get(name, 0) + amount > queue.limit[name]:
                yield f"granting {data['name']} takes queue {queue.path} past its limit of {name}"
            by_user = queue.used_by_user.get(request.user, {}).get(name, 0)
            if request.user and name in queue.user_limit and by_user + amount > queue.user_limit[name]:
                yield f"granting {data['name']} takes its user past the limit of {name} in queue {queue.path}"


def _orphans(ledger: Ledger) -> Iterator[str]:
    placed = [(it.name, it.members) for it in ledger.allocations.values()]
    for name, members in placed + [(name, room.members) for name, room in ledger.rooms.items()]:
        yield from (f"{name} is on {host}, which is gone" for host in hosts_of(members) if host not in ledger.hosts)
        for claim in claims_of(members):
            if claim.host in ledger.hosts and claim.path not in ledger.hosts[claim.host].tree.index:
                yield f"{name} claims {claim.provider}, which is gone"
    for allocation in (*ledger.allocations.values(), *ledger.waiting.values()):
        if allocation.queue not in ledger.queues:
            yield f"{allocation.name} is in queue {allocation.queue}, which is gone"
    yield from (f"room is kept for {name}, which does not wait" for name in ledger.rooms if name not in ledger.waiting)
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
        usage.functions = host.usage.functions
        if usage != host.usage or list(host.allocations) != residents[host.name]:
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
