"""What is wrong with a recorded decision, as the next one of a ledger."""

from collections.abc import Iterator

from allotter import decisions
from allotter.decisions import Decision
from allotter.times import parse_time
from allotter_services.codec.fields import Data, read_grant
from allotter_services.core.model.claims import read_members
from allotter_services.core.state.fit import misfit
from allotter_services.core.state.ledger import Ledger

_NEED_LIVE = (decisions.RENEWED, decisions.REVOKING, decisions.REPRIEVED, decisions.REVOKED, decisions.RELEASED)


def audit_decision(ledger: Ledger, decision: Decision) -> list[str]:
    """Ask before applying it."""
    return [f"decision {decision['id']}: {fault}" for fault in _faults(ledger, decision)]


def _faults(ledger: Ledger, decision: Decision) -> Iterator[str]:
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
        yield from _grant_faults(ledger, data, decision["engine"])


def _grant_faults(ledger: Ledger, data: Data, engine: str) -> Iterator[str]:
    if fault := misfit(read_members(data["members"], ledger.types), ledger.hosts, ledger.types):
        yield f"granting {data['name']} overcommits: {fault}"
        return
    request = ledger.requests.read(data["request"]) if "request" in data else ledger.waiting[data["name"]].request
    if request.adopted:  # it already runs, whatever the limits say
        return
    for name, amount in read_grant(ledger, data, ledger.time).charge.held.items():
        for queue in ledger.queues[data["queue"]].lineage:
            if name in queue.limit and queue.used.get(name, 0) + amount > queue.limit[name]:
                yield f"granting {data['name']} takes queue {queue.path} past its limit of {name}"
            by_user = queue.used_by_user.get(request.user, {}).get(name, 0)
            is_bound = request.user or engine not in ("1", "2")  # those left work with no user unlimited
            if is_bound and name in queue.user_limit and by_user + amount > queue.user_limit[name]:
                yield f"granting {data['name']} takes its user past the limit of {name} in queue {queue.path}"
