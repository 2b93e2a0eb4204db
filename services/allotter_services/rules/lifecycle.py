"""The steps of an allocation's life. Each emits its decision and keeps what is derived from the ledger in step."""

from collections.abc import Callable
from typing import Any, Final

import orjson

from allotter import decisions
from allotter.decisions import Reason
from allotter.times import format_time, to_seconds
from allotter_services.ledger.allocations import Allocation, Notice, Room, write_notices
from allotter_services.ledger.claims import Members, hosts_of, write_members
from allotter_services.ledger.quotas import is_over_guarantee
from allotter_services.rules.placing import Placement
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Rejected

_FEW_CLAIMS: Final = 3  # so many plain ones fit in any record, with the longest names and every type


def too_large(pool: Pool) -> dict[str, str]:
    most = pool.ledger.policy.record_bytes
    return {"code": "too_large", "message": f"its grant would be larger than a record, {most} bytes"}


def is_arriving(pool: Pool, allocation: Allocation) -> bool:
    """Whether the present command asks for it, so that the next decision about it is the reply."""
    return allocation.name not in pool.ledger.waiting


def grant(pool: Pool, allocation: Allocation, placement: Placement) -> None:
    ledger, request, members = pool.ledger, allocation.request, write_members(placement.members)
    if not (_is_small(placement.members) or is_writable(pool, members)):
        if is_arriving(pool, allocation) and allocation.id == ledger.sequence + 1:  # nothing was done for it yet
            raise Rejected(**too_large(pool))
        deny(pool, allocation, too_large(pool))
        return
    data = _leave_backlog(pool, allocation)
    data["members"] = members
    if request.lease:
        data["lease_until"] = format_time(ledger.time + request.lease)
    if request.duration:
        data["ends_at"] = format_time(ledger.time + request.duration)
    if "alternatives" in request.written:
        data |= name_alternative(allocation, placement)
    pool.emit_grant(allocation, placement.members, data)
    if ledger.rooms:
        _forget_met_at(pool, placement.members)
    for member in placement.members:
        for claim in () if member.footprint else member.claims:
            if claim.program or (claim.function and request.adopted):
                pool.inventory_changed(claim.host)
    if ledger.has_guarantees and ledger.waiting and is_over_guarantee(ledger.queues[allocation.queue]):
        pool.opened().borrowing = True


def name_alternative(allocation: Allocation, placement: Placement) -> dict[str, Any]:
    name = allocation.request.written["alternatives"][placement.alternative].get("name")
    return {"alternative": placement.alternative} | ({"alternative_name": name} if name else {})


def is_writable(pool: Pool, written: list[dict[str, Any]]) -> bool:
    return len(orjson.dumps(written)) <= pool.largest_members


def enqueue(pool: Pool, waiter: Allocation, reason: dict[str, Any]) -> None:
    data = waiter.write()
    data["request"], data["reason"] = waiter.request.written, reason
    pool.emit_queued(waiter, data)
    pool.backlog.add(waiter)


def deny(pool: Pool, allocation: Allocation, reason: dict[str, Any]) -> None:
    data = _leave_backlog(pool, allocation)
    data["reason"] = reason
    pool.emit(decisions.DENIED, allocation.name, data, reply="request" in data)


def withdraw(pool: Pool, waiter: Allocation, reply: bool) -> None:
    pool.emit(decisions.RELEASED, waiter.name, _leave_backlog(pool, waiter), reply)


def end(pool: Pool, allocation: Allocation, reason: Reason | None = None, reply: bool = False) -> None:
    """Revoke it for a reason, or release it as the present command asks."""
    data = allocation.write()
    data["members"] = write_members(allocation.members)
    if reason:
        data["reason"] = reason
    pool.emit(decisions.REVOKED if reason else decisions.RELEASED, allocation.name, data, reply)
    if allocation.notices:
        pool.doomed.discard(allocation)
    if pool.ledger.waiting:
        openings = pool.opened()
        openings.hosts.update(hosts_of(allocation.members))
        openings.queues[allocation.queue] = pool.ledger.queues[allocation.queue]
        if pool.ledger.rooms:
            _forget_met_at(pool, allocation.members)


def give_notice(pool: Pool, allocation: Allocation, deadline: int, reason: Reason) -> None:
    """With no time left, end it at once. A second notice for one cause counts only if it is due sooner."""
    if deadline <= pool.ledger.time:
        end(pool, allocation, reason)
        return
    cause = reason["code"], reason.get("provider")
    same = [notice for notice in allocation.notices if (notice.code, notice.reason.get("provider")) == cause]
    if same and same[0].deadline <= deadline:
        return
    notices = [notice for notice in allocation.notices if notice not in same] + [Notice(deadline, reason)]
    announce_notices(pool, allocation, tuple(sorted(notices, key=lambda notice: notice.deadline)))
    if reason["code"] == "preempted":
        pool.doomed.add(allocation)


def withdraw_notices(pool: Pool, allocation: Allocation, is_withdrawn: Callable[[Notice], bool]) -> None:
    left = tuple(notice for notice in allocation.notices if not is_withdrawn(notice))
    if len(left) < len(allocation.notices):
        announce_notices(pool, allocation, left)


def announce_notices(pool: Pool, allocation: Allocation, notices: tuple[Notice, ...]) -> None:
    data = allocation.write() | {"members": write_members(allocation.members)}
    if notices:
        pool.emit(
            decisions.REVOKING,
            allocation.name,
            data | write_notices(notices) | {"grace": to_seconds(pool.ledger.policy.grace)},
        )
    else:
        pool.emit(decisions.REPRIEVED, allocation.name, data)


def can_keep_room(pool: Pool, members: Members, victims: list[Allocation]) -> bool:
    """Whether the decision would fit in a record."""
    return is_writable(pool, [*write_members(members), {"victims": [victim.name for victim in victims]}])


def keep_room(pool: Pool, waiter: Allocation, placement: Placement, victims: list[Allocation]) -> None:
    kept = {"members": write_members(placement.members), "alternative": placement.alternative}
    pool.emit(
        decisions.ROOM_KEPT, waiter.name, _about(waiter) | kept | {"victims": [victim.name for victim in victims]}
    )
    pool.backlog.add_room(pool.ledger.rooms[waiter.name])


def drop_room(pool: Pool, room: Room) -> None:
    pool.emit(decisions.ROOM_DROPPED, room.waiter.name, _about(room.waiter))
    _reopen(pool, room, still_waits=True)


def _is_small(members: Members) -> bool:
    footprint = members[0].footprint if len(members) == 1 else None
    return footprint is not None and len(footprint.parts) <= _FEW_CLAIMS


def _about(waiter: Allocation) -> dict[str, Any]:
    return {"name": waiter.name, "allocation_id": str(waiter.id), "queue": waiter.queue}


def _leave_backlog(pool: Pool, allocation: Allocation) -> dict[str, Any]:
    """The data of the decision that ends its waiting, or that answers its request."""
    data = allocation.write()
    if is_arriving(pool, allocation):
        data["request"] = allocation.request.written
        return data
    pool.backlog.remove(allocation)
    if room := pool.ledger.rooms.get(allocation.name):
        _reopen(pool, room, still_waits=False)
    return data


def _reopen(pool: Pool, room: Room, still_waits: bool) -> None:
    pool.backlog.remove_room(room, still_waits)
    pool.met_at.pop(room, None)
    openings = pool.opened()
    openings.hosts |= dict.fromkeys(room.by_host)
    if room.preempting:
        openings.queues[room.waiter.queue] = pool.ledger.queues[room.waiter.queue]
        openings.displaced += [room.waiter] if still_waits else []
    else:
        openings.lost_hold |= still_waits


def _forget_met_at(pool: Pool, members: Members) -> None:
    for name in hosts_of(members):
        for room in pool.ledger.hosts[name].rooms:
            pool.met_at.pop(room, None)
