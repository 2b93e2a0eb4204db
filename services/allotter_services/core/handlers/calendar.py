"""Commands about bookings and windows of maintenance."""

from msgspec.json import encode

from allotter import limits
from allotter.commands import CreateBooking, CreateMaintenance, DeleteBooking, DeleteMaintenance
from allotter.commands.calendar import Period
from allotter.times import format_time, parse_time
from allotter_services.core.handlers.admission import admit_new
from allotter_services.core.handlers.resolving.amounts import resolve_where
from allotter_services.core.handlers.resolving.requests import resolve_booking
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import Booking, Window
from allotter_services.core.model.reasons import CannotBook
from allotter_services.core.model.refusals import Ignored, Rejected, invalid
from allotter_services.core.placement.misses import Miss
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder


def create_booking(command: CreateBooking, recorder: Recorder, scheduler: Scheduler) -> None:
    ledger = recorder.ledger
    starts_at, ends_at = _period(ledger, command, "booking", list(ledger.bookings), limits.BOOKINGS)
    asked = admit_new(ledger, resolve_booking(command, ledger.types), None)
    identifier = ledger.sequence + 1
    terms = Allocation(command.name, identifier, asked.queue, recorder.source, None, None, asked.request, ledger.time)
    booking, since = Booking(terms, starts_at, ends_at), max(starts_at, ledger.time)
    if (hopeless := scheduler.never_fits(terms)) is not None:
        raise Rejected.because(CannotBook(request=asked.request, cause=hopeless))
    scheduler.booker.begin()
    members = scheduler.booker.place(booking, since, ends_at)
    if isinstance(members, Miss):
        raise Rejected.because(_cannot_book(ledger, scheduler, booking, members, since))
    if not lifecycle.is_writable(ledger.policy, members):
        raise Rejected.because(lifecycle.too_large(ledger.policy))
    lifecycle.book(recorder, booking, members)


def delete_booking(command: DeleteBooking, recorder: Recorder, scheduler: Scheduler) -> None:
    booking = recorder.ledger.bookings.get(command.name)
    if booking is None:
        raise Ignored("unknown_name", f"there is no booking {command.name!r}")
    if command.if_queue and not f"{booking.terms.queue}.".startswith(f"{command.if_queue}."):
        raise Rejected("unknown_name", f"there is no booking {command.name!r} in queue {command.if_queue}")
    if booking.work:
        work = next(iter(booking.work)) + (f" and {len(booking.work) - 1} more" if len(booking.work) > 1 else "")
        raise Rejected("in_use", f"the booking {booking.name} is in use by {work}", booking=booking.name)
    scheduler.upkeep.close(booking, is_deleted=True)


def create_maintenance(command: CreateMaintenance, recorder: Recorder, scheduler: Scheduler) -> None:
    ledger, where = recorder.ledger, resolve_where(command.where)
    starts_at, ends_at = _period(ledger, command, "window", list(ledger.windows), limits.MAINTENANCE_WINDOWS)
    if (size := len(encode(where))) > limits.REQUEST_BYTES:
        raise Rejected("too_large", f"where: is {size} bytes, and the limit is {limits.REQUEST_BYTES}")
    selected = sum(host.mismatch(where) is None for host in ledger.hosts.values())
    recorder.emit(events.WindowPlanned(Window(command.name, where, starts_at, ends_at), selected), is_reply=True)


def delete_maintenance(command: DeleteMaintenance, recorder: Recorder, scheduler: Scheduler) -> None:
    if (window := recorder.ledger.windows.get(command.name)) is None:
        raise Ignored("unknown_name", f"there is no window of maintenance {command.name!r}")
    scheduler.upkeep.close(window, is_deleted=True)


def _period(ledger: Ledger, command: Period, what: str, names: list[str], most: int) -> tuple[int, int]:
    if command.name in names:
        raise Rejected("name_in_use", f"name: there is already a {what} {command.name!r}")
    if len(names) >= most:
        raise Rejected("too_large", f"a pool may have {most} {what}s at most")
    if parse_time(command.ends_at) <= ledger.time:
        raise invalid("ends_at", f"{command.ends_at} has passed, as it is now {format_time(ledger.time)}")
    return parse_time(command.starts_at), parse_time(command.ends_at)


def _cannot_book(ledger: Ledger, scheduler: Scheduler, booking: Booking, miss: Miss, since: int) -> CannotBook:
    request, (headroom, queues) = booking.terms.request, scheduler.booker.headroom(booking)
    scheduler.booker.begin()
    earliest = scheduler.booker.earliest(booking, since)
    for name, needed in miss.charge.items():
        if needed > headroom.get(name, needed):
            over = queues[name], ledger.types[name], needed, headroom[name]
            return CannotBook(request=request, over_limit=over, earliest=earliest)
    return CannotBook(request=request, placed=miss.placed or 0, earliest=earliest)
