"""What the engine and the handlers ask of the sharing policy."""

from typing import Final

from allotter import limits
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.reasons import Preempting, Reason
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.backlog import place_of
from allotter_services.core.scheduler.fairness import outranks_own_queue
from allotter_services.core.scheduler.placing import place_now
from allotter_services.core.scheduler.plans import Plan, Unmet
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.scheduler.preemption import plan_preemption, preempt
from allotter_services.core.scheduler.reasons import why_not
from allotter_services.core.scheduler.serving import settle
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.recorder import Recorder

_REVIEW_PERIOD: Final = 60_000  # the first command of each minute looks harder for victims: see `reviews`


class Scheduler(Follower):
    def __init__(self, recorder: Recorder, matcher: Matcher) -> None:
        self._pool, self._ledger = Pool(recorder, matcher), recorder.ledger
        self.turn: Allocation | None = None

    def follow(self, changes: Changes) -> None:
        self._pool.follow(changes)

    def begin(self, before: int) -> None:
        is_new_period = self._ledger.time // _REVIEW_PERIOD > before // _REVIEW_PERIOD
        if is_new_period:
            self._pool.opened().thorough = True
        if is_new_period or self._ledger.time >= self._pool.backlog.next_hold_at:
            settle(self._pool, self._ledger.time)

    def finish(self) -> None:
        if self._pool.openings or self._ledger.earmarks or self._ledger.time >= self._pool.backlog.next_hold_at:
            settle(self._pool, self._ledger.time)

    def place_holds(self, now: int) -> None:
        if now >= self._pool.backlog.next_hold_at and not self._pool.openings:
            settle(self._pool, now)

    def serve(self, now: int) -> None:
        settle(self._pool, now)

    def answer(self, asking: Allocation) -> Plan | Unmet:
        pool = self._pool
        outcome = place_now(pool, asking)
        if isinstance(outcome, Plan):
            return outcome
        waits = asking.request.wait and asking.request.max_wait != 0
        if waits and len(pool.ledger.waiting) >= limits.BACKLOG:
            return Unmet(Reason(code="backlog_full"), waits=False)
        may_evict = waits and (pool.ledger.has_guarantees or outranks_own_queue(pool, asking))
        return (may_evict and plan_preemption(pool, asking)) or Unmet(why_not(pool, asking, outcome), waits)

    def carry_out(self, asking: Allocation, plan: Plan) -> None:
        preempt(self._pool, asking, plan)

    def why_it_waits(self, waiter: Allocation) -> Reason:
        earmark = self._ledger.earmarks.get(waiter.name)
        if earmark and earmark.is_nomination:
            return Preempting(victims=tuple(earmark.victims))
        outcome = place_now(self._pool, waiter)
        return Reason(code="search_limit") if isinstance(outcome, Plan) else why_not(self._pool, waiter, outcome)

    def place_in_queue(self, waiter: Allocation) -> int:
        place = place_of(waiter)
        return 1 + sum(
            other.queue == waiter.queue and place_of(other) < place for other in self._ledger.waiting.values()
        )

    def set_aside(self, name: str) -> None:
        lifecycle.deny(self._pool.recorder, self._ledger.waiting[name], Reason(code="internal_error"))
