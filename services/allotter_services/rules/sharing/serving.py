"""After anything opens, serves the backlog until nothing more can be granted.

Which requests are tried depends only on the ledger and on what opened. The marks that the backlog keeps skip only
attempts that are certain to fail, so a backlog that has lost them decides the same.
"""

from collections.abc import Callable

from allotter_services.ledger.allocations import Allocation
from allotter_services.matching.kernels.layout import NONE, UNLIMITED, Array
from allotter_services.matching.shortlist import START, Place
from allotter_services.rules import lifecycle
from allotter_services.rules.placing import Placement, place_now
from allotter_services.rules.pool import Openings, Pool
from allotter_services.rules.sharing import holds, kept, reviews
from allotter_services.rules.sharing.backlog import Board, Line, place_of
from allotter_services.rules.sharing.lending import lendable
from allotter_services.rules.sharing.rights import standing


def settle(pool: Pool) -> None:
    ledger = pool.ledger
    while True:
        while openings := pool.openings:
            pool.openings = None
            if ledger.waiting:
                _serve(pool, openings)
        if ledger.has_limits and pool.backlog.holds:
            holds.drop_holds_kept_back(pool)
        if not pool.openings:
            break
    if ledger.time >= pool.backlog.next_hold_at:
        holds.place_holds(pool)


def _serve(pool: Pool, openings: Openings) -> None:
    ledger, backlog = pool.ledger, pool.backlog
    freed = pool.matcher.present().columns.rows_of(openings.hosts)
    relieved = {
        above for queue in openings.queues.values() for above in queue.lineage if above.limit or above.user_limit
    }

    def is_loosened(board: Board) -> bool:
        return openings.quotas or (bool(relieved) and not relieved.isdisjoint(board.queue.lineage))

    if ledger.rooms:
        kept.serve_rooms(pool, freed, anywhere=openings.quotas or bool(relieved))
        if more := pool.openings:  # room that was kept and is open again is served together with the rest
            more.hosts, more.queues = openings.hosts | more.hosts, openings.queues | more.queues
            more.quotas |= openings.quotas
            return
    _take_turns(pool, list(backlog.boards.values()), freed, is_loosened, NONE)
    if backlog.holds and (timed := [board for board in backlog.boards.values() if board.timed]):
        _backfill(pool, timed)
    reviews.review_preemption(pool, openings)
    if backlog.has_overdue:
        backlog.next_hold_at = 0


def _take_turns(
    pool: Pool, boards: list[Board], freed: Array, is_loosened: Callable[[Board], bool], longest: int
) -> None:
    """The queue with the lowest share goes next; within it the highest priority, and then the oldest."""
    ledger = pool.ledger
    passed: dict[Board, Place] = dict.fromkeys(boards, START)
    turns: dict[Board, Line] = {}
    while True:
        view = pool.matcher.present().view
        for board in [board for board in passed if board not in turns]:
            budget = holds.queue_budget(pool, board)
            if line := board.shortlist.first_that_may_fit(
                view, passed[board], freed, is_loosened(board), budget, longest
            ):
                turns[board] = line
            else:
                del passed[board]
        if not turns:
            return
        board = next(iter(turns))
        if len(turns) > 1:
            board = min(turns, key=lambda it: (standing(ledger, it.queue), place_of(turns[it].first)))
        line = turns.pop(board)
        place = place_of(line.first)
        waiter = line.first if longest == NONE else _first_within(pool, board, line, longest)
        if waiter and _attempt(pool, board, line, waiter):
            turns.clear()
        else:
            passed[board] = place


def _attempt(pool: Pool, board: Board, line: Line, waiter: Allocation) -> bool:
    outcome = place_now(pool, waiter)
    if isinstance(outcome, Placement):
        lifecycle.grant(pool, waiter, outcome)
        return True
    # A duration may let a later request of the line use held room, which is no freed host.
    if pool.ledger.has_limits and line.shortest == UNLIMITED and all(miss.is_proof for miss in outcome):
        board.shortlist.mark_stuck(line)
    return False


def _backfill(pool: Pool, boards: list[Board]) -> None:
    lending = lendable(pool)
    for longest in sorted(set(lending.values()), reverse=True):
        hosts = [name for room, its_longest in lending.items() if its_longest >= longest for name in room.by_host]
        _take_turns(pool, boards, pool.matcher.columns.rows_of(hosts), lambda _: False, longest)


def _first_within(pool: Pool, board: Board, line: Line, longest: int) -> Allocation | None:
    for waiter in line.waiters.values():
        if (waiter.request.duration or UNLIMITED) <= longest:
            return waiter
    line.shortest = min(waiter.request.duration or UNLIMITED for waiter in line.waiters.values())
    pool.backlog.show(board, line)
    return None
