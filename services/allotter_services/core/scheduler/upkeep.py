"""Keeps the calendar's promises: it mends bookings that lose room, and clears the room of whatever is starting."""

from typing import Final

from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import PLANNED, STARTED, STARTING, Booking, Period
from allotter_services.core.model.claims import Members, hosts_of, write_members
from allotter_services.core.model.reasons import Drained, ForBooking, OutsideBooking
from allotter_services.core.model.timers import Timer
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.peaks import Peak
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.booker import Booker
from allotter_services.core.scheduler.calendar import delay_of
from allotter_services.core.scheduler.drains import first_drain
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.fit import fits_on
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.recorder import Recorder

_ANY_PRIORITY: Final = -(2**31)
_PRIORITIES_TRIED: Final = 3  # the highest among its victims, each of which a starting booking tries to spare


class Upkeep(Follower):
    """What is noted here comes from the change feed, and is empty between commands."""

    def __init__(self, recorder: Recorder, matcher: Matcher, agenda: Agenda, booker: Booker) -> None:
        self._recorder, self._ledger, self._matcher = recorder, recorder.ledger, matcher
        self._agenda, self._booker = agenda, booker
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
            names = changes.hosts + list(
                ledger.booked if is_limited and self._matcher.timeline.is_firm(changes.started) else ()
            )
        for name in names:
            self._doubted[name] = self._offered[name] = self._unsettled[name] = None
        if (work := changes.ended or changes.noticed) is not None:
            for name in [name for name in hosts_of(work.members) if self._is_starting_on(name)]:
                self._unsettled[name] = None
                if changes.ended is not None:
                    self._vacated[name] = None
            if changes.ended is not None and self._short() and self._matcher.timeline.is_firm(work):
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
                self._make_ready(period)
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
                    self._step_aside(booking, _ANY_PRIORITY)
            unsettled, self._unsettled = self._unsettled, {}
            for name in sorted(unsettled):
                if (host := self._ledger.hosts.get(name)) is not None:
                    self._settle_earmarks(host)
                    self._settle_drains(host)
                    self._settle_bookings(host)
            self.is_due = bool(self._offered or self._unsettled)

    def _mend(self, doubted: dict[str, None], offered: dict[str, None]) -> None:
        """Where two no longer fit together the later one yields, and room that comes free goes to the earlier."""
        ledger, booker = self._ledger, self._booker
        for booking in reversed(self._bookings_on(doubted)):
            if booking.ends_at > ledger.time:
                sound = booker.sound_members(booking, doubted)
                if len(sound) < len(booking.members):
                    self._record(booking, self._refilled(booking, sound, None))
        for booking in self._short():
            if booking.ends_at > ledger.time:
                members = self._refilled(booking, booking.members, offered)
                if len(members) > len(booking.members):
                    self._record(booking, members)

    def _bookings_on(self, hosts: dict[str, None]) -> list[Booking]:
        booked = self._ledger.booked
        found = {it.terms.id: it for name in hosts if name in booked for it in booked[name].values()}
        return [found[identifier] for identifier in sorted(found)]

    def _refilled(self, booking: Booking, kept: Members, names: dict[str, None] | None) -> Members:
        """With None for `names`, it looks at every host."""
        among = EVERYWHERE if names is None else self._matcher.vacant().columns.rows_of(names)
        if self._agenda.left <= 0 or (names is not None and not len(among)):
            return kept
        self._booker.begin()
        members = self._booker.refilled(booking, kept, among)
        self._agenda.spend(self._booker.steps_taken)
        return members if lifecycle.is_writable(self._ledger.policy, members) else kept

    def _make_ready(self, booking: Booking) -> None:
        """Its room was chosen long before it was known what would run there."""
        members = self._refilled(booking, booking.members, None) if booking.is_short else booking.members
        if len(members) > len(booking.members):
            self._record(booking, members)
        self._step_aside(booking, _ANY_PRIORITY)
        for priority in sorted({it.request.priority for _, it in self._victims(booking)})[-_PRIORITIES_TRIED:]:
            self._step_aside(booking, priority)

    def _step_aside(self, booking: Booking, spares_from: int) -> None:
        crowded = dict.fromkeys([name for name, it in self._victims(booking) if it.request.priority >= spares_from])
        if crowded and self._agenda.left > 0:
            self._booker.begin()
            members = self._booker.out_of_the_way(booking, crowded, spares_from)
            self._agenda.spend(self._booker.steps_taken)
            has_moved = sorted(map(str, write_members(members))) != sorted(map(str, write_members(booking.members)))
            if has_moved and lifecycle.is_writable(self._ledger.policy, members):
                self._record(booking, members)

    def _victims(self, booking: Booking) -> list[tuple[str, Allocation]]:
        return [(name, it) for name in booking.by_host for it in self._in_the_way(booking, self._ledger.hosts[name])]

    def _record(self, booking: Booking, members: Members) -> None:
        for earmark in [it for it in self._ledger.earmarks.values() if it.waiter.request.booking == booking.name]:
            lifecycle.drop_earmark(self._recorder, earmark)
        lifecycle.book(self._recorder, booking, members)

    def _short(self) -> list[Booking]:
        if self._known_short is None:
            self._known_short = [it for it in self._ledger.bookings.values() if it.is_short]
        return self._known_short

    def _drop_earmarks(self, window: Period) -> None:
        for host in self._ledger.hosts.values():
            for earmark in host.earmarks if window in host.windows else ():
                lifecycle.drop_earmark(self._recorder, earmark)

    def _is_starting_on(self, name: str) -> bool:
        booked = self._ledger.booked
        return name in booked and any(it.phase != PLANNED for it in booked[name].values())

    def _settle_earmarks(self, host: Host) -> None:
        """A request that could no longer start in its earmark has to plan again, before its victims go in vain."""
        for earmark in host.earmarks if host.windows or host.name in self._ledger.booked else ():
            delay = delay_of(self._ledger, earmark.members, earmark.waiter)
            if self._matcher.breaks_promise(earmark.waiter, earmark.members, delay):
                lifecycle.drop_earmark(self._recorder, earmark)

    def _settle_drains(self, host: Host) -> None:
        for work in list(host.allocations.values()):
            given = work.notice("drained")
            if given is None and not host.windows:
                continue
            due = first_drain(self._ledger, work)
            if due is not None and due.deadline <= self._ledger.time and _is_for_maintenance(due.reason):
                lifecycle.end(self._recorder, work, due.reason)
            elif (given and given.deadline) != (due and due.deadline) or (
                given is not None
                and due is not None
                and _is_for_maintenance(given.reason)
                and given.reason != due.reason
            ):
                lifecycle.replace_notice(self._recorder, work, "drained", due)

    def _settle_bookings(self, host: Host) -> None:
        ledger = self._ledger
        for work in [it for it in host.allocations.values() if it.notices]:
            notice = work.notice("preempted")
            if (
                notice is not None
                and isinstance(notice.reason, ForBooking)
                and not self._is_wanted(work, notice.reason)
            ):
                lifecycle.replace_notice(self._recorder, work, "preempted", None)
        starting = [it for it in ledger.booked.get(host.name, {}).values() if it.phase == STARTING]
        for booking in sorted(starting, key=lambda it: it.terms.id):
            deadline = max(booking.starts_at, ledger.time + ledger.policy.grace)
            for work in self._in_the_way(booking, host) if booking.ends_at > ledger.time else []:
                lifecycle.give_notice(self._recorder, work, deadline, ForBooking(booking=booking.name))

    def _is_wanted(self, work: Allocation, reason: ForBooking) -> bool:
        booking, hosts = self._ledger.bookings.get(reason.booking), self._ledger.hosts
        shared = [] if booking is None else [name for name in hosts_of(work.members) if name in booking.by_host]
        return booking is not None and any(work in self._in_the_way(booking, hosts[name]) for name in shared)

    def _in_the_way(self, booking: Booking, host: Host) -> list[Allocation]:
        """The work that has to leave its room. That of the highest priority, and then the oldest, is spared first."""
        moment, timeline = booking.starts_at, self._matcher.timeline
        others = self._ledger.booked[host.name].values()
        starting = [it for it in others if it is booking or (it.phase == STARTING and it.overlaps(moment, moment + 1))]
        usage = Peak(host, moment, starting).load(host, timeline.firm_work(host))
        room = host.cells_of(booking.by_host[host.name])
        guests = [it for it in host.allocations.values() if not timeline.is_firm(it)]
        found = []
        for work in sorted(guests, key=_sparing_order):
            members = work.members_on(host.name)
            if work.grant.ends_at is None or work.grant.ends_at > moment:
                is_apart = room.keys().isdisjoint(host.cells_of(members)) and not host.tree.frame.has_parts
                if is_apart or fits_on(host, members, usage):
                    host.post_members(usage, members, None, +1)
                else:
                    found.append(work)
        return found


def _sparing_order(work: Allocation) -> tuple[int, int, int]:
    """Work under notice goes last, and last of all a gang, which may have to leave another host anyway."""
    return min(len(work.members), 2) if work.notices else 0, -work.request.priority, work.serial


def _is_for_maintenance(reason: object) -> bool:
    return isinstance(reason, Drained) and reason.maintenance is not None
