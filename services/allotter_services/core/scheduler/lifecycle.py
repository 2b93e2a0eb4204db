"""The steps of an allocation's life, each as the event that records it."""

from collections.abc import Sequence
from typing import Final

from msgspec.json import encode

from allotter import limits
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation, Earmark, Grant, Notice
from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.claims import Members, write_members
from allotter_services.core.model.configuration import Policy
from allotter_services.core.model.reasons import Expired, Preempted, Reason, TooLarge
from allotter_services.core.model.refusals import Rejected
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder

_OVER: Final = Expired(is_lease=False)
_BYTES_OF_FIELDS: Final = 160  # around the texts and amounts of a claim or a member
_BYTES_PER_CHARACTER: Final = 6  # of JSON, at most


def grant(
    recorder: Recorder,
    allocation: Allocation,
    members: Members,
    alternative: int,
    lent_by: tuple[int, ...] = (),
    passes: Reason | None = None,
) -> None:
    ledger, request = recorder.ledger, allocation.request
    is_arrival, now = allocation.name not in ledger.waiting, ledger.time
    if not is_writable(ledger.policy, members):
        if is_arrival and allocation.id == ledger.sequence + 1:  # nothing was done for it yet
            raise Rejected.because(too_large(ledger.policy))
        deny(recorder, allocation, too_large(ledger.policy))
        return
    lease_until = now + request.lease if request.lease else None
    ends_at = now + request.duration if request.duration else None
    if request.booking is not None:
        over_at = ledger.bookings[request.booking].ends_at
        ends_at = over_at if ends_at is None else min(ends_at, over_at)
    granted = Grant(members, ledger.charger.charge_to_record(members), now, alternative, lease_until, ends_at, lent_by)
    recorder.emit(events.Granted(allocation, granted, is_arrival, passes), is_arrival)


def deny(recorder: Recorder, allocation: Allocation, reason: Reason) -> None:
    is_arrival = allocation.name not in recorder.ledger.waiting
    recorder.emit(events.Denied(allocation, reason, is_arrival), is_arrival)


def end(recorder: Recorder, allocation: Allocation, reason: Reason | None = None, is_reply: bool = False) -> None:
    """Revoke it for a reason, or release it."""
    recorder.emit(events.Ended(allocation, allocation.grant, reason), is_reply)


def expiry(ledger: Ledger, allocation: Allocation) -> Reason:
    """Why it ends at its `ends_at`."""
    name = allocation.request.booking
    is_booking_over = name is not None and ledger.bookings[name].ends_at == allocation.grant.ends_at
    return Expired(is_lease=False, booking=name) if is_booking_over else _OVER


def preemption_by(asking: Allocation) -> Reason:
    return Preempted(request=asking.name, queue=asking.queue, priority=asking.request.priority)


def book(recorder: Recorder, booking: Booking, members: Members) -> None:
    is_new = recorder.ledger.bookings.get(booking.name) is not booking
    charge = recorder.ledger.types.amounts(recorder.ledger.charger.charge(members))
    recorder.emit(events.Booked(booking, members, charge, is_new), is_reply=is_new)


def give_notice(recorder: Recorder, allocation: Allocation, deadline: int, reason: Reason) -> None:
    """With no time left, end it at once. A second notice for one cause counts only if it is due sooner."""
    if deadline <= recorder.ledger.time:
        end(recorder, allocation, reason)
        return
    same = allocation.notice(reason.code)
    if same is None or deadline < same.deadline:
        replace_notice(recorder, allocation, reason.code, Notice(deadline, reason))


def replace_notice(recorder: Recorder, allocation: Allocation, code: str, notice: Notice | None) -> None:
    """An allocation has one notice at most for each code. Its owner is told only if the deadline in force moves."""
    before = allocation.notices
    others = [other for other in before if other.reason.code != code]
    if notice is not None:
        others.insert(len([other for other in others if other.deadline <= notice.deadline]), notice)
    elif len(others) == len(before):
        return
    announce_notices(
        recorder, allocation, tuple(others), not (before and others and before[0].deadline == others[0].deadline)
    )


def announce_notices(
    recorder: Recorder, allocation: Allocation, notices: tuple[Notice, ...], moves_deadline: bool
) -> None:
    recorder.emit(events.Noticed(allocation, allocation.grant, notices, recorder.ledger.policy.grace, moves_deadline))


def drop_earmark(recorder: Recorder, earmark: Earmark) -> None:
    recorder.emit(events.EarmarkDropped(earmark.waiter))


def is_writable(policy: Policy, members: Members, victims: Sequence[Allocation] = ()) -> bool:
    """Whether decisions with these members and victims fit in a record."""
    bound = _BYTES_OF_FIELDS
    for victim in victims:
        bound += _BYTES_PER_CHARACTER * (len(victim.name) + 1)
    for member in members:
        bound += _BYTES_OF_FIELDS + _BYTES_PER_CHARACTER * len(member.host)
        for claim in member.claims:
            texts = len(claim.host) + len(claim.path)
            if claim.role or claim.function:
                texts += 4 * limits.NAME_LENGTH
            bound += _BYTES_OF_FIELDS + _BYTES_PER_CHARACTER * texts + claim.amounts.size
    if bound <= policy.largest_members:
        return True
    return len(encode([write_members(members), [victim.name for victim in victims]])) <= policy.largest_members


def too_large(policy: Policy) -> TooLarge:
    return TooLarge(record_bytes=policy.record_bytes)
