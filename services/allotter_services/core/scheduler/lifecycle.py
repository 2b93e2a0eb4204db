"""The steps of an allocation's life, each as the event that records it."""

from collections.abc import Callable
from typing import Final

from msgspec.json import encode

from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation, Earmark, Grant, Notice
from allotter_services.core.model.claims import Members, write_members
from allotter_services.core.model.configuration import Policy
from allotter_services.core.model.reasons import Drained, Reason, TooLarge
from allotter_services.core.model.refusals import Rejected
from allotter_services.core.state.recorder import Recorder

_FEW_CLAIMS: Final = 3  # so many plain ones fit in any record, with the longest names and every type


def grant(recorder: Recorder, allocation: Allocation, members: Members, alternative: int) -> None:
    ledger, request = recorder.ledger, allocation.request
    is_arrival, now = allocation.name not in ledger.waiting, ledger.time
    if not is_writable(ledger.policy, members):
        if is_arrival and allocation.id == ledger.sequence + 1:  # nothing was done for it yet
            raise Rejected.because(too_large(ledger.policy))
        deny(recorder, allocation, too_large(ledger.policy))
        return
    lease_until = now + request.lease if request.lease else None
    ends_at = now + request.duration if request.duration else None
    granted = Grant(members, ledger.charger.charge_to_record(members), now, alternative, lease_until, ends_at)
    recorder.emit(events.Granted(allocation, granted, is_arrival), is_arrival)


def deny(recorder: Recorder, allocation: Allocation, reason: Reason) -> None:
    is_arrival = allocation.name not in recorder.ledger.waiting
    recorder.emit(events.Denied(allocation, reason, is_arrival), is_arrival)


def end(recorder: Recorder, allocation: Allocation, reason: Reason | None = None, is_reply: bool = False) -> None:
    """Revoke it for a reason, or release it."""
    recorder.emit(events.Ended(allocation, allocation.grant, reason), is_reply)


def give_notice(recorder: Recorder, allocation: Allocation, deadline: int, reason: Reason) -> None:
    """With no time left, end it at once. A second notice for one cause counts only if it is due sooner."""
    if deadline <= recorder.ledger.time:
        end(recorder, allocation, reason)
        return
    same = [notice for notice in allocation.notices if _cause(notice.reason) == _cause(reason)]
    if same and same[0].deadline <= deadline:
        return
    notices = [notice for notice in allocation.notices if notice not in same] + [Notice(deadline, reason)]
    announce_notices(recorder, allocation, tuple(sorted(notices, key=lambda notice: notice.deadline)))


def _cause(reason: Reason) -> str:
    return f"drained {reason.provider}" if isinstance(reason, Drained) else reason.code


def withdraw_notices(recorder: Recorder, allocation: Allocation, is_withdrawn: Callable[[Notice], bool]) -> None:
    left = tuple([notice for notice in allocation.notices if not is_withdrawn(notice)])
    if len(left) < len(allocation.notices):
        announce_notices(recorder, allocation, left)


def announce_notices(recorder: Recorder, allocation: Allocation, notices: tuple[Notice, ...]) -> None:
    recorder.emit(events.Noticed(allocation, allocation.grant, notices, recorder.ledger.policy.grace))


def drop_earmark(recorder: Recorder, earmark: Earmark) -> None:
    recorder.emit(events.EarmarkDropped(earmark.waiter))


def is_writable(policy: Policy, members: Members, more: int = 0) -> bool:
    """Whether decisions with these members, and `more` bytes, fit in a record."""
    is_small = len(members) == 1 and members[0].footprint is not None and len(members[0].claims) <= _FEW_CLAIMS
    return (is_small and not more) or len(encode(write_members(members))) + more <= policy.largest_members


def too_large(policy: Policy) -> TooLarge:
    return TooLarge(record_bytes=policy.record_bytes)
