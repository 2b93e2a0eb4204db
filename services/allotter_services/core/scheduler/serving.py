"""After anything opens, serves the backlog until nothing more can be granted.

Which requests are tried depends only on the ledger and on what opened. The marks that the backlog keeps skip only
attempts that are certain to fail, so a backlog that has lost them decides the same.
"""

from collections.abc import Container
from heapq import heappop, heappush

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array
from allotter_services.core.placement.placer import NO_BUDGET
from allotter_services.core.placement.shortlist import START, Place
from allotter_services.core.scheduler import holds, kept, lifecycle, reviews
from allotter_services.core.scheduler.backlog import Board, Line, place_of
from allotter_services.core.scheduler.fairness import standing
from allotter_services.core.scheduler.lending import lendable
from allotter_services.core.scheduler.openings import Openings
from allotter_services.core.scheduler.placing import place_now
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.queues import Queue


def settle(pool: Pool, now: int) -> None:
    """`now` is earlier than the ledger's time while deadlines that have passed are decided in their order."""
    ledger = pool.ledger
    if not ledger.waiting:
        pool.openings, pool.backlog.next_hold_at = None, UNLIMITED
        return
    if ledger.quotas_are_stale:
        ledger.refresh_quotas()
    while True:
        if openings := pool.openings:
            pool.openings = None
            _serve(pool, openings)
        elif not (ledger.has_limits and pool.backlog.holds and holds.drop_holds_kept_back(pool)):
            break
    if now >= pool.backlog.next_hold_at:
        holds.place_holds(pool, now)


def _serve(pool: Pool, openings: Openings) -> None:
    ledger, backlog = pool.ledger, pool.backlog
    freed = pool.matcher.present().columns.rows_of(openings.hosts)
    loosened = _loosened(pool, openings) if ledger.has_limits or openings.everything else ()
    # Earmark that was dropped is chosen again before anyone else can take it.
    displaced, openings.displaced = openings.displaced, []
    if displaced:
        kept.plan_again(pool, displaced)
    if openings.lost_hold:
        openings.lost_hold = False
        holds.place_holds(pool, ledger.time)
    if ledger.earmarks or displaced:
        kept.serve_rooms(pool, freed, anywhere=bool(loosened))
        holds.move_holds(pool, openings.hosts)
        if pool.openings:  # room that was kept and is open again is served together with the rest
            pool.openings.add(openings)
            return
    if openings.hosts or loosened:
        _Turns(pool, freed, loosened, NONE).take(list(backlog.boards.values()))
        if backlog.holds and (timed := [board for board in backlog.boards.values() if board.timed]):
            _backfill(pool, timed)
        if backlog.has_overdue:
            backlog.next_hold_at = 0
    if backlog.boards:
        reviews.review_preemption(pool, openings)


def _loosened(pool: Pool, openings: Openings) -> set[Queue]:
    """The queues under a limit that may now allow more, so that their requests may fit on any host."""
    queues = pool.ledger.queues.values()
    moved = queues if openings.quotas else [above for it in openings.queues.values() for above in it.lineage]
    limited = {queue for queue in moved if queue.limit or queue.user_limit}
    return {it for it in queues if it.waiting and (openings.everything or not limited.isdisjoint(it.lineage))}


class _Turns:
    """The queue with the lowest share goes next; within it the highest priority, and then the oldest."""

    def __init__(self, pool: Pool, freed: Array, loosened: Container[Queue], longest: int) -> None:
        self._pool, self._freed, self._loosened, self._longest = pool, freed, loosened, longest
        self._passed: dict[Board, Place] = {}  # how far down each queue has been tried
        self._heap: list[tuple[object, Place, Board, Line]] = []

    def take(self, boards: list[Board]) -> None:
        pool, longest = self._pool, self._longest
        for board in boards:
            self._passed[board] = START
        while self._passed:
            for board in boards:
                if board in self._passed:
                    self._call_next(board, None)
            while self._heap:
                its_standing, place, board, line = heappop(self._heap)
                waiter = line.first if longest == NONE else _first_within(pool, board, line, longest)
                if waiter and _attempt(pool, board, line, waiter):
                    self._heap.clear()  # the standings and what fits have changed
                else:
                    self._passed[board] = place
                    self._call_next(board, its_standing)

    def _call_next(self, board: Board, its_standing: object) -> None:
        pool, after, is_loosened = self._pool, self._passed[board], board.queue in self._loosened
        budget = holds.queue_budget(pool, board) if pool.ledger.has_limits else NO_BUDGET
        view = pool.matcher.present().view
        if line := board.shortlist.first_that_may_fit(view, after, self._freed, is_loosened, budget, self._longest):
            its_standing = its_standing or (len(self._passed) > 1 and standing(pool.ledger, board.queue)) or ()
            heappush(self._heap, (its_standing, place_of(line.first), board, line))
        else:
            del self._passed[board]


def _attempt(pool: Pool, board: Board, line: Line, waiter: Allocation) -> bool:
    outcome = place_now(pool, waiter)
    if isinstance(outcome, Plan):
        lifecycle.grant(pool.recorder, waiter, outcome.members, outcome.alternative)
        return True
    # A duration may let a later request of the line use held room, which is no freed host.
    if pool.ledger.has_limits and line.shortest == UNLIMITED and all(miss.is_proof for miss in outcome):
        board.shortlist.mark_stuck(line)
    return False


def _backfill(pool: Pool, boards: list[Board]) -> None:
    lending = lendable(pool)
    for longest in sorted(set(lending.values()), reverse=True):
        hosts = [name for room, its_longest in lending.items() if its_longest >= longest for name in room.by_host]
        _Turns(pool, pool.matcher.columns.rows_of(hosts), (), longest).take(boards)


def _first_within(pool: Pool, board: Board, line: Line, longest: int) -> Allocation | None:
    for waiter in line.waiters.values():
        if (waiter.request.duration or UNLIMITED) <= longest:
            return waiter
    line.shortest = min(waiter.request.duration or UNLIMITED for waiter in line.waiters.values())
    pool.backlog.show(board, line)
    return None
