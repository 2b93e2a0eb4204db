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

    why: Literal["not_preemptible", "priority", "not_owed", "not_borrowed", "off", "impatient"]
    allocation: str
    name: str = ""  # of the queue or the earlier request that this is about


class Unplaced(Reason, frozen=True, kw_only=True):
    request: Request
    nearest: Nearest | None
    ruled_out: dict[str, int]  # hosts by constraint
    placed: int | None  # how many of a gang's members would fit
    alternative: int = 0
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
    alternative: int = 0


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


class Expired(Reason, frozen=True, kw_only=True):
    code: str = "expired"
    is_lease: bool


class Drained(Reason, frozen=True, kw_only=True):
    code: str = "drained"
    provider: str


class ProviderLost(Reason, frozen=True, kw_only=True):
    """It was removed, unless it is unhealthy or lacks a function."""

    code: str = "provider_lost"
    provider: str
    is_unhealthy: bool = False
    function: str | None = None
