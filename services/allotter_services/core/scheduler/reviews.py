"""A request that could evict no one when it came may be able to once something has changed.

A plan that fails is dear, so each review of a queue stops after a fixed effort. That effort is far greater after
`pool.configure` and once a minute.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.gangs import budget_array
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.placer import NO_BUDGET
from allotter_services.core.placement.shortlist import START
from allotter_services.core.scheduler.backlog import Board, Mark, place_of
from allotter_services.core.scheduler.fairness import sponsor_of, standing, unused_guarantee
from allotter_services.core.scheduler.limits import is_limited
from allotter_services.core.scheduler.openings import Openings
from allotter_services.core.scheduler.placing import could_ever_fit
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.scheduler.preemption import is_guaranteed, plan_preemption, preempt
from allotter_services.core.scheduler.rights import Effort

# In hosts looked at in vain.
_USUAL_EFFORT, _THOROUGH_EFFORT, _FAILED_PLAN = 32, 4096, 6


class Grounds(NamedTuple):
    """Which requests of a queue might evict, for one of the two reasons that they can."""

    mark: Mark
    is_eligible: Callable[[Allocation], bool]
    budget: Callable[[], Array]
    above_priority: int
    is_everywhere: bool  # or only on the hosts that opened


def review_preemption(pool: Pool, openings: Openings) -> None:
    hopeful = [board for board in pool.backlog.boards.values() if _outranks_own_work(board) or _is_owed(pool, board)]
    for board in _in_turn(pool, hopeful) if hopeful else hopeful:
        if _is_owed(pool, board):
            _review(pool, board, _reclaiming(pool, board, openings), openings)
        if _outranks_own_work(board):
            _review(pool, board, _evicting(pool, board, openings), openings)


def _in_turn(pool: Pool, boards: list[Board]) -> list[Board]:
    return sorted(boards, key=lambda it: (standing(pool.ledger, it.queue), it.queue.path))


def _outranks_own_work(board: Board) -> bool:
    return bool(board.priorities) and board.queue.runs_below(max(board.priorities))


def _is_owed(pool: Pool, board: Board) -> bool:
    """Whether the queue is under its guarantee in some type, and over it in none."""
    sponsor = sponsor_of(board.queue) if pool.ledger.has_guarantees else None
    if sponsor is None:
        return False
    unused = [amount - sponsor.used.get(name, 0) for name, amount in sponsor.guarantee.items()]
    return min(unused) >= 0 and max(unused) > 0


def _evicting(pool: Pool, board: Board, openings: Openings) -> Grounds:
    is_relieved = openings.quotas or (is_limited(board.queue) and bool(openings.queues))
    lowest = min(board.queue.preemptible)
    return Grounds(Mark.CANNOT_EVICT, lambda it: could_ever_fit(pool, it), lambda: NO_BUDGET, lowest, is_relieved)


def _reclaiming(pool: Pool, board: Board, openings: Openings) -> Grounds:
    sponsor = sponsor_of(board.queue) or board.queue

    def is_eligible(waiter: Allocation) -> bool:
        return any(is_guaranteed(pool, waiter, shape, sponsor) for shape in pool.shapes(waiter))

    def budget() -> Array:
        unused = unused_guarantee(pool.ledger, sponsor)
        return budget_array(pool.matcher.present(), {name: max(0, amount) for name, amount in unused.items()})

    is_relieved = any(sponsor in queue.lineage for queue in openings.queues.values())
    return Grounds(
        Mark.CANNOT_RECLAIM, is_eligible, budget, -UNLIMITED, is_relieved or openings.quotas or openings.borrowing
    )


def _review(pool: Pool, board: Board, grounds: Grounds, openings: Openings) -> None:
    scope: Collection[str] | None = None if grounds.is_everywhere or openings.thorough else openings.hosts
    after, effort = START, Effort(_THOROUGH_EFFORT if openings.thorough else _USUAL_EFFORT)
    while effort.left > 0 and (scope is None or scope):
        mark = pool.backlog.marks[grounds.mark]
        line = board.shortlist.first_unmarked(after, grounds.budget(), grounds.mark, mark)
        if line is None or line.first.request.priority <= grounds.above_priority:
            return
        waiter, after = line.first, place_of(line.first)
        if not grounds.is_eligible(waiter):
            board.shortlist.mark(line, grounds.mark, mark)
        elif plan := plan_preemption(pool, waiter, scope if waiter.request.count == 1 else None, effort):
            preempt(pool, waiter, plan)
        else:
            effort.left -= _FAILED_PLAN
