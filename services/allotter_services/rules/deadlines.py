"""Decides what has fallen due, in the order in which it did."""

from allotter import decisions
from allotter.times import to_seconds
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.timers import Timer
from allotter_services.rules import lifecycle
from allotter_services.rules.hosts import change_host
from allotter_services.rules.pool import Pool
from allotter_services.rules.questions import why_it_waits
from allotter_services.rules.sharing.serving import settle


def decide_what_is_due(pool: Pool) -> None:
    ledger = pool.ledger
    while (first := ledger.timers.first()) and first[0] <= ledger.time:
        due, timer, name = first
        if due >= pool.backlog.next_hold_at and not pool.openings:
            settle(pool, due)
        if timer is Timer.SILENCE:
            change_host(pool, name, decisions.HOST_SILENT, {"name": name}, reply=False)
        elif timer is Timer.ALLOCATION:
            _expire(pool, ledger.allocations[name], due)
        else:
            _give_up(pool, ledger.waiting[name])
        # What ends together is served together, and before anyone gives up waiting for it.
        following = ledger.timers.first()
        if not following or following[0] != due or following[1] is Timer.MAX_WAIT:
            settle(pool, due)


def _expire(pool: Pool, allocation: Allocation, due: int) -> None:
    if allocation.ends_at == due:
        lifecycle.end(pool, allocation, {"code": "expired", "message": "its duration is over"})
    elif allocation.notices and allocation.notices[0].deadline == due:
        lifecycle.end(pool, allocation, allocation.notices[0].reason)
    else:
        deadline = pool.ledger.time + pool.ledger.policy.grace
        lifecycle.give_notice(pool, allocation, deadline, {"code": "expired", "message": "its lease was not renewed"})


def _give_up(pool: Pool, waiter: Allocation) -> None:
    reason = why_it_waits(pool, waiter)
    message = f"it waited {to_seconds(waiter.request.max_wait or 0)}s, its max_wait, and {reason['message']}"
    code = "never_fits" if reason["code"] == "never_fits" else "max_wait"
    lifecycle.deny(pool, waiter, reason | {"code": code, "message": message})
