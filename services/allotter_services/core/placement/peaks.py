"""What one host's calendar takes of it at the moments when that rises."""

from collections.abc import Container, Iterable

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.calendar import PLANNED, STARTING, Booking
from allotter_services.core.model.claims import Members
from allotter_services.core.placement.overlay import beyond, victims_on
from allotter_services.core.state.fit import fits_on
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage


class Peak:
    """The bookings that stand at one moment, and their room."""

    def __init__(self, host: Host, moment: int, bookings: list[Booking]) -> None:
        self.moment, self.bookings = moment, {booking.name: booking for booking in bookings}
        self.is_starting = any(it.phase == STARTING and it.starts_at == moment for it in bookings)
        self.usage = room_of(host, bookings)

    def load(self, host: Host, work: Iterable[Allocation]) -> Usage:
        """With whichever of this work still runs then. Work counts within its booking, as far as that goes."""
        usage, within = self.usage.copy(), dict[str, Usage]()
        for it in work:
            if self._finds_running(it):
                name = it.request.booking
                into = within.setdefault(name, host.lots.unused()) if name and name in self.bookings else usage
                host.post_members(into, it.members_on(host.name), None, +1)
        for name, used in within.items():
            booked = room_of(host, [self.bookings[name]])
            for cell in range(host.lots.count):
                usage.cells[cell] += max(0, used.cells[cell] - booked.cells[cell])
            usage = usage.at_least(used)
        return usage

    def full_load(self, host: Host, gone: Container[Allocation | Earmark], net_of_victims: bool) -> Usage:
        """With all the work and the nominations but those `gone`, counted as `overlay` counts them."""
        work = {name: it for name, it in host.allocations.items() if it not in gone and self._finds_running(it)}
        load = self.load(host, work.values())
        for earmark in host.earmarks:
            if earmark.is_nomination and earmark not in gone and earmark.waiter.request.booking not in self.bookings:
                there = victims_on(host, earmark) if net_of_victims else []
                victims = [work.pop(it.name) for it in there if it.name in work]
                for cell, amount in beyond(host, host.cells_of(earmark.by_host[host.name]), victims).items():
                    load.cells[cell] += amount
        return self.within_room(load)

    def within_room(self, load: Usage) -> Usage:
        """Only in the lots that its bookings take. Elsewhere, work that is evicted does make room."""
        for cell in range(len(load.cells)):
            if not self.usage.cells[cell]:
                load.cells[cell] = 0
        return load

    def _finds_running(self, work: Allocation) -> bool:
        return work.grant.ends_at is None or work.grant.ends_at > self.moment


def peaks_of(host: Host, bookings: Iterable[Booking], since: int) -> list[Peak]:
    """In order of time. Work only ends, so a peak that is no higher than an earlier one is left out."""
    ordered = sorted(bookings, key=lambda booking: (booking.starts_at, booking.terms.id))
    peaks: list[Peak] = []
    standing: list[Booking] = []
    for at, booking in enumerate(ordered):
        moment = max(booking.starts_at, since)
        standing = [it for it in standing if it.ends_at > moment] + [booking]
        if at + 1 == len(ordered) or ordered[at + 1].starts_at > moment:
            peak = Peak(host, moment, standing)
            if booking.phase != PLANNED or not any(_is_within(peak.usage, it.usage) for it in peaks):
                peaks.append(peak)
    return peaks


def crowded_out(host: Host, booking: Booking, usage: Usage, guests: list[Allocation]) -> list[Allocation]:
    """Those that do not fit on top of `usage`, which has the booking. The highest priority and the oldest stay."""
    room, found = host.cells_of(booking.by_host[host.name]), []
    for work in sorted(guests, key=_sparing_order):
        members = work.members_on(host.name)
        if work.grant.ends_at is None or work.grant.ends_at > booking.starts_at:
            is_apart = room.keys().isdisjoint(host.cells_of(members)) and not host.tree.frame.has_parts
            if is_apart or fits_on(host, members, usage):
                host.post_members(usage, members, None, +1)
            else:
                found.append(work)
    return found


def room_of(host: Host, bookings: Iterable[Booking]) -> Usage:
    usage = host.lots.unused()
    for booking in bookings:
        host.post_members(usage, _still_there(host, booking.by_host[host.name]), None, +1)
    return usage


def all_of(host: Host) -> Usage:
    usage = host.lots.unused()
    usage.cells.write(0, host.lots.cell_sizes)
    return usage


def _sparing_order(work: Allocation) -> tuple[int, int, int]:
    """Work under notice goes last, and last of all a gang, which may have to leave another host anyway.

    A request's notice does not count, since the room that its victim frees goes to that request.
    """
    is_leaving = work.leaves_for_booking is not None or any(it.reason.code != "preempted" for it in work.notices)
    return min(len(work.members), 2) if is_leaving else 0, -work.request.priority, work.serial


def _still_there(host: Host, members: Members) -> Members:
    """A report may have taken a provider away, from a booking that has yet to be mended."""
    paths = host.tree.index
    return tuple([it for it in members if all(claim.host != host.name or claim.path in paths for claim in it.claims)])


def _is_within(usage: Usage, other: Usage) -> bool:
    return not usage.items and all(usage.cells[cell] <= other.cells[cell] for cell in range(len(usage.cells)))
