"""Answers a request: grant it, evict for it, queue it or deny it."""

from typing import Final

from allotter import limits
from allotter_services.ledger.allocations import Allocation
from allotter_services.rules import lifecycle
from allotter_services.rules.admission import receive
from allotter_services.rules.placing import Placement, place_now
from allotter_services.rules.pool import Pool
from allotter_services.rules.reasons import Why, why_not
from allotter_services.rules.sharing.fairness import outranks_own_queue
from allotter_services.rules.sharing.preemption import Plan, plan_preemption, preempt

_BACKLOG_FULL: Final = {
    "code": "backlog_full",
    "message": f"it does not fit now, and {limits.BACKLOG} requests already wait",
}


class Unmet:
    def __init__(self, reason: Why, waits: bool) -> None:
        self.reason, self.waits = reason, waits


def request(pool: Pool, data: object) -> None:
    asking = receive(pool, data)
    answer = find_answer(pool, asking)
    if isinstance(answer, Placement):
        lifecycle.grant(pool, asking, answer)
    elif isinstance(answer, Plan):
        preempt(pool, asking, answer)
    elif answer.waits:
        lifecycle.enqueue(pool, asking, answer.reason)
    else:
        lifecycle.deny(pool, asking, answer.reason)


def find_answer(pool: Pool, asking: Allocation) -> Placement | Plan | Unmet:
    """Changes nothing."""
    outcome = place_now(pool, asking)
    if isinstance(outcome, Placement):
        return outcome
    waits = asking.request.wait and asking.request.max_wait != 0
    if waits and len(pool.ledger.waiting) >= limits.BACKLOG:
        return Unmet(_BACKLOG_FULL, waits=False)
    may_evict = waits and (pool.ledger.has_guarantees or outranks_own_queue(pool, asking))
    return (may_evict and plan_preemption(pool, asking)) or Unmet(why_not(pool, asking, outcome), waits)
