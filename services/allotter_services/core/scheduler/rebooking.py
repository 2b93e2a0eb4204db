"""Moves bookings: when they lose room, when they are short of it, and so as to spare work when they start."""

from typing import Final

from msgspec.json import encode

from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.claims import Members, write_members
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.booker import Booker
from allotter_services.core.state.recorder import Recorder

_ANY_PRIORITY: Final = -(2**31)
_PRIORITIES_TRIED: Final = 3  # the highest among its victims, each of which a starting booking tries to spare


class Rebooking:
    """Records what `Booker` finds, within the present command's steps."""

    def __init__(self, recorder: Recorder, matcher: Matcher, agenda: Agenda, booker: Booker) -> None:
        self._recorder, self._ledger, self._matcher = recorder, recorder.ledger, matcher
        self._agenda, self._booker = agenda, booker

    def mend(self, booking: Booking, doubted: dict[str, None]) -> None:
        """Replace the members that have lost their place on these hosts."""
        sound = self._booker.sound_members(booking, doubted)
        if len(sound) < len(booking.members):
            self._record(booking, self._refilled(booking, sound, EVERYWHERE))

    def refill(self, booking: Booking, among: Array) -> None:
        members = self._refilled(booking, booking.members, among)
        if len(members) > len(booking.members):
            self._record(booking, members)

    def make_ready(self, booking: Booking) -> None:
        """Its room was chosen long before it was known what would run there."""
        if booking.is_short:
            self.refill(booking, EVERYWHERE)
        self.step_aside(booking)
        for priority in sorted({priority for _, priority in self._victims(booking)})[-_PRIORITIES_TRIED:]:
            self.step_aside(booking, priority)

    def step_aside(self, booking: Booking, spares_from: int = _ANY_PRIORITY) -> None:
        crowded = dict.fromkeys([name for name, priority in self._victims(booking) if priority >= spares_from])
        if crowded and self._agenda.left > 0:
            self._booker.begin()
            members = self._booker.out_of_the_way(booking, crowded, spares_from)
            self._agenda.spend(self._booker.steps_taken)
            if _places(members) != _places(booking.members) and lifecycle.is_writable(self._ledger.policy, members):
                self._record(booking, members)

    def _refilled(self, booking: Booking, kept: Members, among: Array) -> Members:
        if self._agenda.left <= 0:
            return kept
        self._booker.begin()
        members = self._booker.refilled(booking, kept, among)
        self._agenda.spend(self._booker.steps_taken)
        return members if lifecycle.is_writable(self._ledger.policy, members) else kept

    def _victims(self, booking: Booking) -> list[tuple[str, int]]:
        """The host and the priority of each."""
        hosts, timeline = self._ledger.hosts, self._matcher.timeline
        return [
            (name, it.request.priority) for name in booking.by_host for it in timeline.in_the_way(booking, hosts[name])
        ]

    def _record(self, booking: Booking, members: Members) -> None:
        for earmark in [it for it in self._ledger.earmarks.values() if it.waiter.request.booking == booking.name]:
            lifecycle.drop_earmark(self._recorder, earmark)
        lifecycle.book(self._recorder, booking, members)


def _places(members: Members) -> list[bytes]:
    """The same, in whatever order they were placed."""
    return sorted([encode(member) for member in write_members(members)])
