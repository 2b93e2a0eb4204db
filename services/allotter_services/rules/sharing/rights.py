"""Whom a request may evict: lower priorities in its own queue, and what other queues have borrowed."""

from collections.abc import Collection, Iterable, Iterator

from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.queues import Queue
from allotter_services.ledger.resources import Tally, add_to
from allotter_services.rules.pool import Pool
from allotter_services.rules.sharing.fairness import standing


class Rights:
    """Those of one request. With a `sponsor` it reclaims under that queue's guarantee."""

    def __init__(self, pool: Pool, asking: Allocation, sponsor: Queue | None) -> None:
        self._ledger, self._doomed, self._sponsor = pool.ledger, pool.doomed, sponsor
        self._queue, self._priority = pool.ledger.queues[asking.queue], asking.request.priority
        self._surpluses: dict[Queue, Tally] = {}
        # For each leaf that it may evict from, the most of each type that this could free.
        self._yields = {queue: self._yield_of(queue) for queue in pool.ledger.queues.values() if self._is_lender(queue)}
        if min(self._queue.preemptible, default=self._priority) < self._priority:
            self._yields[self._queue] = self._queue.used
        self._order: dict[str, int] = {}

    def most(self, name: str) -> int:
        """An upper bound on how much of a type its evictions could free."""
        leaving = self._doomed.charges
        return sum(most.get(name, 0) + leaving.get(it.path, {}).get(name, 0) for it, most in self._yields.items())

    def candidates(self, of_types: Collection[str] = ()) -> Iterator[Allocation]:
        """The cheapest first: within a queue, the lowest priority and then the latest grant.

        Queues that can give none `of_types` are left out.
        """
        doomed = self._doomed.by_name
        yield from sorted(filter(self.is_candidate, doomed.values()), key=lambda it: it.id)
        for queue in map(self._ledger.queues.__getitem__, self._ranked()):
            if of_types and not any(self._yields[queue].get(name) for name in of_types):
                continue
            for priority in sorted(queue.preemptible):
                if queue is not self._queue or priority < self._priority:
                    peers = reversed(queue.preemptible[priority].values())
                    yield from (it for it in peers if it.name not in doomed and self.is_candidate(it))

    def cost(self, victim: Allocation) -> tuple[int, int]:
        """One that is leaving anyway costs nothing."""
        return (
            (-1, 0) if victim.name in self._doomed.by_name else (self._ranked()[victim.queue], victim.request.priority)
        )

    def is_candidate(self, victim: Allocation) -> bool:
        queue = self._ledger.queues[victim.queue]
        if not victim.request.preemptible or queue not in self._yields:
            return False
        if queue is self._queue:
            return victim.request.priority < self._priority
        return self.may_evict((victim,), ())

    def may_evict(self, victims: Iterable[Allocation], short: Collection[str]) -> bool:
        """Whether every other queue keeps its guarantee. `short` has the types that the evictions are for."""
        losses: dict[Queue, Tally] = {}
        for victim in victims:
            if victim.name not in self._doomed.by_name:
                for queue in self._guarded(self._ledger.queues[victim.queue]):
                    add_to(losses.setdefault(queue, {}), victim.charge)
        return all(_can_spare(self._surplus(queue), loss, short) for queue, loss in losses.items())

    def outranks(self, hold: Room) -> bool:
        """Whether it could evict the hold's request once that ran, which would make keeping the room pointless."""
        request, queue = hold.waiter.request, self._ledger.queues[hold.waiter.queue]
        if queue is self._queue:
            return request.preemptible and request.priority < self._priority
        if not (request.preemptible and self._is_outsider(queue)):
            return False
        surpluses = map(self._surplus, self._guarded(queue))
        running = ({name: amount + hold.charge.get(name, 0) for name, amount in it.items()} for it in surpluses)
        return all(_can_spare(surplus, hold.charge, ()) for surplus in running)

    def _is_outsider(self, queue: Queue) -> bool:
        return self._sponsor is not None and self._sponsor not in queue.lineage

    def _is_lender(self, queue: Queue) -> bool:
        return bool(queue.preemptible) and self._is_outsider(queue)

    def _guarded(self, leaf: Queue) -> list[Queue]:
        """The queues whose guarantees protect a leaf's work from this request."""
        return [queue for queue in leaf.lineage if queue.guarantee and queue not in self._queue.lineage]

    def _surplus(self, queue: Queue) -> Tally:
        """How far over each guaranteed type it is, leaving out what is under notice."""
        if (surplus := self._surpluses.get(queue)) is None:
            used, leaving = queue.used, self._doomed.charges.get(queue.path, {})
            surplus = self._surpluses[queue] = {
                name: used.get(name, 0) - leaving.get(name, 0) - amount
                for name, amount in queue.guarantee.items()
                if amount
            }
        return surplus

    def _yield_of(self, leaf: Queue) -> Tally:
        most = dict(leaf.used)
        for queue in self._guarded(leaf):
            for name, surplus in self._surplus(queue).items():
                most[name] = max(0, min(most.get(name, 0), surplus))
        return most

    def _ranked(self) -> dict[str, int]:
        """The queue that is furthest over its guarantee goes first, and the request's own last."""
        if not self._order:
            ranked = sorted(
                self._yields, key=lambda it: (it is not self._queue, standing(self._ledger, it)), reverse=True
            )
            self._order = {queue.path: at for at, queue in enumerate(ranked)}
        return self._order


def _can_spare(surplus: Tally, loss: Tally, short: Collection[str]) -> bool:
    """A type in which the queue was below its guarantee anyway may fall further, if the loss is for another's sake."""
    keeps_one = touches_one = False
    for name, over in surplus.items():
        if name in loss:
            touches_one = True
            if over >= loss[name]:
                keeps_one = True
            elif over >= 0 or name in short:
                return False
    return keeps_one or not touches_one
