"""How decisions about allocations change the state."""

from typing import Any

from allotter.times import parse_time
from allotter_services.ledger.allocations import Allocation, Room, read_notices
from allotter_services.ledger.claims import Claim, Members, members_by_host, read_members
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.resources import add_to, add_under
from allotter_services.ledger.state import State
from allotter_services.ledger.timers import Timer

Data = dict[str, Any]


def granted(state: State, data: Data) -> None:
    allocation = state.waiting.get(data["name"]) or read_allocation(state, data, state.time)
    place(state, allocation, read_members(data["members"], state.types), data)


def place(state: State, allocation: Allocation, members: Members, data: Data) -> None:
    """The rest of `granted`, for the rule that wrote the grant and so has no need to read it."""
    if "request" in data:
        _observe(state, allocation)
    else:
        _stop_waiting(state, allocation.name)
    allocation.members, allocation.charge, allocation.since = members, state.tariff.charge(members), state.time
    start(state, allocation, data)


def queued(state: State, data: Data) -> None:
    enqueue(state, read_allocation(state, data, state.time), data)


def enqueue(state: State, waiter: Allocation, data: Data) -> None:
    """The rest of `queued`, likewise."""
    _observe(state, waiter)
    wait(state, waiter, data)


def denied(state: State, data: Data) -> None:
    if not _stop_waiting(state, data["name"]):
        _observe(state, read_allocation(state, data, state.time))


def ended(state: State, data: Data) -> None:
    allocation = state.allocations.pop(data["name"], None)
    if allocation is None:
        _stop_waiting(state, data["name"])
        return
    _post(state, allocation, -1)
    if allocation.notices or allocation.lease_until or allocation.ends_at:
        state.timers.set(Timer.ALLOCATION, allocation.name, None)
    if allocation.notices:
        for room in state.rooms.values():
            room.victims.pop(allocation.name, None)


def renewed(state: State, data: Data) -> None:
    allocation = state.allocations[data["name"]]
    allocation.lease_until = parse_time(data["lease_until"]) if "lease_until" in data else None
    allocation.notices = tuple(notice for notice in allocation.notices if notice.code != "expired")
    _set_timer(state, allocation)


def notices_changed(state: State, data: Data) -> None:
    allocation = state.allocations[data["name"]]
    allocation.notices = read_notices(data.get("notices", []))
    _set_timer(state, allocation)


def room_kept(state: State, data: Data) -> None:
    members = read_members(data["members"], state.types)
    room = state.rooms[data["name"]] = Room(
        state.waiting[data["name"]],
        members,
        members_by_host(members),
        data["alternative"],
        state.tariff.charge(members),
        preempting=bool(data["victims"]),
        victims={name: state.allocations[name] for name in data["victims"]},
    )
    for name in room.by_host:
        state.hosts[name].rooms += (room,)
        state.touched[name] = None


def room_dropped(state: State, data: Data) -> None:
    room = state.rooms.pop(data["name"])
    for name in room.by_host:
        host = state.hosts[name]
        host.rooms = tuple(other for other in host.rooms if other is not room)
        state.touched[name] = None


def read_allocation(state: State, data: Data, since: int) -> Allocation:
    request = state.requests.read(data["request"])
    name, identifier, profile = data["name"], int(data["allocation_id"]), data.get("profile")
    return Allocation(name, identifier, data["queue"], data["owner"], profile, data.get("metadata"), request, since)


def wait(state: State, waiter: Allocation, data: Data) -> None:
    waiter.reason = data["reason"]
    state.waiting[waiter.name] = waiter
    state.queues[waiter.queue].post_waiter(+1)
    if waiter.request.max_wait is not None:
        state.timers.set(Timer.MAX_WAIT, waiter.name, waiter.since + waiter.request.max_wait)


def start(state: State, allocation: Allocation, data: Data) -> None:
    """Make live an allocation that has its members and its charge."""
    state.allocations[allocation.name] = allocation
    _post(state, allocation, +1)
    allocation.alternative = data.get("alternative", 0)
    if "lease_until" in data or "ends_at" in data:
        allocation.lease_until = parse_time(data["lease_until"]) if "lease_until" in data else None
        allocation.ends_at = parse_time(data["ends_at"]) if "ends_at" in data else None
        _set_timer(state, allocation)


def _observe(state: State, allocation: Allocation) -> None:
    if allocation.request.demands:
        state.workload.observe(allocation.request.demands[0], state.capacity)


def _stop_waiting(state: State, name: str) -> Allocation | None:
    waiter = state.waiting.pop(name, None)
    if waiter:
        waiter.reason = None
        state.queues[waiter.queue].post_waiter(-1)
        if waiter.request.max_wait is not None:
            state.timers.set(Timer.MAX_WAIT, name, None)
        if name in state.rooms:
            room_dropped(state, {"name": name})
    return waiter


def _post(state: State, allocation: Allocation, sign: int) -> None:
    state.queues[allocation.queue].post(allocation, sign)
    for member in allocation.members:
        home = state.hosts[member.host]
        _reside(state, home, allocation, sign)
        if allocation.profile:
            add_to(home.usage.profiles, {allocation.profile: sign})
        if (footprint := member.footprint) and footprint.lots is home.lots:
            cells = home.usage.cells
            for cell, amount in footprint.cells:
                cells[cell] += sign * amount
            add_to(state.used, footprint.used, sign)
        else:
            for claim in member.claims:
                _post_claim(state, allocation, claim, sign)


def _post_claim(state: State, allocation: Allocation, claim: Claim, sign: int) -> None:
    host = state.hosts[claim.host]
    _reside(state, host, allocation, sign)
    host.post(host.usage, claim, sign)
    add_to(state.used, claim.amounts.held, sign)
    if claim.role:
        add_under(state.reserved_used, claim.role, claim.amounts.held, sign)
    if claim.function and sign > 0:
        host.load(host.usage, claim)


def _reside(state: State, host: Host, allocation: Allocation, sign: int) -> None:
    state.touched[host.name] = None
    if allocation.request.duration and (allocation.name in host.allocations) == (sign < 0):
        host.timed += sign
    if sign > 0:
        host.allocations[allocation.name] = allocation
    else:
        host.allocations.pop(allocation.name, None)


def _set_timer(state: State, allocation: Allocation) -> None:
    deadlines = [allocation.ends_at, *[notice.deadline for notice in allocation.notices]]
    if not allocation.has_notice("expired"):
        deadlines.append(allocation.lease_until)
    first = min([due for due in deadlines if due is not None], default=None)
    state.timers.set(Timer.ALLOCATION, allocation.name, first)
