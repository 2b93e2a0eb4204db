"""The present command's budget of steps, and the work that it leaves for the next tick."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.deferral import Deferral, Place
from allotter_services.core.model.events import Deferred
from allotter_services.core.placement.effort import Effort
from allotter_services.core.scheduler.backlog import place_key
from allotter_services.core.state.recorder import Recorder

START: Final[Place] = -(2**31), 0
END: Final[Place] = 2**31 + 1, 0  # after every request, so that only the queue's hold is left to place

_TURNS_PER_BUDGET: Final = 8  # a waiting request's search may take this fraction of a command's steps
_STEPS_PER_TURN: Final = 40
_STEPS_PER_ITEM: Final = 20  # a member placed or a victim chosen
HOSTS_PER_STEP: Final = 4  # when all are looked at
_MOST_SEARCHES: Final = 256


class Agenda:
    def __init__(self, recorder: Recorder, effort: Effort, steps: int) -> None:
        self._recorder, self._ledger, self._effort = recorder, recorder.ledger, effort
        self.budget = self.left = steps
        self.spent = 0  # by all the commands so far
        self.turn_steps = max(1, steps // _TURNS_PER_BUDGET)
        self.turn: Allocation | None = None  # whose it is, so that a failure can be put down to it
        self._allowed = 0
        self._draft: Deferral | None = None

    def begin_turn(self, waiter: Allocation | None, steps: int) -> None:
        self.turn, self._allowed = waiter, steps
        self._effort.allow(steps)

    @property
    def ran_out(self) -> bool:
        return self._effort.left <= 0

    def end_turn(self) -> None:
        self.left -= _STEPS_PER_TURN + self._allowed - self._effort.left
        self.turn = None

    def spend(self, steps: int) -> None:
        self.left -= steps

    def spend_on(self, items: int) -> None:
        """For work that cannot stop halfway. It counts only against later turns."""
        self.left -= _STEPS_PER_ITEM * items

    def spend_on_all_hosts(self) -> None:
        self.left -= len(self._ledger.hosts) // HOSTS_PER_STEP

    def defer_turn(self, waiter: Allocation) -> None:
        searches = self.draft().searches
        if len(searches) < _MOST_SEARCHES:
            searches.setdefault(waiter.name, None)
        elif waiter.name not in searches and not self.ran_out:
            self.defer_queue(waiter.queue, place_key(waiter))

    def defer_queue(self, path: str, place: Place) -> None:
        queues = self.draft().queues
        queues[path] = min(place, queues.get(path, place))

    def draft(self) -> Deferral:
        """What will be left, once the command ends."""
        if self._draft is None:
            recorded = self._ledger.deferral
            self._draft = Deferral(dict(recorded.queues), dict(recorded.searches), self._ledger.time)
        return self._draft

    def finish(self) -> None:
        draft, ledger = self._draft, self._ledger
        self.spent += self.budget - self.left
        self.left, self._draft = self.budget, None
        if draft is None:
            return
        queues = {
            path: place for path, place in draft.queues.items() if path in ledger.queues and ledger.queue(path).waiting
        }
        searches = [(name, after) for name, after in draft.searches.items() if name in ledger.waiting]
        if queues != ledger.deferral.queues or searches != list(ledger.deferral.searches.items()):
            places = [
                (at, -queues[path][0], queues[path][1]) for at, path in enumerate(ledger.queues) if path in queues
            ]
            self._recorder.emit(Deferred(tuple(places), tuple(searches)))
