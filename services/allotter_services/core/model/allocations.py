"""Allocations, waiting and live, and the capacity earmarked for those that wait."""

from typing import Any, Final

from mypy_extensions import mypyc_attr

from allotter_services.core.model.claims import Members, members_by_host
from allotter_services.core.model.reasons import ForBooking, Reason
from allotter_services.core.model.requests import Request
from allotter_services.core.model.resources import Amounts, Tally


class Notice:
    def __init__(self, deadline: int, reason: Reason) -> None:
        self.deadline, self.reason = deadline, reason


@mypyc_attr(acyclic=True)
class Grant:
    """What a live allocation has, and until when. It never changes: a renewal makes a new one."""

    def __init__(
        self,
        members: Members,
        charge: Amounts,
        granted_at: int,
        alternative: int = 0,
        lease_until: int | None = None,
        ends_at: int | None = None,
        lent_by: tuple[int, ...] = (),
    ) -> None:
        self.members, self.granted_at, self.alternative = members, granted_at, alternative
        self.charge = charge  # what counts against limits and guarantees
        self.lease_until, self.ends_at = lease_until, ends_at
        self.lent_by = lent_by  # the ids of requests that hold its room, and may evict it
        self._by_host: dict[str, Members] | None = None

    def members_on(self, host: str) -> Members:
        if len(self.members) == 1:
            return self.members
        if self._by_host is None:
            self._by_host = members_by_host(self.members)
        return self._by_host[host]

    def renewed(self, lease_until: int | None) -> "Grant":
        return Grant(
            self.members, self.charge, self.granted_at, self.alternative, lease_until, self.ends_at, self.lent_by
        )


NO_GRANT: Final = Grant((), Amounts({}, {}, {}), 0)


@mypyc_attr(acyclic=True)
class Allocation:
    """A request under its name. Its id is that of its first decision, so ids order by age.

    Only `reason`, `grant`, `serial` and `notices` change, and events carry their own copies of those.
    """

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
        self.since = since  # when it began to wait
        self.reason: Reason | None = None  # why it was queued
        self.grant = NO_GRANT
        self.serial = 0  # orders live allocations by their grants
        self.notices: tuple[Notice, ...] = ()  # the first is in force

    @property
    def members(self) -> Members:
        return self.grant.members

    @property
    def charge(self) -> Tally:
        return self.grant.charge.held

    @property
    def leaves_for_booking(self) -> str | None:
        notice = self.notice("preempted")
        return notice.reason.booking if notice is not None and isinstance(notice.reason, ForBooking) else None

    def members_on(self, host: str) -> Members:
        return self.grant.members_on(host)

    def notice(self, code: str) -> Notice | None:
        for notice in self.notices:
            if notice.reason.code == code:
                return notice
        return None


class Earmark:
    """Capacity kept for a waiting request: a hold against starvation or, if it has victims, a nomination."""

    def __init__(
        self, waiter: Allocation, members: Members, alternative: int, charge: Tally, victims: tuple[Allocation, ...]
    ) -> None:
        self.waiter, self.members, self.alternative, self.charge = waiter, members, alternative, charge
        self.by_host = members_by_host(members)
        self.is_nomination = bool(victims)
        self.victims = {victim.name: victim for victim in victims}  # those that still run
