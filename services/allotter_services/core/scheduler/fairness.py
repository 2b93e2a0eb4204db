"""Where a queue stands against its guarantee, and a request within its queue."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally
from allotter_services.core.scheduler.limits import promised
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue


def standing(ledger: Ledger, queue: Queue) -> tuple[tuple[bool, float], ...]:
    """Lower is served first: by dominant share of the guarantee, from the top of the tree down.

    A queue that is guaranteed nothing comes after those that are, by its dominant share of the pool.
    """
    return tuple([_standing_alone(ledger, above) for above in queue.lineage])


def sponsor_of(queue: Queue) -> Queue | None:
    """The queue whose guarantee a leaf's requests reclaim under: its own, or else the nearest one above."""
    return next((above for above in reversed(queue.lineage) if above.guarantee), None)


def outranks_own_queue(pool: Pool, asking: Allocation) -> bool:
    """Whether some work that it could evict, or the hold, of its own queue has a lower priority."""
    priority, hold = asking.request.priority, pool.backlog.holds.get(asking.queue)
    is_above_hold = hold is not None and hold.waiter.request.priority < priority
    return is_above_hold or pool.ledger.queues[asking.queue].runs_below(priority)


def unused_guarantee(ledger: Ledger, sponsor: Queue, asking: Allocation | None = None) -> Tally:
    kept = promised(ledger, sponsor, "", asking)
    return {name: amount - sponsor.used.get(name, 0) - kept.get(name, 0) for name, amount in sponsor.guarantee.items()}


def _standing_alone(ledger: Ledger, queue: Queue) -> tuple[bool, float]:
    has_none = not any(queue.guarantee.values())
    whole = ledger.capacity if has_none else queue.guarantee
    return has_none, max([queue.used.get(name, 0) / amount for name, amount in whole.items() if amount], default=0.0)
