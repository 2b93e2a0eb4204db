"""Answers a request: grant it, evict for it, queue it or deny it."""

from typing import NamedTuple

from allotter import limits
from allotter_services.ledger.allocations import Allocation
from allotter_services.rules import lifecycle
from allotter_services.rules.admission import receive
from allotter_services.rules.placing import Placement, place_now
from allotter_services.rules.pool import Pool
from allotter_services.rules.reasons import Reason, why_not
from allotter_services.rules.sharing.preemption import Plan, plan_preemption, preempt

_BACKLOG_FULL = {"code": "backlog_full", "message": f"it does not fit now, and {limits.BACKLOG} requests already wait"}


class Unmet(NamedTuple):
    reason: Reason
    waits: bool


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
    return (waits and plan_preemption(pool, asking)) or Unmet(why_not(pool, asking, outcome), waits)
