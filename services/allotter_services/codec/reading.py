"""From recorded decisions, of any engine so far, back to typed events."""

from collections.abc import Callable
from typing import Final

from allotter import decisions
from allotter.amounts import from_number
from allotter.decisions import Decision
from allotter.times import parse_time
from allotter_services.codec.calendar import read_booked, read_planned
from allotter_services.codec.errors import unknown_type
from allotter_services.codec.fields import Data, read_allocation, read_grant, read_notices, read_time
from allotter_services.codec.sentences import read_reason
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.calendar import STARTED, STARTING
from allotter_services.core.model.claims import read_members, read_reservation
from allotter_services.core.model.timers import Timer
from allotter_services.core.state.apply import apply
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.duplicates import command_key
from allotter_services.core.state.ledger import Ledger

_ANSWER: Final = events.Answer()


def apply_decision(ledger: Ledger, decision: Decision) -> Changes:
    """The ledger keeps parts of `decision["data"]`, which must not be changed afterwards."""
    if decision["type"] not in _READERS:
        raise unknown_type(decision["id"], decision["type"])
    ledger.time, ledger.sequence, ledger.engine = parse_time(decision["time"]), int(decision["id"]), decision["engine"]
    changes = apply(ledger, read_event(ledger, decision["type"], decision["data"]))
    if decision["reply"] and ledger.recent is not None:
        time = 0 if decision["engine"] == "1" else ledger.time  # its window was a count alone
        ledger.recent.note(command_key(decision["causesource"], decision["causeid"]), ledger.sequence, time)
    ledger.offset, ledger.whole = int(decision["causeoffset"]), decision["causelast"]
    return changes


def read_event(ledger: Ledger, kind: str, data: Data) -> events.Event:
    """The event as the next one of this ledger, at the ledger's time."""
    return _READERS[kind](ledger, data)


def _asking(ledger: Ledger, data: Data) -> Allocation:
    return read_allocation(ledger, data, ledger.time) if "request" in data else ledger.waiting[data["name"]]


def _queued(ledger: Ledger, data: Data) -> events.Event:
    return events.Queued(_asking(ledger, data), read_reason(data["reason"]))


def _granted(ledger: Ledger, data: Data) -> events.Event:
    return events.Granted(_asking(ledger, data), read_grant(ledger, data, ledger.time), "request" in data)


def _denied(ledger: Ledger, data: Data) -> events.Event:
    return events.Denied(_asking(ledger, data), read_reason(data["reason"]), "request" in data)


def _renewed(ledger: Ledger, data: Data) -> events.Event:
    allocation = ledger.allocations[data["name"]]
    grant = allocation.grant.renewed(read_time(data, "lease_until"))
    return events.Renewed(allocation, grant, read_time(data, "deadline"))


def _ended(ledger: Ledger, data: Data) -> events.Event:
    allocation = ledger.allocations.get(data["name"]) or ledger.waiting[data["name"]]
    return events.Ended(allocation, allocation.grant, read_reason(data["reason"]) if "reason" in data else None)


def _noticed(ledger: Ledger, data: Data) -> events.Event:
    allocation = ledger.allocations[data["name"]]
    return events.Noticed(allocation, allocation.grant, read_notices(data), ledger.policy.grace)


def _earmarked(ledger: Ledger, data: Data) -> events.Event:
    members = read_members(data["members"], ledger.types)
    victims = tuple([ledger.allocations[name] for name in data["victims"]])
    return events.Earmarked(ledger.waiting[data["name"]], members, data["alternative"], victims)


def _reported(ledger: Ledger, data: Data) -> events.Event:
    ttl = from_number(data["ttl"], 1000) if "ttl" in data else None
    return events.Reported(data["name"], data.get("generation"), ttl, data.get("source"), data.get("report"))


def _tagged(ledger: Ledger, data: Data) -> events.Event:
    return events.Tagged(data["name"], data["labels"], tuple(data["traits"]), tuple(data.get("taints", ())))


def _postponed(ledger: Ledger, data: Data) -> events.Event:
    return events.Postponed(Timer[data["timer"].upper()], data["name"], parse_time(data["until"]))


def _deferred(ledger: Ledger, data: Data) -> events.Event:
    queues = tuple([(it["position"], it["priority"], int(it["allocation_id"])) for it in data["queues"]])
    return events.Deferred(queues, tuple([(it["name"], it.get("after")) for it in data["searches"]]))


def _answer(ledger: Ledger, data: Data) -> events.Event:
    return _ANSWER


_READERS: Final[dict[str, Callable[[Ledger, Data], events.Event]]] = {
    decisions.QUEUED: _queued,
    decisions.GRANTED: _granted,
    decisions.DENIED: _denied,
    decisions.RENEWED: _renewed,
    decisions.RELEASED: _ended,
    decisions.REVOKED: _ended,
    decisions.REVOKING: _noticed,
    decisions.REPRIEVED: _noticed,
    decisions.NOTICES_CHANGED: _noticed,
    decisions.WORK_DEFERRED: _deferred,
    decisions.ROOM_KEPT: _earmarked,
    decisions.ROOM_DROPPED: lambda ledger, data: events.EarmarkDropped(ledger.waiting[data["name"]]),
    decisions.POOL_CONFIGURED: lambda _, data: events.Configured(data),
    decisions.INVENTORY_UPDATED: _reported,
    decisions.INVENTORY_REMOVED: lambda _, data: events.Removed(data["name"]),
    decisions.HOST_CONFIGURED: _tagged,
    decisions.HOST_DRAINING: lambda _, data: events.Draining(data["name"], read_time(data, "deadline")),
    decisions.HOST_RESUMED: lambda _, data: events.Resumed(data["name"]),
    decisions.HOST_SILENT: lambda _, data: events.Silenced(data["name"]),
    decisions.RESERVATION_CREATED: lambda ledger, data: events.Reserved(read_reservation(data, ledger.types)),
    decisions.RESERVATION_DELETED: lambda ledger, data: events.Unreserved(ledger.reservations[data["name"]]),
    decisions.BOOKING_CREATED: read_booked,
    decisions.BOOKING_MOVED: read_booked,
    decisions.BOOKING_SHORT: read_booked,
    decisions.BOOKING_STARTING: lambda ledger, data: events.Advanced(ledger.bookings[data["name"]], STARTING),
    decisions.BOOKING_STARTED: lambda ledger, data: events.Advanced(ledger.bookings[data["name"]], STARTED),
    decisions.BOOKING_ENDED: lambda ledger, data: events.Closed(ledger.bookings[data["name"]], False),
    decisions.BOOKING_DELETED: lambda ledger, data: events.Closed(ledger.bookings[data["name"]], True),
    decisions.MAINTENANCE_CREATED: read_planned,
    decisions.MAINTENANCE_STARTING: lambda ledger, data: events.Advanced(ledger.windows[data["name"]], STARTING),
    decisions.MAINTENANCE_STARTED: lambda ledger, data: events.Advanced(ledger.windows[data["name"]], STARTED),
    decisions.MAINTENANCE_ENDED: lambda ledger, data: events.Closed(ledger.windows[data["name"]], False),
    decisions.MAINTENANCE_DELETED: lambda ledger, data: events.Closed(ledger.windows[data["name"]], True),
    decisions.TIMER_POSTPONED: _postponed,
    decisions.EXPLAINED: _answer,
    decisions.PREVIEWED: _answer,
    decisions.REJECTED: _answer,
    decisions.IGNORED: _answer,
}
