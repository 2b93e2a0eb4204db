"""The one way to change a ledger."""

from collections.abc import Callable
from typing import Any, Final

from allotter_services.core.model import events
from allotter_services.core.model.deferral import Deferral
from allotter_services.core.model.timers import Timer
from allotter_services.core.state import apply_allocations, apply_calendar, apply_inventory
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.ledger import Ledger


def apply(ledger: Ledger, event: events.Event) -> Changes:
    changes = Changes()
    _EFFECTS[type(event)](ledger, event, changes)
    return changes


def _configured(ledger: Ledger, event: events.Configured, changes: Changes) -> None:
    changes.configuration_before = ledger.configuration
    ledger.use_configuration(ledger.configuration.changed(event.change))
    for period in (*ledger.windows.values(), *ledger.bookings.values()) if "policy" in event.change else ():
        apply_calendar.set_timer(ledger, period)


def _postponed(ledger: Ledger, event: events.Postponed, changes: Changes) -> None:
    ledger.timers.postpone(event.timer, event.name, event.until)
    changes.calendar = event.timer in (Timer.BOOKING, Timer.MAINTENANCE)


def _deferred(ledger: Ledger, event: events.Deferred, changes: Changes) -> None:
    paths = list(ledger.queues)
    queues = {paths[position]: (-priority, identifier) for position, priority, identifier in event.queues}
    ledger.deferral = Deferral(queues, dict(event.searches), ledger.time)


def _answered(ledger: Ledger, event: events.Answer, changes: Changes) -> None:
    pass


_EFFECTS: Final[dict[type, Callable[[Ledger, Any, Changes], None]]] = {
    events.Queued: apply_allocations.queued,
    events.Granted: apply_allocations.granted,
    events.Denied: apply_allocations.denied,
    events.Renewed: apply_allocations.renewed,
    events.Ended: apply_allocations.ended,
    events.Noticed: apply_allocations.noticed,
    events.Earmarked: apply_allocations.earmarked,
    events.EarmarkDropped: apply_allocations.earmark_dropped,
    events.Configured: _configured,
    events.Reported: apply_inventory.reported,
    events.Removed: apply_inventory.removed,
    events.Tagged: apply_inventory.tagged,
    events.Draining: apply_inventory.draining,
    events.Resumed: apply_inventory.resumed,
    events.Silenced: apply_inventory.silenced,
    events.Reserved: apply_inventory.reserved,
    events.Unreserved: apply_inventory.unreserved,
    events.Booked: apply_calendar.booked,
    events.WindowPlanned: apply_calendar.window_planned,
    events.Advanced: apply_calendar.advanced,
    events.Closed: apply_calendar.closed,
    events.Postponed: _postponed,
    events.Deferred: _deferred,
    events.Answer: _answered,
    events.Explained: _answered,
    events.Previewed: _answered,
    events.Refused: _answered,
}
