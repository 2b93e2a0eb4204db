"""Serves the requests that name a booking. They go before all others, to whom its room is only lent."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import STARTED, Booking
from allotter_services.core.model.resources import Tally, add_to, exceeds
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.turns import CUT_SHORT, REFUSED, Turns
from allotter_services.core.state.ledger import Ledger


class BookedWork:
    def __init__(self, ledger: Ledger, catalogue: Catalogue, agenda: Agenda, backlog: Backlog, turns: Turns) -> None:
        self._ledger, self._catalogue, self._agenda = ledger, catalogue, agenda
        self._backlog, self._turns = backlog, turns

    def serve(self, names: dict[str, None]) -> None:
        bookings = [self._ledger.bookings[name] for name in names if name in self._ledger.bookings]
        for booking in sorted(bookings, key=lambda it: it.terms.id):
            if booking.phase == STARTED:
                self._serve(booking)

    def _serve(self, booking: Booking) -> None:
        waiters, refused = list(booking.waiters.values()), set[bytes]()
        is_fair = self._ledger.queue(booking.terms.queue).is_fair
        self._sort(waiters)
        within_reach: dict[int, Tally] = {}  # by priority
        while waiters:
            waiter = waiters.pop()
            request, agenda = waiter.request, self._agenda
            if request.priority not in within_reach:
                within_reach[request.priority] = _within_reach(booking, request.priority)
            reach, gangs = within_reach[request.priority], self._catalogue.gangs(waiter)
            if request.key in refused or all(exceeds(gang.least_charge, reach) for gang in gangs):
                continue
            ending = self._turns.take(waiter, EVERYWHERE, agenda.turn_steps) if agenda.left > 0 else CUT_SHORT
            if ending >= CUT_SHORT:
                agenda.defer_turn(waiter)
            elif ending != REFUSED:
                within_reach.clear()
                if is_fair:
                    self._sort(waiters)
            elif request.max_wait is None and waiter.name not in self._ledger.earmarks:
                refused.add(request.key)

    def _sort(self, waiters: list[Allocation]) -> None:
        """The next to be served goes last."""
        ranks = {user: self._backlog.rank(waiters[0].queue, user) for user in {it.request.user for it in waiters}}
        waiters.sort(key=lambda it: (it.request.priority, -ranks[it.request.user], -it.id))


def _within_reach(booking: Booking, priority: int) -> Tally:
    """An upper bound on what is left of it for a request of this priority."""
    left = dict(booking.charge.held)
    taken = dict(booking.used)
    for work in booking.work.values():
        if work.request.priority < priority:
            add_to(taken, work.charge, -1)
    return {name: max(0, amount - taken.get(name, 0)) for name, amount in left.items()}
