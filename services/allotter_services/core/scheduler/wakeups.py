"""What has changed, since the backlog was last served, that could let a waiting request start.

It is all read from the change feed, and is empty between commands. So who takes a turn never depends on a cache.
"""

from collections.abc import Iterable

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue


class Wakeups(Follower):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.clear()

    def clear(self) -> None:
        self.hosts: dict[str, None] = {}  # with more to offer
        self.freed: dict[str, None] = {}  # those of them where work has ended, or the inventory changed
        self.queues: dict[str, None] = {}  # whose requests look at every host
        self.everything = False
        self.ready: list[Earmark] = []  # nominations whose victims have gone
        self.maybe_spared: list[Allocation] = []  # victims of nominations that are gone
        self.displaced: list[Allocation] = []  # they have lost a nomination
        self.overtaken: list[Earmark] = []  # nominations that have to plan again
        self.shaken: dict[Earmark, None] = {}  # nominations that may need other victims
        self.holds_lost: dict[str, None] = {}  # by queue, to be placed again before anyone takes the room
        self.holds_due: dict[str, None] = {}  # and after
        self.offers_holds = False  # whether a queue with no hold might now place one
        self.bookings: dict[str, None] = {}  # whose requests take a turn
        self.has_work_ended = False  # other than a victim
        self.is_in_use = False

    def wake_all(self) -> None:
        """For a ledger that another engine left, whose rules may have kept back what these would start."""
        ledger = self._ledger
        self.everything = self.offers_holds = self.is_in_use = True
        self.ready = [it for it in ledger.earmarks.values() if it.is_nomination and not it.victims]
        self._wake_bookings(ledger.bookings.values())
        self.maybe_spared = [it for it in ledger.allocations.values() if it.notices]

    def follow(self, changes: Changes) -> None:
        ledger = self._ledger
        if (earmark := changes.unearmarked) is not None:
            self._lose(earmark, changes)
        self.is_in_use = self.is_in_use or changes.dequeued is not None
        if not ledger.waiting:
            return
        if changes.ended is not None:
            self.ready += changes.unblocked
            self.has_work_ended = self.has_work_ended or not changes.was_victim
            for name in changes.hosts:
                self.hosts[name] = self.freed[name] = None
                for earmark in ledger.hosts[name].earmarks if not changes.was_victim else ():
                    if earmark.victims:
                        self.shaken[earmark] = None
        if ledger.bookings or changes.calendar or ledger.budgeted or ledger.has_fair_order:
            self._follow_time(changes)
        if changes.started is not None and changes.started.request.adopted and ledger.earmarks:
            self._make_way_for(changes.started)
        if changes.notices_before and changes.noticed is not None:
            self.shaken.update(dict.fromkeys(ledger.nominations.get(changes.noticed.name, [])))
        for name in changes.inventory:
            self.hosts[name] = self.freed[name] = None
            self.offers_holds = True
        if changes.configuration_before is not None:
            self.everything = self.offers_holds = True
        elif changes.capacity and ledger.quota_types:
            self.everything = True
            self._wake_bookings(ledger.bookings.values())

    def wake_budgeted(self, queues: Iterable[Queue]) -> None:
        """These have more of their budget left."""
        for queue in queues:
            if queue.waiting and queue.children:
                self.wake_budgeted(queue.children)
            elif queue.waiting:
                self.queues[queue.path] = self.holds_due[queue.path] = None
                self._wake_bookings(self._ledger.bookings.values())

    def _follow_time(self, changes: Changes) -> None:
        """What concerns the calendar, budgets and fair orders."""
        ledger, ended, lost = self._ledger, changes.ended, changes.unearmarked
        if changes.calendar:
            self.hosts.update(dict.fromkeys(changes.replanned))
            self.everything, self.offers_holds = self.everything or ledger.has_limits, True
        if ended is not None:
            leaf = ledger.queue(ended.queue)
            if leaf.budgeted and (ended.grant.ends_at or 0) > ledger.time:
                self.wake_budgeted(leaf.budgeted[:1])
            # Another user's turn may have come.
            holders = [it.waiter.queue for name in changes.hosts for it in ledger.hosts[name].earmarks]
            self.holds_lost.update({path: None for path in [ended.queue, *holders] if ledger.queue(path).is_fair})
        if lost is not None and lost.is_nomination and changes.started is None:
            self.wake_budgeted(ledger.queue(lost.waiter.queue).budgeted[:1])
        is_eased = ended is not None or lost is not None
        if changes.calendar or changes.configuration_before is not None or (is_eased and ledger.has_limits):
            self._wake_bookings(ledger.bookings.values())
        for name in changes.hosts if is_eased or changes.inventory else []:
            if name in ledger.booked:
                self._wake_bookings(ledger.booked[name].values())
        if ended is not None and ended.request.booking is not None:
            self.bookings[ended.request.booking] = None

    def _wake_bookings(self, bookings: Iterable[Booking]) -> None:
        for booking in bookings:
            if booking.waiters:
                self.bookings[booking.name] = None

    def _make_way_for(self, adopted: Allocation) -> None:
        """It takes its place, and its headroom, whatever was promised."""
        ledger = self._ledger
        rivals = [it for name in hosts_of(adopted.members) for it in ledger.hosts[name].earmarks]
        for queue in [it for it in ledger.queue(adopted.queue).lineage if it.is_limited][:1]:
            rivals += [it for it in ledger.earmarks.values() if queue in ledger.queue(it.waiter.queue).lineage]
        self.overtaken += [it for it in rivals if it.is_nomination]

    def _lose(self, earmark: Earmark, changes: Changes) -> None:
        waiter = earmark.waiter
        self.maybe_spared += earmark.victims.values()
        self.holds_due[waiter.queue] = None
        if changes.started is None or changes.started.members is not earmark.members:
            self.hosts.update(dict.fromkeys(earmark.by_host))
            for victim in earmark.victims.values():
                self.shaken.update(dict.fromkeys(self._ledger.nominations.get(victim.name, [])))
        self.offers_holds = True
        if changes.dequeued is None and earmark.is_nomination:
            self.displaced.append(waiter)
        elif changes.dequeued is None:
            self.holds_lost[waiter.queue] = None
