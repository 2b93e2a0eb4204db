"""A request as it was resolved: profile applied, spellings and units settled."""

from dataclasses import dataclass
from typing import Any, Final

from msgspec.json import encode

from allotter.amounts import from_number
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.resources import Amounts, ResourceTypes
from allotter_services.core.model.selectors import Selector


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    amounts: Amounts
    where: Selector
    count: int
    function: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Demand:
    """What one member needs of a host. Demands with one `key` have the same shape."""

    key: bytes
    amounts: Amounts
    where: Selector
    groups: tuple[Group, ...]
    isolate: bool
    align: tuple[str, ...]

    @property
    def types(self) -> set[str]:
        return {*self.amounts.held, *[name for group in self.groups for name in group.amounts.held]}


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    """Durations are milliseconds. Equal requests are usually one object."""

    written: dict[str, Any]
    demands: tuple[Demand, ...]  # the alternatives in order, or the only one; none for adopted work
    footprint: bytes  # requests with one footprint fit in the same places
    role: str | None
    user: str
    priority: int
    count: int
    colocate: str | None
    max_per_host: int | None
    wait: bool
    max_wait: int | None
    lease: int | None
    duration: int | None
    preemptible: bool

    @property
    def adopted(self) -> bool:
        return not self.demands


class RequestReader:
    """Reads requests as decisions carry them. Workloads repeat a few hundred, so each is read once."""

    def __init__(self, types: ResourceTypes) -> None:
        self._types = types
        self._requests: Cache[bytes, Request] = Cache(2**21)
        self._demands: Cache[bytes, Demand] = Cache(2**21)

    def read(self, written: dict[str, Any]) -> Request:
        key = encode(written)
        return self._requests.get(key) or self._requests.keep(key, self._read(written), len(key) + 128)

    def read_demand(self, written: dict[str, Any]) -> Demand:
        shape: dict[str, Any] = {field: written[field] for field in DEMAND_FIELDS if field in written}
        key = encode(shape)
        return self._demands.get(key) or self._demands.keep(key, self._read_demand(key, shape), len(key) + 128)

    def _read(self, written: dict[str, Any]) -> Request:
        def milliseconds(field: str) -> int | None:
            return from_number(written[field], 1000) if field in written else None

        return Request(
            written,
            demands=()
            if "adopted" in written
            else tuple(map(self.read_demand, written.get("alternatives", [written]))),
            footprint=encode([written.get(field) for field in _FOOTPRINT_FIELDS]),
            role=written.get("role"),
            user=written.get("user", ""),
            priority=written.get("priority", 0),
            count=written.get("count", 1),
            colocate=written.get("colocate"),
            max_per_host=written.get("max_per_host"),
            wait=written.get("wait", True),
            max_wait=milliseconds("max_wait"),
            lease=milliseconds("lease"),
            duration=milliseconds("duration"),
            preemptible=written.get("preemptible", True),
        )

    def _read_demand(self, key: bytes, shape: dict[str, Any]) -> Demand:
        groups = tuple(
            Group(self._types.read(it["resources"]), it.get("where", {}), it.get("count", 1), it.get("function"))
            for it in shape.get("groups", ())
        )
        amounts = self._types.read(shape.get("resources", {}))
        align = tuple(shape.get("align", ()))
        return Demand(key, amounts, shape.get("where", {}), groups, shape.get("isolate", False), align)


DEMAND_FIELDS: Final = ("resources", "where", "groups", "isolate", "align")
_FOOTPRINT_FIELDS: Final = (*DEMAND_FIELDS, "alternatives", "role", "count", "colocate", "max_per_host")
