"""What is planned for a period to come: bookings, and windows of maintenance."""

from typing import Final

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import Members
from allotter_services.core.model.resources import Amounts, Tally
from allotter_services.core.model.selectors import Selector
from allotter_services.core.model.timers import Timer

# The phases of a period. It is starting from one grace before its start, while its room is cleared.
PLANNED: Final = 0
STARTING: Final = 1
STARTED: Final = 2


class Period:
    """From `starts_at`, up to but not including `ends_at`."""

    def __init__(self, timer: Timer, name: str, starts_at: int, ends_at: int) -> None:
        self.timer, self.name, self.starts_at, self.ends_at = timer, name, starts_at, ends_at
        self.phase = PLANNED

    def overlaps(self, since: int, until: int) -> bool:
        return self.starts_at < until and since < self.ends_at

    def next_step_at(self, grace: int) -> int:
        return (self.starts_at - grace, self.starts_at, self.ends_at)[self.phase]


class Window(Period):
    def __init__(self, name: str, where: Selector, starts_at: int, ends_at: int) -> None:
        super().__init__(Timer.MAINTENANCE, name, starts_at, ends_at)
        self.where = where


class Booking(Period):
    """`terms` has its name, id, queue, owner and what it asks for, in the form that the scheduler places."""

    def __init__(self, terms: Allocation, starts_at: int, ends_at: int) -> None:
        super().__init__(Timer.BOOKING, terms.name, starts_at, ends_at)
        self.terms = terms
        self.members: Members = ()  # its room
        self.by_host: dict[str, Members] = {}
        self.charge = Amounts({}, {}, {})
        self.work: dict[str, Allocation] = {}  # what runs in it
        self.used: Tally = {}  # the charges of that
        self.waiters: dict[str, Allocation] = {}

    @property
    def is_short(self) -> bool:
        return len(self.members) < self.terms.request.count
