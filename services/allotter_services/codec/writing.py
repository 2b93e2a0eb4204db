"""From typed events to the decisions on the wire."""

from collections.abc import Callable
from typing import Any, Final

from allotter import decisions
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.times import format_time, to_seconds
from allotter_services.codec import calendar
from allotter_services.codec.fields import Data, write_allocation, write_notices
from allotter_services.codec.sentences import write_reason
from allotter_services.core.engine import VERSION, Outcome
from allotter_services.core.model import events
from allotter_services.core.model.allocations import NO_GRANT, Allocation
from allotter_services.core.model.claims import write_members, write_reservation

_Written = tuple[str, Data]  # a decision's type and data


class DecisionWriter:
    def __init__(self, pool: str) -> None:
        self._pool = pool
        self._blank: Decision = {
            "specversion": "1.0", "id": "", "source": f"/allotter/{pool}", "type": "", "subject": "", "time": "",
            "causeid": "", "causesource": "", "causeoffset": "", "reply": False, "causelast": False,
            "engine": VERSION, "data": {},
        }  # fmt: skip

    def write(self, command: Envelope, outcome: Outcome) -> list[Decision]:
        blank, written, sequence = self._blank, [], outcome.first
        blank["time"], blank["causeoffset"] = format_time(outcome.time), str(command.offset)
        blank["causeid"], blank["causesource"] = command.id, command.source
        for event in outcome.events:
            kind, data = _WRITERS[type(event)](event)
            decision = blank.copy()  # twice as quick as building it
            decision["id"], decision["type"], decision["data"] = str(sequence), kind, data
            decision["subject"] = data.get("name", self._pool)
            if sequence == outcome.reply:
                decision["reply"] = True
            written.append(decision)
            sequence += 1
        written[-1]["causelast"] = True
        return written


def _queued(event: events.Queued) -> _Written:
    data = write_allocation(event.allocation)
    data["request"], data["reason"] = event.allocation.request.written, write_reason(event.reason)
    return decisions.QUEUED, data


def _granted(event: events.Granted) -> _Written:
    allocation, grant = event.allocation, event.grant
    data = write_allocation(allocation, grant)
    if event.is_arrival:
        data["request"] = allocation.request.written
    data["members"] = write_members(grant.members)
    if "alternatives" in allocation.request.written:
        data |= _alternative(allocation, grant.alternative)
    if event.reason is not None:
        data["reason"] = write_reason(event.reason)
    return decisions.GRANTED, data


def _alternative(allocation: Allocation, at: int) -> Data:
    if "alternatives" not in allocation.request.written:
        return {}
    name = allocation.request.written["alternatives"][at].get("name")
    return {"alternative": at} | ({"alternative_name": name} if name else {})


def _denied(event: events.Denied) -> _Written:
    data = write_allocation(event.allocation)
    if event.is_arrival:
        data["request"] = event.allocation.request.written
    data["reason"] = write_reason(event.reason)
    return decisions.DENIED, data


def _renewed(event: events.Renewed) -> _Written:
    return decisions.RENEWED, write_allocation(event.allocation, event.grant) | _deadline(event.deadline)


def _ended(event: events.Ended) -> _Written:
    data = write_allocation(event.allocation, event.grant)
    if event.grant is not NO_GRANT:
        data["members"] = write_members(event.grant.members)
    if event.reason is None:
        return decisions.RELEASED, data
    data["reason"] = write_reason(event.reason)
    return decisions.REVOKED, data


def _noticed(event: events.Noticed) -> _Written:
    if not event.moves_deadline:
        return decisions.NOTICES_CHANGED, _about(event.allocation) | write_notices(event.notices)
    data = write_allocation(event.allocation, event.grant)
    data["members"] = write_members(event.grant.members)
    if not event.notices:
        return decisions.REPRIEVED, data
    data |= write_notices(event.notices)
    data["grace"] = to_seconds(event.grace)
    return decisions.REVOKING, data


def _earmarked(event: events.Earmarked) -> _Written:
    data = _about(event.allocation)
    data["members"], data["alternative"] = write_members(event.members), event.alternative
    data["victims"] = [victim.name for victim in event.victims]
    return decisions.ROOM_KEPT, data


def _about(allocation: Allocation) -> Data:
    return {"name": allocation.name, "allocation_id": str(allocation.id), "queue": allocation.queue}


def _deadline(deadline: int | None) -> Data:
    return {} if deadline is None else {"deadline": format_time(deadline)}


def _expected_start(start: int | None) -> Data:
    return {} if start is None else {"expected_start": format_time(start)}


def _present(**fields: object) -> Data:
    return {field: value for field, value in fields.items() if value is not None}


def _reported(event: events.Reported) -> _Written:
    ttl = event.ttl and to_seconds(event.ttl)
    data = _present(name=event.name, generation=event.generation, ttl=ttl, source=event.source, report=event.report)
    return decisions.INVENTORY_UPDATED, data


def _tagged(event: events.Tagged) -> _Written:
    data = {"name": event.name, "labels": event.labels, "traits": list(event.traits)}
    return decisions.HOST_CONFIGURED, data | _present(taints=list(event.taints) or None)


def _unreserved(event: events.Unreserved) -> _Written:
    it = event.reservation
    return decisions.RESERVATION_DELETED, {"name": it.name, "host": it.host, "role": it.role}


def _postponed(event: events.Postponed) -> _Written:
    data = {"name": event.name, "timer": event.timer.name.lower(), "until": format_time(event.until)}
    return decisions.TIMER_POSTPONED, data


def _deferred(event: events.Deferred) -> _Written:
    queues = [
        {"position": at, "priority": priority, "allocation_id": str(first)} for at, priority, first in event.queues
    ]
    return decisions.WORK_DEFERRED, {
        "queues": queues,
        "searches": [_present(name=name, after=after) for name, after in event.searches],
    }


def _explained(event: events.Explained) -> _Written:
    data = write_allocation(event.allocation, event.grant) | {"since": format_time(event.since), "state": event.state}
    data.pop("metadata", None)  # it is its owner's, and anyone may ask
    if event.state == "waiting":
        data |= {"place": event.place, "waiting": event.waiting}
    else:
        data |= {"members": write_members(event.grant.members)} | _deadline(event.deadline)
    reason = event.reason and write_reason(event.reason)
    data |= _expected_start(event.expected_start)
    return decisions.EXPLAINED, data | _present(reason=reason, holds=list(event.holds) or None, behind=event.behind)


def _previewed(event: events.Previewed) -> _Written:
    data = _present(name=event.name, outcome=event.outcome, reason=event.reason and write_reason(event.reason))
    data |= _expected_start(event.expected_start)
    if event.allocation is not None:
        data |= {"members": write_members(event.members)} | _alternative(event.allocation, event.alternative)
    return decisions.PREVIEWED, data if event.victims is None else data | {"victims": list(event.victims)}


def _refused(event: events.Refused) -> _Written:
    data = _present(name=event.name, command=event.command or None, reason=write_reason(event.reason))
    return decisions.REJECTED if event.is_rejected else decisions.IGNORED, data


_WRITERS: Final[dict[type, Callable[[Any], _Written]]] = {
    events.Queued: _queued,
    events.Granted: _granted,
    events.Denied: _denied,
    events.Renewed: _renewed,
    events.Ended: _ended,
    events.Noticed: _noticed,
    events.Earmarked: _earmarked,
    events.EarmarkDropped: lambda event: (decisions.ROOM_DROPPED, _about(event.allocation)),
    events.Configured: lambda event: (decisions.POOL_CONFIGURED, event.change),
    events.Reported: _reported,
    events.Removed: lambda event: (decisions.INVENTORY_REMOVED, {"name": event.name}),
    events.Tagged: _tagged,
    events.Draining: lambda event: (decisions.HOST_DRAINING, {"name": event.name} | _deadline(event.deadline)),
    events.Resumed: lambda event: (decisions.HOST_RESUMED, {"name": event.name}),
    events.Silenced: lambda event: (decisions.HOST_SILENT, {"name": event.name}),
    events.Reserved: lambda event: (decisions.RESERVATION_CREATED, write_reservation(event.reservation)),
    events.Unreserved: _unreserved,
    events.Booked: calendar.write_booked,
    events.WindowPlanned: calendar.write_planned,
    events.Advanced: calendar.write_advanced,
    events.Closed: calendar.write_closed,
    events.Postponed: _postponed,
    events.Deferred: _deferred,
    events.Explained: _explained,
    events.Previewed: _previewed,
    events.Refused: _refused,
}
