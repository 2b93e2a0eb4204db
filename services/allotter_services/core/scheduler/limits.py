"""How much more a queue, and a user within it, may be charged."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue


class Headroom(NamedTuple):
    """What one limit has left."""

    queue: Queue
    user: str  # empty for the queue's own limit
    resource: str
    left: int

    def covers(self, ledger: Ledger, allocation: Allocation) -> bool:
        return self.queue in ledger.queues[allocation.queue].lineage and self.user in ("", allocation.request.user)


def is_limited(queue: Queue) -> bool:
    return any(above.limit or above.user_limit for above in queue.lineage)


def headrooms(
    ledger: Ledger, queue: Queue, user: str, asking: Allocation | None = None, gone: Collection[Allocation] = ()
) -> Iterator[Headroom]:
    """Every limit at or above a queue, the nearest first, supposing that some allocations are `gone`.

    What is kept for other preemptors counts as spent.
    """
    for above in reversed(queue.lineage):
        if above.limit:
            yield from _left(ledger, above, "", above.limit, above.used, asking, gone)
        if user and above.user_limit:
            yield from _left(ledger, above, user, above.user_limit, above.used_by_user.get(user, {}), asking, gone)


def budget_of(limits: Iterable[Headroom]) -> Tally:
    budget: Tally = {}
    for limit in limits:
        budget[limit.resource] = max(0, min(limit.left, budget.get(limit.resource, limit.left)))
    return budget


def binding(limits: Iterable[Headroom], charge: Tally) -> Headroom | None:
    return next((limit for limit in limits if charge.get(limit.resource, 0) > max(0, limit.left)), None)


def promised(
    ledger: Ledger, queue: Queue, user: str, asking: Allocation | None, gone: Collection[Allocation] = ()
) -> Tally:
    """What preemptors beneath a queue will add to its charge, beyond what their victims there will give back."""
    scope, total = Headroom(queue, user, "", 0), dict[str, int]()
    victims: dict[str, Allocation] = {}
    for room in ledger.earmarks.values():
        if room.is_nomination and room.waiter is not asking and scope.covers(ledger, room.waiter):
            add_to(total, room.charge)
            victims |= room.victims
    for victim in victims.values():
        if victim not in gone and scope.covers(ledger, victim):
            add_to(total, victim.charge, -1)
    return {name: amount for name, amount in total.items() if amount > 0}


def _left(
    ledger: Ledger,
    queue: Queue,
    user: str,
    limit: Tally,
    used: Tally,
    asking: Allocation | None,
    gone: Collection[Allocation],
) -> Iterator[Headroom]:
    spent = promised(ledger, queue, user, asking, gone) if ledger.earmarks else {}
    for allocation in gone:
        if Headroom(queue, user, "", 0).covers(ledger, allocation):
            add_to(spent, allocation.charge, -1)
    return (Headroom(queue, user, name, most - used.get(name, 0) - spent.get(name, 0)) for name, most in limit.items())
