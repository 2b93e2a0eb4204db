"""Holds: a request that has waited long enough keeps the resources that it needs as they come free."""

from allotter_services.matching.gangs import budget_array
from allotter_services.matching.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.matching.placer import NO_BUDGET
from allotter_services.matching.shortlist import START
from allotter_services.rules import lifecycle
from allotter_services.rules.placing import Placement, place_with
from allotter_services.rules.pool import Pool
from allotter_services.rules.sharing.backlog import Board, Mark, place_of
from allotter_services.rules.sharing.limits import binding, budget_of, headrooms, is_limited


def queue_budget(pool: Pool, board: Board) -> Array:
    if not is_limited(board.queue):
        return NO_BUDGET
    return budget_array(pool.matcher.present(), budget_of(headrooms(pool.ledger, board.queue, "")))


def place_holds(pool: Pool, now: int) -> None:
    """Give each queue that has no hold one for its first overdue request that could fit on emptied hosts."""
    ledger, backlog = pool.ledger, pool.backlog
    overdue_since = now - ledger.policy.hold_after
    next_since, backlog.has_overdue = UNLIMITED, False
    for path in sorted(backlog.boards.keys() - backlog.holds.keys()):
        board = backlog.boards[path]
        if not _place_hold(pool, board, overdue_since):
            next_since = min(next_since, board.shortlist.earliest_since(later_than=overdue_since))
            backlog.has_overdue = backlog.has_overdue or board.shortlist.earliest_since(later_than=-1) <= overdue_since
    backlog.next_hold_at = next_since + ledger.policy.hold_after


def drop_holds_kept_back(pool: Pool) -> bool:
    """A request kept back by a limit holds nothing. Returns whether there was one."""
    ledger, holds = pool.ledger, sorted(pool.backlog.holds.items())
    kept_back = [
        it for path, it in holds if binding(headrooms(ledger, ledger.queues[path], it.waiter.request.user), it.charge)
    ]
    for hold in kept_back:
        lifecycle.drop_room(pool, hold)
    return bool(kept_back)


def _place_hold(pool: Pool, board: Board, overdue_since: int) -> bool:
    after, budget, mark = START, queue_budget(pool, board), pool.backlog.marks[Mark.CANNOT_HOLD]
    while line := board.shortlist.first_unmarked(after, budget, Mark.CANNOT_HOLD, mark, overdue_since):
        waiter = line.first
        outcome = place_with(pool, pool.matcher.emptied(), waiter)
        if isinstance(outcome, Placement):
            lifecycle.keep_room(pool, waiter, outcome, [])
            return True
        is_capped = pool.shapes(waiter)[0].constraints.max_concurrent
        if not (is_capped or any(miss.verdict == Verdict.BUDGET for miss in outcome)):
            board.shortlist.mark(line, Mark.CANNOT_HOLD, mark)
        after = place_of(waiter)
    return False
