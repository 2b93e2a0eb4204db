"""What an allocation or a reservation takes from providers."""

from dataclasses import dataclass
from typing import Any

from allotter_services.ledger.providers import Provider
from allotter_services.ledger.resources import Amounts, ResourceTypes, Tally


@dataclass(slots=True)
class Claim:
    host: str  # whose tree has the provider: the member's host, or a provider shared with it
    path: str  # within that tree; empty for its root
    amounts: Amounts
    role: str | None = None  # with `reservation`, the lot it is taken from
    reservation: str | None = None
    group: int | None = None
    function: str | None = None
    program: bool = False

    @property
    def provider(self) -> str:
        return full_path(self.host, self.path)


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A plain claim, less its host: an amount of the provider with this index."""

    provider: int
    amounts: Amounts
    group: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Footprint:
    """What plain claims come to, worked out once for all the members that take the same of the same make of host."""

    lots: Any
    parts: list[Part]
    cells: list[tuple[int, int]]  # each a cell of the host's usage, and an amount
    used: Tally
    charge: Tally


class Member:
    """One host's part of an allocation. Most have a footprint, and spell out their claims only when asked."""

    __slots__ = ("_claims", "footprint", "host", "providers")

    def __init__(self, host: str, claims: tuple[Claim, ...] = ()) -> None:
        self.host = host
        self._claims: tuple[Claim, ...] | None = claims
        self.footprint: Footprint | None = None
        self.providers: tuple[Provider, ...] = ()  # the host's, when it was given the footprint

    @property
    def claims(self) -> tuple[Claim, ...]:
        if self._claims is None:
            parts = self.footprint.parts if self.footprint else []
            self._claims = tuple(
                [Claim(self.host, self.providers[it.provider].path, it.amounts, group=it.group) for it in parts]
            )
        return self._claims

    def use_footprint(self, footprint: Footprint, providers: tuple[Provider, ...]) -> None:
        self._claims, self.footprint, self.providers = None, footprint, providers

    def forget_footprint(self) -> None:
        self._claims, self.footprint, self.providers = self.claims, None, ()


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


def hosts_of(members: Members) -> dict[str, None]:
    """The members' hosts and the shared providers they draw on, in order."""
    hosts: dict[str, None] = {}
    for member in members:
        hosts[member.host] = None
        if member.footprint is None:
            for claim in member.claims:
                hosts[claim.host] = None
    return hosts


def read_claim(written: dict[str, Any], types: ResourceTypes) -> Claim:
    host, _, path = written["provider"].partition("/")
    if len(written) == 2:
        return Claim(host, path, types.read(written["resources"]))
    role, reservation, group, function = map(written.get, ("role", "reservation", "group", "function"))
    return Claim(host, path, types.read(written["resources"]), role, reservation, group, function, "program" in written)


def write_claim(claim: Claim) -> dict[str, Any]:
    written: dict[str, Any] = {
        "provider": full_path(claim.host, claim.path),
        "resources": claim.amounts.written,
    }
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
    return [{"host": member.host, "claims": _write_claims(member)} for member in members]


def _write_claims(member: Member) -> list[dict[str, Any]]:
    if member.footprint is None:
        return [write_claim(claim) for claim in member.claims]
    written = []
    for part in member.footprint.parts:
        provider = full_path(member.host, member.providers[part.provider].path)
        claim: dict[str, Any] = {"provider": provider, "resources": part.amounts.written}
        if part.group is not None:
            claim["group"] = part.group
        written.append(claim)
    return written


def read_reservation(written: dict[str, Any], types: ResourceTypes) -> Reservation:
    claims = tuple(read_claim(claim, types) for claim in written["claims"])
    name, host = written.get("name"), written.get("host", "")
    return Reservation(written["role"], claims, name, host, written.get("from_role"), written.get("principal"))


def write_reservation(reservation: Reservation) -> dict[str, Any]:
    fields = {name: getattr(reservation, name) for name in ("name", "host", "role", "from_role", "principal")}
    claims = [write_claim(claim) for claim in reservation.claims]
    return {name: value for name, value in fields.items() if value} | {"claims": claims}


def members_by_host(members: Members) -> dict[str, Members]:
    """For each host and shared provider, the members that touch it."""
    grouped: dict[str, list[Member]] = {}
    for member in members:
        for host in hosts_of((member,)):
            grouped.setdefault(host, []).append(member)
    return {host: tuple(touching) for host, touching in grouped.items()}
