"""The decisions that the allocator writes, as typed dictionaries.

Amounts are plain numbers in their type's unit, durations are seconds and times are RFC 3339.
Readers ignore the fields, types and reason codes that they do not know.
"""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

# A range is written "[a-b,c-d]", and a set as a list.
Amounts = dict[str, int | float | str | list[str]]


class Decision(TypedDict):
    """One CloudEvent of a pool's decision log. `DATA` gives the shape of `data` for each `type`."""

    specversion: Literal["1.0"]
    id: str
    source: str
    type: str
    subject: str
    time: str
    causeid: str
    causesource: str
    causeoffset: str
    reply: bool
    causelast: bool
    engine: str
    data: dict[str, Any]


class Miss(TypedDict):
    """The host that came nearest to fitting."""

    host: str
    constraint: str
    resource: NotRequired[str]
    needed: NotRequired[float]
    left: NotRequired[float]


class Reason(TypedDict):
    """A stable code, a sentence, and the figures in that sentence."""

    code: str
    message: str
    resource: NotRequired[str]
    needed: NotRequired[float]
    left: NotRequired[float]
    queue: NotRequired[str]
    user: NotRequired[str]
    provider: NotRequired[str]
    request: NotRequired[str]
    blocked_by: NotRequired[str]
    first_reply: NotRequired[str]
    booking: NotRequired[str]
    maintenance: NotRequired[str]
    earliest: NotRequired[str]
    renews_at: NotRequired[str]
    ruled_out: NotRequired[dict[str, int]]
    nearest: NotRequired[Miss]


class Claim(TypedDict):
    provider: str
    resources: Amounts
    role: NotRequired[str]
    reservation: NotRequired[str]
    group: NotRequired[int]
    function: NotRequired[str]
    program: NotRequired[str]


class Member(TypedDict):
    host: str
    claims: list[Claim]


class AboutAllocation(TypedDict):
    """`owner` is the `source` of the request. `request` is the resolved request, on the reply to it."""

    name: str
    allocation_id: str
    queue: str
    owner: str
    user: NotRequired[str]
    granted_at: NotRequired[str]
    charge: NotRequired[dict[str, float]]
    lent_by: NotRequired[list[str]]
    profile: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]
    request: NotRequired[dict[str, Any]]
    lease_until: NotRequired[str]
    ends_at: NotRequired[str]


class Granted(AboutAllocation):
    """Placed, or adopted. `alternative` is the index of the one used. `reason` is a limit that an adoption passes."""

    reason: NotRequired[Reason]
    members: list[Member]
    alternative: NotRequired[int]
    alternative_name: NotRequired[str]


class Unmet(AboutAllocation):
    """Not placed: `reason` says what it lacks."""

    reason: Reason


class Renewed(AboutAllocation):
    """The lease runs again. With a `deadline`, the allocation is still under notice."""

    deadline: NotRequired[str]


class Released(AboutAllocation):
    """Ended as asked. A request that was still waiting has no `members`."""

    members: NotRequired[list[Member]]


class Notice(TypedDict):
    deadline: str
    reason: Reason


class Revoking(AboutAllocation):
    """It ends at `deadline`, the first of its `notices` to fall due."""

    members: list[Member]
    deadline: str
    reason: Reason
    notices: list[Notice]
    grace: NotRequired[float]


class Reprieved(AboutAllocation):
    """Its last notice is withdrawn."""

    members: list[Member]


class Revoked(AboutAllocation):
    """Ended by the service."""

    members: list[Member]
    reason: Reason


class Named(TypedDict):
    name: str


class NoticesChanged(Named):
    """An allocation's notices changed, but not the deadline in force."""

    allocation_id: str
    queue: str
    deadline: str
    reason: Reason
    notices: list[Notice]


class DeferredQueue(TypedDict):
    """The queue at this `position` of the tree, parents first, has yet to be served from this request on."""

    position: int
    priority: int
    allocation_id: str


class DeferredSearch(Named):
    """The request has yet to search the hosts whose names come `after` this one, or else all of them."""

    after: NotRequired[str]


class WorkDeferred(TypedDict):
    """All that commands have left undone for lack of steps. The next tick goes on with it."""

    queues: list[DeferredQueue]
    searches: list[DeferredSearch]


class RoomKept(Named):
    """Room is set aside for a waiting request: a hold, or with `victims`, the room they are to leave."""

    allocation_id: str
    queue: str
    members: list[Member]
    alternative: int
    victims: list[str]


class RoomDropped(Named):
    """The room kept for a request is open again, and the request still waits."""

    allocation_id: str
    queue: str


class PoolConfigured(TypedDict, total=False):
    """What was accepted, in the form of the command."""

    resource_types: dict[str, Any]
    queues: dict[str, Any]
    profiles: dict[str, Any]
    functions: dict[str, Any]
    policy: dict[str, Any]


class ReportedProvider(TypedDict):
    """`path` is relative to the host, whose own is empty. A stock is an amount, or has `capacity` and bounds."""

    path: str
    resources: NotRequired[dict[str, Any]]
    traits: NotRequired[list[str]]
    labels: NotRequired[dict[str, str]]
    healthy: NotRequired[bool]
    function: NotRequired[str]


class Reserved(TypedDict):
    """Resources set aside for `role`. Each claim names the provider, and the reservation it is carved from."""

    role: str
    claims: list[Claim]


class Report(TypedDict):
    """A host's providers, parents first, with device shorthand spelt out."""

    providers: list[ReportedProvider]
    reservations: NotRequired[list[Reserved]]
    shared_with: NotRequired[dict[str, Any]]
    taints: NotRequired[list[str]]


class InventoryUpdated(Named):
    """A report was accepted. One that changes nothing is not repeated in `report`, nor a `source` as before."""

    generation: NotRequired[int]
    ttl: NotRequired[float]
    source: NotRequired[str]
    report: NotRequired[Report]


class HostConfigured(Named):
    labels: dict[str, str]
    traits: list[str]
    taints: NotRequired[list[str]]


class HostDraining(Named):
    deadline: NotRequired[str]


class ReservationCreated(Named, Reserved):
    host: str
    from_role: NotRequired[str]
    principal: NotRequired[str]


class ReservationDeleted(Named):
    host: str
    role: str


class Booked(Named):
    """A whole booking. `members` is its room, which counts as `charge`. `reason` says what a short one lacks."""

    booking_id: str
    queue: str
    owner: str
    starts_at: str
    ends_at: str
    request: dict[str, Any]
    members: list[Member]
    charge: dict[str, float]
    reason: NotRequired[Reason]


class AboutBooking(Named):
    queue: str


class MaintenanceCreated(Named):
    """`selected` counts the hosts that `where` selects now. Any that it comes to select are covered too."""

    where: dict[str, Any]
    starts_at: str
    ends_at: str
    selected: int


class TimerPostponed(Named):
    """Deciding a deadline of the thing of this name made the allocator fail. It is tried again at `until`."""

    timer: Literal["silence", "allocation", "maintenance", "booking", "max_wait"]
    until: str


class Explained(AboutAllocation):
    """`place` counts from 1 among the `waiting` requests of its queue. `holds` names the hosts kept for it."""

    state: Literal["waiting", "granted", "revoking"]
    since: str
    reason: NotRequired[Reason]
    place: NotRequired[int]
    waiting: NotRequired[int]
    holds: NotRequired[list[str]]
    behind: NotRequired[str]
    expected_start: NotRequired[str]
    members: NotRequired[list[Member]]
    deadline: NotRequired[str]


class Previewed(Named):
    """The answer that a real request would get, and the allocations that it would evict."""

    outcome: Literal["granted", "queued", "denied", "rejected"]
    reason: NotRequired[Reason]
    members: NotRequired[list[Member]]
    alternative: NotRequired[int]
    alternative_name: NotRequired[str]
    victims: NotRequired[list[str]]
    expected_start: NotRequired[str]


class Refused(TypedDict):
    """Nothing changed. `command` is the type of the event, if it could be read."""

    reason: Reason
    command: NotRequired[str]
    name: NotRequired[str]


GRANTED = "allotter.allocation.granted"
QUEUED = "allotter.allocation.queued"
DENIED = "allotter.allocation.denied"
RENEWED = "allotter.allocation.renewed"
RELEASED = "allotter.allocation.released"
REVOKING = "allotter.allocation.revoking"
REPRIEVED = "allotter.allocation.reprieved"
REVOKED = "allotter.allocation.revoked"
NOTICES_CHANGED = "allotter.notices.changed"
WORK_DEFERRED = "allotter.work.deferred"
ROOM_KEPT = "allotter.room.kept"
ROOM_DROPPED = "allotter.room.dropped"
POOL_CONFIGURED = "allotter.pool.configured"
INVENTORY_UPDATED = "allotter.inventory.updated"
INVENTORY_REMOVED = "allotter.inventory.removed"
HOST_CONFIGURED = "allotter.host.configured"
HOST_DRAINING = "allotter.host.draining"
HOST_RESUMED = "allotter.host.resumed"
HOST_SILENT = "allotter.host.silent"
RESERVATION_CREATED = "allotter.reservation.created"
RESERVATION_DELETED = "allotter.reservation.deleted"
BOOKING_CREATED = "allotter.booking.created"
BOOKING_MOVED = "allotter.booking.moved"
BOOKING_SHORT = "allotter.booking.short"
BOOKING_STARTING = "allotter.booking.starting"
BOOKING_STARTED = "allotter.booking.started"
BOOKING_ENDED = "allotter.booking.ended"
BOOKING_DELETED = "allotter.booking.deleted"
MAINTENANCE_CREATED = "allotter.maintenance.created"
MAINTENANCE_STARTING = "allotter.maintenance.starting"
MAINTENANCE_STARTED = "allotter.maintenance.started"
MAINTENANCE_ENDED = "allotter.maintenance.ended"
MAINTENANCE_DELETED = "allotter.maintenance.deleted"
TIMER_POSTPONED = "allotter.timer.postponed"
EXPLAINED = "allotter.request.explained"
PREVIEWED = "allotter.request.previewed"
REJECTED = "allotter.command.rejected"
IGNORED = "allotter.command.ignored"

DATA: dict[str, type] = {
    GRANTED: Granted,
    QUEUED: Unmet,
    DENIED: Unmet,
    RENEWED: Renewed,
    RELEASED: Released,
    REVOKING: Revoking,
    REPRIEVED: Reprieved,
    REVOKED: Revoked,
    NOTICES_CHANGED: NoticesChanged,
    WORK_DEFERRED: WorkDeferred,
    ROOM_KEPT: RoomKept,
    ROOM_DROPPED: RoomDropped,
    POOL_CONFIGURED: PoolConfigured,
    INVENTORY_UPDATED: InventoryUpdated,
    INVENTORY_REMOVED: Named,
    HOST_CONFIGURED: HostConfigured,
    HOST_DRAINING: HostDraining,
    HOST_RESUMED: Named,
    HOST_SILENT: Named,
    RESERVATION_CREATED: ReservationCreated,
    RESERVATION_DELETED: ReservationDeleted,
    BOOKING_CREATED: Booked,
    BOOKING_MOVED: Booked,
    BOOKING_SHORT: Booked,
    BOOKING_STARTING: AboutBooking,
    BOOKING_STARTED: AboutBooking,
    BOOKING_ENDED: AboutBooking,
    BOOKING_DELETED: AboutBooking,
    MAINTENANCE_CREATED: MaintenanceCreated,
    MAINTENANCE_STARTING: Named,
    MAINTENANCE_STARTED: Named,
    MAINTENANCE_ENDED: Named,
    MAINTENANCE_DELETED: Named,
    TIMER_POSTPONED: TimerPostponed,
    EXPLAINED: Explained,
    PREVIEWED: Previewed,
    REJECTED: Refused,
    IGNORED: Refused,
}
