"""What an allocation or a reservation takes from providers."""

from dataclasses import dataclass
from typing import Any

from mypy_extensions import mypyc_attr

from allotter_services.core.model.resources import Amounts, ResourceTypes, Tally


@mypyc_attr(acyclic=True)
class Claim:
    def __init__(
        self,
        host: str,
        path: str,
        amounts: Amounts,
        group: int | None = None,
        role: str | None = None,
        reservation: str | None = None,
        function: str | None = None,
        program: bool = False,
    ) -> None:
        self.host = host  # whose tree has the provider: the member's host, or a provider shared with it
        self.path = path  # within that tree; empty for its root
        self.amounts, self.group = amounts, group
        self.role, self.reservation = role, reservation  # the lot that it is taken from
        self.function, self.program = function, program

    @property
    def provider(self) -> str:
        return full_path(self.host, self.path)

    def of(self, amounts: Amounts, role: str | None, reservation: str | None, program: bool) -> "Claim":
        """Another for the same provider, group and function."""
        return Claim(self.host, self.path, amounts, self.group, role, reservation, self.function, program)


@mypyc_attr(acyclic=True)
class Footprint:
    """The sums of a member's claims, shared by all members that take the same of the same make of host."""

    def __init__(self, lots: object, cells: dict[int, int], used: Tally, charge: Amounts) -> None:
        self.lots = lots  # the `Lots` that number the cells
        self.cells = cells  # amounts by cell of the host's usage
        self.used, self.charge = used, charge


@mypyc_attr(acyclic=True)
class Member:
    """One host's part of an allocation. `footprint` is only a cache, for claims of plain amounts on that host."""

    def __init__(self, host: str, claims: tuple[Claim, ...], footprint: Footprint | None = None) -> None:
        self.host, self.claims, self.footprint = host, claims, footprint


Members = tuple[Member, ...]


@dataclass(frozen=True, slots=True)
class Reservation:
    """Resources set aside for a role. A static one has no name."""

    role: str
    claims: tuple[Claim, ...]
    name: str | None = None
    host: str = ""
    from_role: str | None = None
    principal: str | None = None


def full_path(host: str, path: str) -> str:
    return f"{host}/{path}" if path else host


def is_within(path: str, ancestor: str) -> bool:
    """Whether a provider's path or a role is `ancestor` or lies beneath it. Everything is within the empty path."""
    return not ancestor or path == ancestor or path.startswith(ancestor + "/")


def claims_of(members: Members) -> list[Claim]:
    return [claim for member in members for claim in member.claims]


def without_footprints(members: Members) -> Members:
    """For members that outlive changes of their hosts, with nothing to renew those caches."""
    return tuple([Member(it.host, it.claims) for it in members])


def hosts_of(members: Members) -> dict[str, None]:
    """The members' hosts and the shared providers they draw on, in order."""
    hosts: dict[str, None] = {}
    for member in members:
        hosts[member.host] = None
        if member.footprint is None:
            for claim in member.claims:
                hosts[claim.host] = None
    return hosts


def members_by_host(members: Members) -> dict[str, Members]:
    """For each host and shared provider, the members that touch it."""
    if len(members) == 1 and members[0].footprint is not None:
        return {members[0].host: members}
    grouped: dict[str, list[Member]] = {}
    for member in members:
        for host in hosts_of((member,)):
            grouped.setdefault(host, []).append(member)
    return {host: tuple(touching) for host, touching in grouped.items()}


# The written forms are here because the core itself compares reports, and measures grants, by them.


def read_claim(written: dict[str, Any], types: ResourceTypes) -> Claim:
    host, _, path = written["provider"].partition("/")
    if len(written) == 2:
        return Claim(host, path, types.read(written["resources"]))
    group, role, reservation, function = map(written.get, ("group", "role", "reservation", "function"))
    return Claim(host, path, types.read(written["resources"]), group, role, reservation, function, "program" in written)


def write_claim(claim: Claim) -> dict[str, Any]:
    written: dict[str, Any] = {"provider": full_path(claim.host, claim.path), "resources": claim.amounts.written}
    if claim.role:
        written["role"] = claim.role
        if claim.reservation:
            written["reservation"] = claim.reservation
    if claim.group is not None:
        written["group"] = claim.group
    if claim.function:
        written["function"] = claim.function
        if claim.program:
            written["program"] = claim.function
    return written


def read_members(written: list[dict[str, Any]], types: ResourceTypes) -> Members:
    return tuple([Member(it["host"], tuple([read_claim(claim, types) for claim in it["claims"]])) for it in written])


def write_members(members: Members) -> list[dict[str, Any]]:
    return [{"host": member.host, "claims": [write_claim(claim) for claim in member.claims]} for member in members]


def read_reservation(written: dict[str, Any], types: ResourceTypes) -> Reservation:
    claims = tuple(read_claim(claim, types) for claim in written["claims"])
    name, host = written.get("name"), written.get("host", "")
    return Reservation(written["role"], claims, name, host, written.get("from_role"), written.get("principal"))


def write_reservation(reservation: Reservation) -> dict[str, Any]:
    fields = {name: getattr(reservation, name) for name in ("name", "host", "role", "from_role", "principal")}
    claims = [write_claim(claim) for claim in reservation.claims]
    return {name: value for name, value in fields.items() if value} | {"claims": claims}
