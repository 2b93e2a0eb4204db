"""Everything that can happen to a pool. Each event is one decision, and says what happened whole.

Times and durations are milliseconds.
"""

from typing import Any, Literal

from msgspec import Struct

from allotter_services.core.model.allocations import NO_GRANT, Allocation, Grant, Notice
from allotter_services.core.model.calendar import Booking, Period, Window
from allotter_services.core.model.claims import Members, Reservation
from allotter_services.core.model.reasons import Reason
from allotter_services.core.model.resources import Amounts
from allotter_services.core.model.timers import Timer


class Event(Struct, frozen=True):
    pass


class Queued(Event, frozen=True):
    allocation: Allocation
    reason: Reason


class Granted(Event, frozen=True):
    allocation: Allocation
    grant: Grant
    is_arrival: bool  # whether this answers the request, which then never waited
    reason: Reason | None = None  # the limit that adopted work passes


class Denied(Event, frozen=True):
    allocation: Allocation
    reason: Reason
    is_arrival: bool


class Renewed(Event, frozen=True):
    allocation: Allocation
    grant: Grant
    deadline: int | None  # of a notice that still stands


class Ended(Event, frozen=True):
    """Revoked for a reason, or else released. One that still waited has `NO_GRANT`."""

    allocation: Allocation
    grant: Grant
    reason: Reason | None


class Noticed(Event, frozen=True):
    """These are now its notices. With none, it is reprieved."""

    allocation: Allocation
    grant: Grant
    notices: tuple[Notice, ...]
    grace: int
    moves_deadline: bool = True


class Earmarked(Event, frozen=True):
    allocation: Allocation
    members: Members
    alternative: int
    victims: tuple[Allocation, ...]


class EarmarkDropped(Event, frozen=True):
    allocation: Allocation


class Configured(Event, frozen=True):
    change: dict[str, Any]


class Reported(Event, frozen=True):
    """`report` and `source` are None if they are as before."""

    name: str
    generation: int | None
    ttl: int | None
    source: str | None
    report: dict[str, Any] | None


class Removed(Event, frozen=True):
    name: str


class Tagged(Event, frozen=True):
    name: str
    labels: dict[str, str]
    traits: tuple[str, ...]
    taints: tuple[str, ...]


class Draining(Event, frozen=True):
    name: str  # of a host, or a provider's path
    deadline: int | None


class Resumed(Event, frozen=True):
    name: str


class Silenced(Event, frozen=True):
    name: str


class Reserved(Event, frozen=True):
    reservation: Reservation


class Unreserved(Event, frozen=True):
    reservation: Reservation


class Booked(Event, frozen=True):
    """This is now the booking's room."""

    booking: Booking
    members: Members
    charge: Amounts
    is_new: bool


class WindowPlanned(Event, frozen=True):
    window: Window
    selected: int


class Advanced(Event, frozen=True):
    """A booking or a window enters its next phase."""

    period: Period
    phase: int


class Closed(Event, frozen=True):
    """A booking or a window has ended, or was deleted."""

    period: Period
    is_deleted: bool


class Postponed(Event, frozen=True):
    """Deciding a timer failed, so it is set aside."""

    timer: Timer
    name: str
    until: int


class Deferred(Event, frozen=True):
    """All the work that is left for the next tick: see `Deferral`. A queue is given by its position in the tree."""

    queues: tuple[tuple[int, int, int], ...]
    searches: tuple[tuple[str, str | None], ...]


class Answer(Event, frozen=True):
    """An event that changes nothing."""


class Explained(Answer, frozen=True):
    allocation: Allocation
    state: Literal["waiting", "granted", "revoking"]
    since: int
    reason: Reason | None = None
    place: int = 0
    waiting: int = 0
    holds: tuple[str, ...] = ()
    behind: str | None = None
    grant: Grant = NO_GRANT
    deadline: int | None = None
    expected_start: int | None = None


class Previewed(Answer, frozen=True):
    name: str
    outcome: Literal["granted", "queued", "denied", "rejected"]
    reason: Reason | None = None
    allocation: Allocation | None = None
    members: Members = ()
    alternative: int = 0
    victims: tuple[str, ...] | None = None
    expected_start: int | None = None


class Refused(Answer, frozen=True):
    """Rejected, or else ignored."""

    is_rejected: bool
    reason: Reason
    command: str
    name: str | None
