"""Why a request waits, or an allocation ends: a code and figures. `codec.sentences` puts them into words."""

from typing import Any, Literal

from msgspec import Struct

from allotter_services.core.model.requests import Request
from allotter_services.core.model.resources import ResourceType
from allotter_services.core.model.selectors import Mismatch


class Reason(Struct, frozen=True, kw_only=True):
    """With no figures, the code says it all."""

    code: str


class Stated(Reason, frozen=True, kw_only=True):
    """One that is already in words: a refusal, or a reason that was read from the log."""

    written: dict[str, Any]


class Nearest(Struct, frozen=True):
    """The host that came nearest to fitting, and the constraint that it fails."""

    host: str
    constraint: str
    mismatch: Mismatch | None = None
    by_queue: bool = False  # whether the mismatch is with the queue's selector
    function: str | None = None
    resource: ResourceType | None = None
    needed: int = 0
    left: int = 0
    is_draining: bool = False


class Obstacle(Struct, frozen=True):
    """Why the request cannot evict `allocation`, which has what it lacks on the nearest host."""

    why: Literal["not_preemptible", "priority", "not_owed", "not_borrowed", "off", "impatient", "booked"]
    allocation: str
    name: str = ""  # of the queue or the booking that this is about


class Unplaced(Reason, frozen=True, kw_only=True):
    request: Request
    nearest: Nearest | None
    ruled_out: dict[str, int]  # hosts by constraint
    placed: int | None  # how many of a gang's members would fit
    alternative: int = 0  # or component
    obstacle: Obstacle | None = None
    earmarked_for: str | None = None
    meant: str | None = None  # a label, trait or host that it may have meant


class OverLimit(Reason, frozen=True, kw_only=True):
    request: Request
    queue: str
    user: str | None  # None for the queue's own limit
    resource: ResourceType
    needed: int
    left: int
    limit: int
    held_for: str | None = None
    is_booked: bool = False  # whether bookings to come are counted
    alternative: int = 0


class OverBudget(Reason, frozen=True, kw_only=True):
    """Amounts are times milliseconds. A request with no duration needs no stated amount."""

    code: str = "queue_budget"
    queue: str
    resource: ResourceType
    needed: int | None
    left: int
    renews_at: int


class Promised(Reason, frozen=True, kw_only=True):
    """The host has room now, but the booking or the window of this name starts too soon."""

    host: str
    name: str
    starts_at: int


class OutsideBooking(Reason, frozen=True, kw_only=True):
    """The booking that it names has yet to start, is over, or has no room at all."""

    booking: str
    starts_at: int | None = None


class CannotBook(Reason, frozen=True, kw_only=True):
    """It could never fit, for a `cause`; or would pass a limit; or there is room for only `placed` of its members."""

    code: str = "cannot_book"
    request: Request
    cause: Reason | None = None
    over_limit: tuple[str, ResourceType, int, int] | None = None  # the queue, the type, and what is needed and left
    placed: int = 0
    earliest: int | None = None


class Preempting(Reason, frozen=True, kw_only=True):
    code: str = "preempting"
    victims: tuple[str, ...]


class GaveUp(Reason, frozen=True, kw_only=True):
    waited: int
    cause: Reason


class TooLarge(Reason, frozen=True, kw_only=True):
    code: str = "too_large"
    record_bytes: int


class Preempted(Reason, frozen=True, kw_only=True):
    code: str = "preempted"
    request: str
    queue: str
    priority: int


class ForBooking(Reason, frozen=True, kw_only=True):
    code: str = "preempted"
    booking: str


class Expired(Reason, frozen=True, kw_only=True):
    code: str = "expired"
    is_lease: bool
    booking: str | None = None


class Drained(Reason, frozen=True, kw_only=True):
    code: str = "drained"
    provider: str
    maintenance: str | None = None


class ProviderLost(Reason, frozen=True, kw_only=True):
    """It was removed, unless it is unhealthy or lacks a function."""

    code: str = "provider_lost"
    provider: str
    is_unhealthy: bool = False
    function: str | None = None
