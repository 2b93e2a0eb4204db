"""Whom a request may evict: lower priorities in its own queue, and what other queues have borrowed."""

from collections.abc import Collection, Iterable, Iterator

from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.queues import Queue
from allotter_services.ledger.resources import Tally, add_to
from allotter_services.ledger.state import State
from allotter_services.rules.pool import Pool
from allotter_services.rules.sharing.limits import promised


def sponsor_of(queue: Queue) -> Queue | None:
    """The queue whose guarantee a leaf's requests reclaim under: its own, or else the nearest one above."""
    return next((above for above in reversed(queue.lineage) if above.guarantee), None)


def unused_guarantee(ledger: State, sponsor: Queue, asking: Allocation | None = None) -> Tally:
    kept = promised(ledger, sponsor, "", asking)
    return {name: amount - sponsor.used.get(name, 0) - kept.get(name, 0) for name, amount in sponsor.guarantee.items()}


def lendable_types(queue: Queue, asking: Queue) -> set[str]:
    """The types that evicting from a leaf might free. One that is within its guarantee gives up none that it names."""
    types = set(queue.used) if queue.preemptible else set()
    for above in queue.lineage:
        if above not in asking.lineage:
            guaranteed = {name: amount for name, amount in above.guarantee.items() if amount}
            if all(above.used.get(name, 0) <= amount for name, amount in guaranteed.items()):
                types -= guaranteed.keys()
    return types


def dominant_share(used: Tally, of: Tally) -> float:
    return max([used.get(name, 0) / amount for name, amount in of.items() if amount], default=0.0)


def standing(ledger: State, queue: Queue) -> tuple[tuple[bool, float], ...]:
    """Lower is served first: by dominant share of the guarantee, from the top of the tree down.

    A queue that is guaranteed nothing comes after those that are, by its dominant share of the pool.
    """
    return tuple([
        (False, dominant_share(above.used, above.guarantee))
        if any(above.guarantee.values())
        else (True, dominant_share(above.used, ledger.capacity))
        for above in queue.lineage
    ])  # fmt: skip


class Rights:
    """Those of one request. With a `sponsor` it reclaims under that queue's guarantee."""

    def __init__(self, pool: Pool, asking: Allocation, sponsor: Queue | None) -> None:
        self._ledger, self._asking, self._sponsor = pool.ledger, asking, sponsor
        self._queue = pool.ledger.queues[asking.queue]
        self._doomed = pool.doomed
        self._spoken_for = {name for room in pool.ledger.rooms.values() for name in room.victims}
        self._leaving = self._by_queue(pool.doomed.values())
        outsiders = filter(self._is_outsider, pool.ledger.queues.values())
        lenders = {queue: types for queue in outsiders if (types := lendable_types(queue, self._queue))}
        has_lower = min(self._queue.preemptible, default=asking.request.priority) < asking.request.priority
        doomed = (name for it in pool.doomed.values() if it.name not in self._spoken_for for name in it.charge)
        self.types = set(doomed).union(self._queue.used if has_lower else (), *lenders.values())  # that it might free
        self._lenders = sorted(lenders, key=lambda queue: standing(pool.ledger, queue), reverse=True)
        self._order = {queue.path: at for at, queue in enumerate([*self._lenders, self._queue])}

    def candidates(self) -> Iterator[Allocation]:
        """The cheapest first. Within a queue that is the lowest priority, and then the latest grant."""
        yield from sorted((it for it in self._doomed.values() if it.name not in self._spoken_for), key=lambda it: it.id)
        for queue in (*self._lenders, self._queue):
            for priority in sorted(queue.preemptible):
                if queue is self._queue and priority >= self._asking.request.priority:
                    break
                yield from (it for it in reversed(queue.preemptible[priority].values()) if it.name not in self._doomed)

    def cost(self, victim: Allocation) -> tuple[int, int]:
        """One that is already under notice, for a request that no longer needs it, costs nothing."""
        return (-1, 0) if victim.name in self._doomed else (self._order[victim.queue], victim.request.priority)

    def is_candidate(self, victim: Allocation) -> bool:
        if victim.name in self._doomed:
            return victim.name not in self._spoken_for
        if victim.queue == self._asking.queue:
            return victim.request.preemptible and victim.request.priority < self._asking.request.priority
        return victim.request.preemptible and victim.queue in self._order

    def may_evict(self, victims: Iterable[Allocation], short: Collection[str]) -> bool:
        """Whether every other queue keeps its guarantee. `short` has the types that the evictions are for."""
        losses = self._by_queue(it for it in victims if it.name not in self._doomed)
        for queue, loss in losses.items():
            if queue not in self._queue.lineage:
                staying = dict(queue.used)
                add_to(staying, self._leaving.get(queue, {}), -1)
                if not _keeps_guarantee(queue, staying, loss, short):
                    return False
        return True

    def outranks(self, hold: Room) -> bool:
        """Whether it could evict the hold's request once that ran, which would make keeping the room pointless."""
        holder, queue = hold.waiter, self._ledger.queues[hold.waiter.queue]
        if not holder.request.preemptible:
            return False
        if queue is self._queue:
            return holder.request.priority < self._asking.request.priority
        for above in (it for it in queue.lineage if it not in self._queue.lineage):
            running = dict(above.used)
            add_to(running, hold.charge)
            if not _keeps_guarantee(above, running, hold.charge, ()):
                return False
        return self._is_outsider(queue)

    def _is_outsider(self, queue: Queue) -> bool:
        return self._sponsor is not None and self._sponsor not in queue.lineage

    def _by_queue(self, allocations: Iterable[Allocation]) -> dict[Queue, Tally]:
        charges: dict[Queue, Tally] = {}
        for allocation in allocations:
            for queue in self._ledger.queues[allocation.queue].lineage:
                if queue.guarantee:
                    add_to(charges.setdefault(queue, {}), allocation.charge)
        return charges


def _keeps_guarantee(queue: Queue, used: Tally, loss: Tally, short: Collection[str]) -> bool:
    """A type in which the queue was below its guarantee anyway may fall further, if the loss is for another's sake."""
    guaranteed = {name: amount for name, amount in queue.guarantee.items() if amount and name in loss}
    kept = {name for name, amount in guaranteed.items() if used.get(name, 0) - loss[name] >= amount}
    harmless = {name for name, amount in guaranteed.items() if used.get(name, 0) < amount and name not in short}
    return not guaranteed or (bool(kept) and len(kept | harmless) == len(guaranteed))
