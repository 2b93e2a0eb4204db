"""Whom a request may evict: lower priorities in its own queue, and what other queues have borrowed."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.scheduler.fairness import standing
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.queues import Queue

_PASSED_OVER_PER_HOST = 32  # passing over this many allocations is about as much work as trying one host


@dataclass(slots=True)
class Effort:
    """How many more hosts may be looked at in vain."""

    left: int


class Rights:
    """Those of one request. With a `sponsor` it reclaims under that queue's guarantee."""

    def __init__(self, pool: Pool, asking: Allocation, sponsor: Queue | None) -> None:
        self._ledger, self._doomed, self._sponsor = pool.ledger, pool.doomed, sponsor
        self._queue, self._priority = pool.ledger.queues[asking.queue], asking.request.priority
        self._surpluses: dict[Queue, Tally] = {}
        # For each leaf that it may evict from, the most of each type that this could free.
        self._yields = {queue: self._yield_of(queue) for queue in pool.ledger.queues.values() if self._is_lender(queue)}
        if self._queue.runs_below(self._priority):
            self._yields[self._queue] = self._queue.used
        self._order: dict[str, int] = {}
        self._verdicts: dict[object, bool] = {}  # allocations that are alike share their charge

    def most(self, name: str) -> int:
        """An upper bound on how much of a type its evictions could free."""
        leaving = self._doomed.charges
        return sum(most.get(name, 0) + leaving.get(it.path, {}).get(name, 0) for it, most in self._yields.items())

    def candidates(self, effort: Effort, of_types: Collection[str] = ()) -> Iterator[Allocation]:
        """The cheapest first: within a queue, the lowest priority and then the latest grant.

        Queues that can give none `of_types` are left out.
        """
        doomed, passed_over = self._doomed.by_name, 0
        yield from sorted(filter(self.is_candidate, doomed.values()), key=lambda it: it.id)
        queues = map(self._ledger.queues.__getitem__, self._ranked())
        for queue in (it for it in queues if not of_types or any(map(self._yields[it].get, of_types))):
            priorities = sorted(it for it in queue.preemptible if queue is not self._queue or it < self._priority)
            for victim in chain.from_iterable(reversed(queue.preemptible[it].values()) for it in priorities):
                if victim.name not in doomed and self.is_candidate(victim):
                    yield victim
                elif (passed_over := passed_over + 1) % _PASSED_OVER_PER_HOST == 0:
                    effort.left -= 1
                    if effort.left <= 0:
                        return

    def cost(self, victim: Allocation) -> tuple[int, int]:
        """One that is leaving anyway costs nothing."""
        return (
            (-1, 0) if victim.name in self._doomed.by_name else (self._ranked()[victim.queue], victim.request.priority)
        )

    def is_candidate(self, victim: Allocation) -> bool:
        """Whether it could evict this one, taken alone."""
        key = (
            victim.queue,
            victim.request.priority,
            victim.request.preemptible,
            id(victim.charge),
            victim.name in self._doomed.by_name,
        )
        if (known := self._verdicts.get(key)) is None:
            queue, request = self._ledger.queues[victim.queue], victim.request
            is_open = request.priority < self._priority if queue is self._queue else self.may_evict((victim,), ())
            known = self._verdicts[key] = request.preemptible and queue in self._yields and is_open
        return known

    def may_evict(self, victims: Iterable[Allocation], short: Collection[str]) -> bool:
        """Whether every other queue keeps its guarantee. `short` has the types that the evictions are for."""
        losses: dict[Queue, Tally] = {}
        for victim in victims:
            if victim.name not in self._doomed.by_name:
                for queue in self._guarded(self._ledger.queues[victim.queue]):
                    add_to(losses.setdefault(queue, {}), victim.charge)
        return all(_can_spare(self._surplus(queue), loss, short) for queue, loss in losses.items())

    def outranks(self, hold: Earmark) -> bool:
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
