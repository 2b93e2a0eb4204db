"""How events about bookings and windows of maintenance change the ledger."""

from allotter_services.core.model import events
from allotter_services.core.model.calendar import STARTED, Booking, Period, Window
from allotter_services.core.model.claims import Members, members_by_host, without_footprints
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger


def booked(ledger: Ledger, event: events.Booked, changes: Changes) -> None:
    booking = event.booking
    if event.is_new:
        ledger.bookings[booking.name] = booking
        set_timer(ledger, booking)
    booking.charge = event.charge
    _move(ledger, booking, without_footprints(event.members), changes)


def window_planned(ledger: Ledger, event: events.WindowPlanned, changes: Changes) -> None:
    window = ledger.windows[event.window.name] = event.window
    set_timer(ledger, window)
    selected = [host for host in ledger.hosts.values() if host.mismatch(window.where) is None]
    for host in selected:
        _plan(host, [*host.windows, window])
    changes.calendar, changes.replanned = True, tuple([host.name for host in selected])


def advanced(ledger: Ledger, event: events.Advanced, changes: Changes) -> None:
    period = event.period
    period.phase = event.phase
    set_timer(ledger, period)
    if isinstance(period, Booking):
        changes.calendar, changes.replanned = True, tuple(period.by_host)
    else:
        _follow_window(ledger, period, changes)


def closed(ledger: Ledger, event: events.Closed, changes: Changes) -> None:
    period = event.period
    ledger.timers.set(period.timer, period.name, None)
    if isinstance(period, Booking):
        del ledger.bookings[period.name]
        _move(ledger, period, (), changes)
    else:
        del ledger.windows[period.name]
        _follow_window(ledger, period, changes)


def set_timer(ledger: Ledger, period: Period) -> None:
    ledger.timers.set(period.timer, period.name, period.next_step_at(ledger.policy.grace))


def match_windows(ledger: Ledger, host: Host) -> None:
    """For a host whose tags may have changed."""
    _plan(host, [window for window in ledger.windows.values() if host.mismatch(window.where) is None])


def _plan(host: Host, windows: list[Window]) -> None:
    host.windows = tuple(sorted(windows, key=lambda window: (window.starts_at, window.name)))
    host.maintenance = next((window.name for window in host.windows if window.phase == STARTED), None)


def _follow_window(ledger: Ledger, window: Period, changes: Changes) -> None:
    hosts = [host for host in ledger.hosts.values() if window in host.windows]
    changes.calendar, changes.replanned = True, tuple([host.name for host in hosts])
    for host in hosts:
        _plan(host, [it for it in host.windows if it.name in ledger.windows])
        if window.phase == STARTED:
            host.revision += 1
            ledger.note_closed(host.name)
    if window.phase == STARTED and hosts:
        changes.hosts, changes.inventory, changes.capacity = list(changes.replanned), changes.replanned, True


def _move(ledger: Ledger, booking: Booking, members: Members, changes: Changes) -> None:
    before, booking.members, booking.by_host = booking.by_host, members, members_by_host(members)
    for name in before:
        del ledger.booked[name][booking.name]
        if not ledger.booked[name]:
            del ledger.booked[name]
    for name in booking.by_host:
        ledger.booked.setdefault(name, {})[booking.name] = booking
    changes.calendar, changes.replanned = True, tuple(before | booking.by_host)
