"""Bookings and windows of maintenance, as decisions, view rows and checkpoints write them."""

from typing import Any

from allotter import decisions
from allotter.times import format_time, parse_time
from allotter_services.codec.fields import Data
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import STARTING, Booking, Period, Window
from allotter_services.core.model.claims import Members, read_members, write_members
from allotter_services.core.model.resources import Amounts
from allotter_services.core.state.ledger import Ledger


def write_booking(booking: Booking, members: Members, charge: Amounts) -> Data:
    terms, lacking = booking.terms, booking.terms.request.count - len(members)
    data = {"name": terms.name, "booking_id": str(terms.id), "queue": terms.queue, "owner": terms.owner}
    data |= _times(booking)
    room = {"request": terms.request.written, "members": write_members(members), "charge": charge.written}
    if lacking:
        message = f"it lacks {lacking} of its {terms.request.count} members, for want of hosts or of headroom"
        room["reason"] = {"code": "room_lost", "message": message, "needed": terms.request.count, "left": len(members)}
    return data | room


def write_window(window: Window) -> Data:
    return {"name": window.name, "where": window.where} | _times(window)


def write_booked(event: events.Booked) -> tuple[str, Data]:
    data = write_booking(event.booking, event.members, event.charge)
    kind = decisions.BOOKING_SHORT if "reason" in data else decisions.BOOKING_MOVED
    return decisions.BOOKING_CREATED if event.is_new else kind, data


def write_planned(event: events.WindowPlanned) -> tuple[str, Data]:
    return decisions.MAINTENANCE_CREATED, write_window(event.window) | {"selected": event.selected}


def write_advanced(event: events.Advanced) -> tuple[str, Data]:
    return _about(event.period, "starting" if event.phase == STARTING else "started")


def write_closed(event: events.Closed) -> tuple[str, Data]:
    return _about(event.period, "deleted" if event.is_deleted else "ended")


def read_booked(ledger: Ledger, data: Data) -> events.Event:
    booking = known = ledger.bookings.get(data["name"])
    if booking is None:
        request, identifier = ledger.requests.read(data["request"]), int(data["booking_id"])
        terms = Allocation(data["name"], identifier, data["queue"], data["owner"], None, None, request, ledger.time)
        booking = Booking(terms, parse_time(data["starts_at"]), parse_time(data["ends_at"]))
    members = read_members(data["members"], ledger.types)
    return events.Booked(booking, members, ledger.types.read(data["charge"]), known is None)


def read_planned(ledger: Ledger, data: Data) -> events.Event:
    window = Window(data["name"], data["where"], parse_time(data["starts_at"]), parse_time(data["ends_at"]))
    return events.WindowPlanned(window, data.get("selected", 0))


def _times(period: Period) -> dict[str, Any]:
    return {"starts_at": format_time(period.starts_at), "ends_at": format_time(period.ends_at)}


def _about(period: Period, what: str) -> tuple[str, Data]:
    if isinstance(period, Booking):
        return f"allotter.booking.{what}", {"name": period.name, "queue": period.terms.queue}
    return f"allotter.maintenance.{what}", {"name": period.name}
