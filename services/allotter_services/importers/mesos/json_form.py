"""Resources as JSON, with reservations in the old form, the new form or both. Refuses what Mesos refuses."""

from itertools import pairwise
from typing import Any, Literal

from pydantic import AliasChoices, Field

from allotter_services.importers.documents import Foreign, Part
from allotter_services.importers.mesos import values
from allotter_services.importers.mesos.values import UNRESERVED, Reservation, Resource, Value
from allotter_services.importers.sources import BadSource


class _Scalar(Foreign):
    value: str


class _Range(Foreign):
    begin: int
    end: int


class _Ranges(Foreign):
    range: list[_Range] = Field(default_factory=list)


class _Set(Foreign):
    item: list[str] = Field(default_factory=list)


class _Label(Foreign):
    key: str
    value: str = ""


class _Labels(Foreign):
    labels: list[_Label] = Field(default_factory=list)


class _Reservation(Foreign):
    type: Literal["STATIC", "DYNAMIC"] | None = None
    role: str | None = None
    principal: str | None = None
    labels: _Labels = _Labels()

    def owner(self) -> tuple[str | None, list[tuple[str, str]]]:
        return self.principal, sorted((label.key, label.value) for label in self.labels.labels)


class _DiskSource(Foreign):
    type: Literal["PATH", "MOUNT", "BLOCK", "RAW"]
    path: Any = None
    mount: Any = None


class _Disk(Foreign):
    persistence: Any = None
    source: _DiskSource | None = None


class _Resource(Foreign):
    name: str = Field(min_length=1)
    type: Literal["SCALAR", "RANGES", "SET"]
    scalar: _Scalar | None = None
    ranges: _Ranges | None = None
    set: _Set | None = None
    role: str | None = None
    reservation: _Reservation | None = None
    reservation_type: Literal["STATIC", "DYNAMIC"] | None = Field(
        default=None, validation_alias=AliasChoices("reservation_type", "reservationType")
    )
    reservations: list[_Reservation] = Field(default_factory=list)
    disk: _Disk | None = None
    revocable: Any = None
    shared: Any = None


def read_resources(array: Part) -> list[Resource]:
    resources = []
    for part in array.items():
        entry = part.read(_Resource)
        try:
            stack = _new_form(entry) if entry.reservations else _old_form(entry)
            if entry.revocable is not None and any(reservation.dynamic for reservation in stack):
                raise ValueError("a revocable resource cannot be reserved dynamically")
            resources.append(
                Resource(part, entry.name, _value(entry), stack, entry.revocable is not None, _is_special_disk(entry))
            )
        except ValueError as error:
            raise BadSource(part, f"{entry.name}: {error}") from None
    return resources


def _value(entry: _Resource) -> Value:
    match entry.type, entry.scalar, entry.ranges, entry.set:
        case "SCALAR", _Scalar(value=text), None, None:
            return values.scalar(text)
        case "RANGES", None, _Ranges(range=spans), None:
            return values.ranges(((span.begin, span.end) for span in spans), may_overlap=False)
        case "SET", None, None, _Set(item=items):
            return values.item_set(items)
    raise ValueError(f"a resource of type {entry.type} has the field {entry.type.lower()}, and no other value")


def _old_form(entry: _Resource) -> tuple[Reservation, ...]:
    """A role alone is static. `reservation`, or an explicit `reservation_type`, makes it dynamic."""
    role = UNRESERVED if entry.role is None else values.check_role(entry.role)
    details = entry.reservation
    if details and (details.type or details.role):
        raise ValueError("reservation holds no type or role; those belong in reservations")
    if details and entry.reservation_type == "STATIC":
        raise ValueError("a STATIC resource has no reservation field")
    dynamic = details is not None or entry.reservation_type == "DYNAMIC"
    if role == UNRESERVED and dynamic:
        raise ValueError("the role * means unreserved, and cannot hold a dynamic reservation")
    return () if role == UNRESERVED else (Reservation(role, dynamic, details.principal if details else None),)


def _new_form(entry: _Resource) -> tuple[Reservation, ...]:
    stack = []
    for level in entry.reservations:
        if level.type is None or level.role is None:
            raise ValueError("each entry of reservations has a type and a role")
        if level.role == UNRESERVED:
            raise ValueError("the role * means unreserved, and cannot hold a reservation")
        stack.append(Reservation(values.check_role(level.role), level.type == "DYNAMIC", level.principal))
    for wider, refined in pairwise(stack):
        if not refined.dynamic:
            raise ValueError("only the first reservation may be STATIC")
        if not refined.role.startswith(f"{wider.role}/"):
            raise ValueError(f"the role {refined.role} is not strictly beneath {wider.role}, which it refines")
    _check_forms_agree(entry)
    return tuple(stack)


def _check_forms_agree(entry: _Resource) -> None:
    last = entry.reservations[-1]
    if entry.reservation_type not in (None, last.type):
        raise ValueError(f"reservation_type is {entry.reservation_type}, and reservations says {last.type}")
    if entry.role is None and entry.reservation is None:
        return
    if len(entry.reservations) > 1:
        raise ValueError("a refined reservation has no role or reservation field")
    if entry.role not in (None, last.role):
        raise ValueError(f"role is {entry.role}, and reservations says {last.role}")
    if last.type == "STATIC":
        if entry.reservation:
            raise ValueError("a STATIC resource has no reservation field")
    elif entry.role is None or entry.reservation is None:
        raise ValueError("a DYNAMIC resource has both role and reservation, or neither")
    elif entry.reservation.owner() != last.owner():
        raise ValueError("reservation and reservations differ in principal or labels")


def _is_special_disk(entry: _Resource) -> bool:
    disk = entry.disk or _Disk()
    if entry.disk and entry.name != "disk":
        raise ValueError("only disk has a disk field")
    if disk.source and disk.source.type in ("BLOCK", "RAW") and (disk.source.path, disk.source.mount) != (None, None):
        raise ValueError(f"a {disk.source.type} disk has no path or mount")
    if entry.shared is not None and disk.persistence is None:
        raise ValueError("only a persistent volume is shared")
    return disk.persistence is not None or disk.source is not None
