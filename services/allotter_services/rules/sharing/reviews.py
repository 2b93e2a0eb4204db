"""A request that could evict no one when it came may be able to once something has changed."""

from collections.abc import Callable, Collection

from allotter_services.ledger.allocations import Allocation
from allotter_services.matching.gangs import budget_array
from allotter_services.matching.kernels.layout import UNLIMITED, Array
from allotter_services.matching.placer import NO_BUDGET
from allotter_services.matching.shortlist import START
from allotter_services.rules.placing import could_ever_fit
from allotter_services.rules.pool import Openings, Pool
from allotter_services.rules.sharing.backlog import Board, Mark, place_of
from allotter_services.rules.sharing.limits import is_limited
from allotter_services.rules.sharing.preemption import is_guaranteed, plan_preemption, preempt
from allotter_services.rules.sharing.rights import has_borrowed, sponsor_of, standing, unused_guarantee

_FAILURES_PER_QUEUE = 2  # a plan that fails has looked at every possible victim, so a review stops early


def review_preemption(pool: Pool, openings: Openings) -> None:
    ledger, boards = pool.ledger, pool.backlog.boards
    may_reclaim = ledger.has_guarantees and any(map(has_borrowed, ledger.queues.values()))
    hopeful = [board for board in boards.values() if may_reclaim or _outranks_own_work(board)]
    for board in sorted(hopeful, key=lambda it: (standing(ledger, it.queue), it.queue.path)):
        if may_reclaim:
            _review_guarantee(pool, board, openings)
        if _outranks_own_work(board):
            is_relieved = openings.quotas or (is_limited(board.queue) and bool(openings.queues))
            lowest = min(board.queue.preemptible)
            scope = None if is_relieved else openings.hosts
            _review(
                pool, board, Mark.CANNOT_EVICT, lambda it: could_ever_fit(pool, it), lambda: NO_BUDGET, lowest, scope
            )


def _outranks_own_work(board: Board) -> bool:
    running = board.queue.preemptible
    return bool(running and board.lines) and max(board.priorities) > min(running)


def _review_guarantee(pool: Pool, board: Board, openings: Openings) -> None:
    sponsor = sponsor_of(board.queue)
    if sponsor is None or any(sponsor.used.get(name, 0) > amount for name, amount in sponsor.guarantee.items()):
        return

    def is_eligible(waiter: Allocation) -> bool:
        return any(is_guaranteed(pool, waiter, shape, sponsor) for shape in pool.shapes(waiter))

    def budget() -> Array:
        unused = unused_guarantee(pool.ledger, sponsor)
        return budget_array(pool.matcher.present(), {name: max(0, amount) for name, amount in unused.items()})

    is_relieved = openings.quotas or any(sponsor in queue.lineage for queue in openings.queues.values())
    _review(pool, board, Mark.CANNOT_RECLAIM, is_eligible, budget, -UNLIMITED, None if is_relieved else openings.hosts)


def _review(
    pool: Pool,
    board: Board,
    kind: Mark,
    is_eligible: Callable[[Allocation], bool],
    budget: Callable[[], Array],
    above_priority: int,
    scope: Collection[str] | None,
) -> None:
    """Plan for the queue's first eligible requests, for as long as that succeeds."""
    after, failures = START, 0
    while failures < _FAILURES_PER_QUEUE:
        mark = pool.backlog.marks[kind]
        line = board.shortlist.first_unmarked(after, budget(), kind, mark)
        if line is None or line.first.request.priority <= above_priority:
            return
        waiter, after = line.first, place_of(line.first)
        if not is_eligible(waiter):
            board.shortlist.mark(line, kind, mark)
        elif plan := plan_preemption(pool, waiter, scope if waiter.request.count == 1 else None):
            preempt(pool, waiter, plan)
        else:
            failures += 1
