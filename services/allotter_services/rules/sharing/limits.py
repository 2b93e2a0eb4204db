"""How much more a queue, and a user within it, may be charged."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.queues import Queue
from allotter_services.ledger.resources import Tally, add_to
from allotter_services.ledger.state import State


class Headroom(NamedTuple):
    """What one limit has left."""

    queue: Queue
    user: str  # empty for the queue's own limit
    resource: str
    left: int

    def covers(self, ledger: State, allocation: Allocation) -> bool:
        return self.queue in ledger.queues[allocation.queue].lineage and self.user in ("", allocation.request.user)


def is_limited(queue: Queue) -> bool:
    return any(above.limit or above.user_limit for above in queue.lineage)


def headrooms(ledger: State, queue: Queue, user: str, asking: Allocation | None = None) -> Iterator[Headroom]:
    """Every limit at or above a queue, the nearest first. What is kept for other preemptors counts as spent."""
    for above in reversed(queue.lineage):
        if above.limit:
            yield from _left(ledger, above, "", above.limit, above.used, asking)
        if user and above.user_limit:
            yield from _left(ledger, above, user, above.user_limit, above.used_by_user.get(user, {}), asking)


def budget_of(limits: Iterable[Headroom]) -> Tally:
    budget: Tally = {}
    for limit in limits:
        budget[limit.resource] = max(0, min(limit.left, budget.get(limit.resource, limit.left)))
    return budget


def binding(limits: Iterable[Headroom], charge: Tally) -> Headroom | None:
    return next((limit for limit in limits if charge.get(limit.resource, 0) > max(0, limit.left)), None)


def promised(ledger: State, queue: Queue, user: str, asking: Allocation | None) -> Tally:
    """What preemptors beneath a queue will add to its charge, beyond what their victims there will give back."""
    total: Tally = {}
    scope = Headroom(queue, user, "", 0)
    for room in ledger.rooms.values():
        if room.preempting and room.waiter is not asking and scope.covers(ledger, room.waiter):
            net = dict(room.charge)
            for victim in room.victims.values():
                if scope.covers(ledger, victim):
                    add_to(net, victim.charge, -1)
            add_to(total, {name: amount for name, amount in net.items() if amount > 0})
    return total


def _left(
    ledger: State, queue: Queue, user: str, limit: Tally, used: Tally, asking: Allocation | None
) -> Iterator[Headroom]:
    kept = promised(ledger, queue, user, asking) if ledger.rooms else {}
    return (Headroom(queue, user, name, most - used.get(name, 0) - kept.get(name, 0)) for name, most in limit.items())
