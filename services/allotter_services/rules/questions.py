"""Commands that only ask: why a request waits, and what answer one would get."""

from typing import Any

from allotter import decisions
from allotter.commands import DryRun, Explain
from allotter.times import format_time
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.claims import write_members
from allotter_services.rules import lifecycle
from allotter_services.rules.admission import admit_request, arrival
from allotter_services.rules.placing import Placement, place_now
from allotter_services.rules.pool import Pool
from allotter_services.rules.reasons import Why, why_not
from allotter_services.rules.refusals import Rejected, unknown
from allotter_services.rules.requests import Unmet, find_answer
from allotter_services.rules.sharing.backlog import place_of
from allotter_services.rules.sharing.preemption import Plan, waiting_for


def explain(pool: Pool, command: Explain) -> None:
    ledger, name = pool.ledger, command.name
    if (allocation := ledger.find(name)) is None:
        raise unknown("live or waiting allocation", name)
    data: dict[str, Any] = {
        "name": name,
        "allocation_id": str(allocation.id),
        "queue": allocation.queue,
        "since": format_time(allocation.since),
    }
    if name in ledger.waiting:
        place = place_of(allocation)
        ahead = sum(other.queue == allocation.queue and place_of(other) < place for other in ledger.waiting.values())
        data |= {"state": "waiting", "place": ahead + 1, "waiting": ledger.queues[allocation.queue].waiting}
        data |= {"reason": why_it_waits(pool, allocation)}
        data |= {"holds": list(ledger.rooms[name].by_host)} if name in ledger.rooms else {}
    else:
        data |= (
            {"state": "revoking", "reason": allocation.notices[0].reason}
            if allocation.notices
            else {"state": "granted"}
        )
    pool.emit(decisions.EXPLAINED, name, data, reply=True)


def why_it_waits(pool: Pool, waiter: Allocation) -> Why:
    room = pool.ledger.rooms.get(waiter.name)
    if room and room.preempting:
        return waiting_for(room.victims.values())
    outcome = place_now(pool, waiter)
    if isinstance(outcome, Placement):
        return {
            "code": "search_limit",
            "message": "an earlier search gave up on it; it is tried again when room is next freed",
        }
    return why_not(pool, waiter, outcome)


def dry_run(pool: Pool, command: DryRun) -> None:
    try:
        asking = arrival(pool, command.name, admit_request(pool, command))
    except Rejected as rejected:
        data = {"outcome": "rejected", "reason": rejected.reason}
    else:
        data = _preview(pool, asking, find_answer(pool, asking))
    pool.emit(decisions.PREVIEWED, command.name, {"name": command.name} | data, reply=True)


def _preview(pool: Pool, asking: Allocation, answer: Placement | Plan | Unmet) -> dict[str, Any]:
    if isinstance(answer, Unmet):
        return {"outcome": "queued" if answer.waits else "denied", "reason": answer.reason}
    if isinstance(answer, Plan):
        victims = {"victims": [victim.name for victim in answer.victims]}
        if answer.is_immediate(pool):
            return _preview(pool, asking, answer.placement) | victims
        return {"outcome": "queued", "reason": waiting_for(answer.victims)} | victims
    members = write_members(answer.members)
    if not lifecycle.is_writable(pool, members):
        return {"outcome": "rejected", "reason": lifecycle.too_large(pool)}
    alternative = lifecycle.name_alternative(asking, answer) if "alternatives" in asking.request.written else {}
    return {"outcome": "granted", "members": members} | alternative
