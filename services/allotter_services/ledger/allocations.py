"""Allocations, waiting and live, and the room kept for those that wait."""

from dataclasses import dataclass
from typing import Any, Final

from allotter.decisions import Reason
from allotter.times import format_time, parse_time
from allotter_services.ledger.claims import Members
from allotter_services.ledger.requests import Request
from allotter_services.ledger.resources import Tally

_NO_CHARGE: Final[Tally] = {}


@dataclass(frozen=True, slots=True)
class Notice:
    deadline: int
    reason: Reason

    @property
    def code(self) -> str:
        return self.reason["code"]


class Allocation:
    """While it waits it has no members. Its id is that of its request's first decision, so ids order by age."""

    __slots__ = (
        "alternative", "charge", "ends_at", "id", "lease_until", "members", "metadata", "name", "notices", "owner",
        "profile", "queue", "reason", "request", "since",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        id: int,
        queue: str,
        owner: str,
        profile: str | None,
        metadata: dict[str, Any] | None,
        request: Request,
        since: int,
    ) -> None:
        self.name, self.id, self.queue, self.owner = name, id, queue, owner
        self.profile, self.metadata, self.request = profile, metadata, request
        self.since = since  # when it began to wait, or to run
        self.charge = _NO_CHARGE  # what counts against limits and guarantees
        self.reason: Reason | None = None  # why it was queued
        self.members: Members = ()
        self.alternative = 0
        self.lease_until: int | None = None
        self.ends_at: int | None = None
        self.notices: tuple[Notice, ...] = ()  # the first is in force

    def has_notice(self, code: str) -> bool:
        return any(notice.code == code for notice in self.notices)

    def write(self) -> dict[str, Any]:
        """The fields that every decision about it has."""
        data: dict[str, Any] = {
            "name": self.name,
            "allocation_id": str(self.id),
            "queue": self.queue,
            "owner": self.owner,
        }
        if self.request.user:
            data["user"] = self.request.user
        if self.profile:
            data["profile"] = self.profile
        if self.metadata is not None:
            data["metadata"] = self.metadata
        if self.lease_until is not None:
            data["lease_until"] = format_time(self.lease_until)
        if self.ends_at is not None:
            data["ends_at"] = format_time(self.ends_at)
        return data


@dataclass(slots=True, eq=False)
class Room:
    """Resources kept for a waiting request: a hold against starvation, or the room its victims are to leave."""

    waiter: Allocation
    members: Members
    by_host: dict[str, Members]
    alternative: int
    charge: Tally
    preempting: bool
    victims: dict[str, Allocation]  # those that still run


def read_notices(written: list[dict[str, Any]]) -> tuple[Notice, ...]:
    return tuple(Notice(parse_time(notice["deadline"]), notice["reason"]) for notice in written)


def write_notices(notices: tuple[Notice, ...]) -> dict[str, Any]:
    """The notice in force, and all of them."""
    written = [{"deadline": format_time(notice.deadline), "reason": notice.reason} for notice in notices]
    return written[0] | {"notices": written}
