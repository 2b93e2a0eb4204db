"""Commands about time to come: bookings and maintenance windows."""

from typing import Self

from pydantic import model_validator

from allotter.commands.allocations import GangSize, Needs
from allotter.commands.fields import Command, Count, Instant, Name, Path, Role, Where
from allotter.times import parse_time


class Period(Command):
    """From `starts_at`, up to but not including `ends_at`."""

    name: Name
    starts_at: Instant
    ends_at: Instant

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if parse_time(self.ends_at) <= parse_time(self.starts_at):
            raise ValueError(f"ends_at: {self.ends_at} is not after starts_at, {self.starts_at}")
        return self


class CreateBooking(Period, Needs):
    """Set room aside for a queue, for a period. Rejected unless the promise can be kept."""

    TYPE = "allotter.booking.create"
    queue: Path | None = None
    role: Role | None = None
    user: Name | None = None
    count: GangSize | None = None
    colocate: Name | None = None
    max_per_host: Count | None = None


class DeleteBooking(Command):
    """Give a booking up. With `if_queue`, only if it is of that queue or one beneath it."""

    TYPE = "allotter.booking.delete"
    name: Name
    if_queue: Path | None = None


class CreateMaintenance(Period):
    """Take the selected hosts out of service for a period."""

    TYPE = "allotter.maintenance.create"
    where: Where


class DeleteMaintenance(Command):
    """Call a maintenance window off, or end it early."""

    TYPE = "allotter.maintenance.delete"
    name: Name
