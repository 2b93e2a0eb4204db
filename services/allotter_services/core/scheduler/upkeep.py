"""Follows the change feed to keep the calendar's promises, and takes bookings and windows through their phases."""

from allotter_services.core.model import events
from allotter_services.core.model.calendar import PLANNED, STARTED, STARTING, Booking, Period
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.model.reasons import OutsideBooking
from allotter_services.core.model.timers import Timer
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.booker import Booker
from allotter_services.core.scheduler.calendar_notices import CalendarNotices
from allotter_services.core.scheduler.rebooking import Rebooking
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.recorder import Recorder


class Upkeep(Follower):
    """What is noted here comes from the change feed, and is empty between commands."""

    def __init__(self, recorder: Recorder, matcher: Matcher, agenda: Agenda, booker: Booker) -> None:
        self._recorder, self._ledger, self._matcher = recorder, recorder.ledger, matcher
        self._rebooking, self._notices = (
            Rebooking(recorder, matcher, agenda, booker),
            CalendarNotices(recorder, matcher),
        )
        self._doubted: dict[str, None] = {}  # hosts on which a booking may have lost its room
        self._offered: dict[str, None] = {}  # that may have room for a short one
        self._unsettled: dict[str, None] = {}  # on which notices may be due, or no longer be
        self._vacated: dict[str, None] = {}  # where a starting booking may now spare a victim
        self._known_short: list[Booking] | None = None
        self._next_step: int | None = None
        self.is_due = False

    def follow(self, changes: Changes) -> None:
        ledger = self._ledger
        if not (ledger.bookings or ledger.windows or changes.calendar):
            return
        names = list(changes.inventory + changes.replanned)
        if changes.calendar or changes.configuration_before is not None:
            self._next_step = self._known_short = None
        if changes.configuration_before is not None:
            names = list(ledger.booked)
            self.offer_all()
        if changes.started is not None and changes.started.request.adopted:
            is_limited = any(queue.limit for queue in ledger.queue(changes.started.queue).lineage)
            takes_headroom = is_limited and ledger.policy.is_firm(changes.started.request)
            names = changes.hosts + list(ledger.booked) if takes_headroom else changes.hosts
        for name in names:
            self._doubted[name] = self._offered[name] = self._unsettled[name] = None
        if (work := changes.ended or changes.noticed) is not None:
            for name in [name for name in hosts_of(work.members) if self._is_claimed(name)]:
                self._unsettled[name] = None
                if changes.ended is not None:
                    self._vacated[name] = None
            if changes.ended is not None and self._short() and ledger.policy.is_firm(work.request):
                self._offered.update(hosts_of(work.members))
        self.is_due = bool(self._offered or self._unsettled)

    def clear(self) -> None:
        self._doubted, self._offered, self._unsettled, self._vacated, self.is_due = {}, {}, {}, {}, False

    def next_step_at(self) -> int:
        """When a booking or a window next changes its phase."""
        if self._next_step is None:
            ledger = self._ledger
            periods: list[Period] = [*ledger.bookings.values(), *ledger.windows.values()]
            self._next_step = min([ledger.timers.due[it.timer, it.name] for it in periods], default=UNLIMITED)
        return self._next_step

    def advance(self, timer: Timer, name: str) -> None:
        ledger = self._ledger
        period: Period = ledger.bookings[name] if timer is Timer.BOOKING else ledger.windows[name]
        if period.phase == STARTED:
            self.close(period, is_deleted=False)
        else:
            if not isinstance(period, Booking):
                self._drop_earmarks(period)
            elif period.phase == PLANNED and period.ends_at > ledger.time:
                self._rebooking.make_ready(period)
            self._recorder.emit(events.Advanced(period, period.phase + 1))
        self.tend()

    def close(self, period: Period, is_deleted: bool) -> None:
        if isinstance(period, Booking):
            for waiter in list(period.waiters.values()):
                lifecycle.deny(self._recorder, waiter, OutsideBooking(code="booking_over", booking=period.name))
            for work in list(period.work.values()):  # only if its own deadline was set aside
                lifecycle.end(self._recorder, work, lifecycle.expiry(self._ledger, work))
        self._recorder.emit(events.Closed(period, is_deleted), is_reply=is_deleted)

    def offer_all(self) -> None:
        """Short bookings look at every host: their limits may have changed, or steps may not have sufficed."""
        if self._short():
            self._offered, self.is_due = dict.fromkeys(self._ledger.hosts), True

    def tend(self) -> None:
        while self.is_due:
            doubted, offered, self._doubted, self._offered = self._doubted, self._offered, {}, {}
            if doubted or offered:
                self._mend(doubted, offered)
            vacated, self._vacated = self._vacated, {}
            for booking in self._bookings_on(vacated):
                if booking.phase == STARTING and booking.starts_at > self._ledger.time:
                    self._rebooking.step_aside(booking)
            unsettled, self._unsettled = self._unsettled, {}
            for name in sorted(unsettled):
                if (host := self._ledger.hosts.get(name)) is not None:
                    self._notices.settle(host)
            self.is_due = bool(self._offered or self._unsettled)

    def _mend(self, doubted: dict[str, None], offered: dict[str, None]) -> None:
        """Where two no longer fit together the later one yields, and room that comes free goes to the earlier."""
        for booking in reversed(self._bookings_on(doubted)):
            if booking.ends_at > self._ledger.time:
                self._rebooking.mend(booking, doubted)
        for booking in self._short():
            if booking.ends_at > self._ledger.time and len(among := self._matcher.vacant().columns.rows_of(offered)):
                self._rebooking.refill(booking, among)

    def _bookings_on(self, hosts: dict[str, None]) -> list[Booking]:
        booked = self._ledger.booked
        found = {it.terms.id: it for name in hosts if name in booked for it in booked[name].values()}
        return [found[identifier] for identifier in sorted(found)]

    def _short(self) -> list[Booking]:
        if self._known_short is None:
            self._known_short = [it for it in self._ledger.bookings.values() if it.is_short]
        return self._known_short

    def _drop_earmarks(self, window: Period) -> None:
        for host in self._ledger.hosts.values():
            for earmark in host.earmarks if window in host.windows else ():
                lifecycle.drop_earmark(self._recorder, earmark)

    def _is_claimed(self, name: str) -> bool:
        """Whether a booking on this host is starting, or has started."""
        booked = self._ledger.booked
        return name in booked and any(it.phase != PLANNED for it in booked[name].values())
