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


class Demand:
    """What one member needs of a host. Those with one `key` are the same, and with one `pattern` but for amounts."""

    def __init__(self, key: bytes, written: dict[str, Any], types: ResourceTypes) -> None:
        self.key = key
        self.amounts = types.read(written.get("resources", {}))
        self.where: Selector = written.get("where", {})
        self.groups = tuple([_read_group(group, types) for group in written.get("groups", ())])
        self.isolate: bool = written.get("isolate", False)
        self.align: tuple[str, ...] = tuple(written.get("align", ()))
        self.tolerates: tuple[str, ...] = tuple(written.get("tolerates", ()))
        kinds = {name: _kind_of(name, amount, types) for name, amount in written.get("resources", {}).items()}
        self.pattern = encode(written | {"resources": kinds})


def _read_group(written: dict[str, Any], types: ResourceTypes) -> Group:
    return Group(
        types.read(written["resources"]), written.get("where", {}), written.get("count", 1), written.get("function")
    )


def _kind_of(name: str, amount: Any, types: ResourceTypes) -> object:
    """Whole devices are placed unlike shares of one, and exact items unlike any others."""
    if not amount or isinstance(amount, (str, list)):
        return amount
    return -1 if name in types.counters and amount >= 1 else -2


class Request:
    """Durations are milliseconds. Equal requests are usually one object."""

    def __init__(self, key: bytes, written: dict[str, Any], demands: tuple[Demand, ...]) -> None:
        self.key, self.written = key, written
        self.demands = demands  # the alternatives or the components in order, or the only one; none for adopted work
        self.has_components = "components" in written
        count: int = written.get("count", 1)
        components = written.get("components", ())
        self.counts: list[int] = [it.get("count", 1) for it in components] or [count] * len(demands)  # by demand
        self.count = sum(self.counts) if components else count
        self.booking: str | None = written.get("booking")
        self.role: str | None = written.get("role")
        self.user: str = written.get("user", "")
        self.priority: int = written.get("priority", 0)
        self.colocate: str | None = written.get("colocate")
        self.max_per_host: int | None = written.get("max_per_host")
        self.wait: bool = written.get("wait", True)
        self.preemptible: bool = written.get("preemptible", True)
        self.max_wait = _milliseconds(written.get("max_wait"))
        self.lease = _milliseconds(written.get("lease"))
        self.duration = _milliseconds(written.get("duration"))

    @property
    def adopted(self) -> bool:
        return not self.demands


def _milliseconds(seconds: Any) -> int | None:
    return None if seconds is None else from_number(seconds, 1000)


class RequestReader:
    """Reads requests as decisions carry them. Workloads repeat a few hundred, so each is read once."""

    def __init__(self, types: ResourceTypes) -> None:
        self._types = types
        self._requests: Cache[bytes, Request] = Cache(2**21)
        self._demands: Cache[bytes, Demand] = Cache(2**21)

    def read(self, written: dict[str, Any]) -> Request:
        key = encode(written)
        return self._requests.get(key) or self._requests.keep(key, self._read(key, written), len(key) + 128)

    def read_demand(self, written: dict[str, Any]) -> Demand:
        shape: dict[str, Any] = {field: written[field] for field in DEMAND_FIELDS if field in written}
        key = encode(shape)
        return self._demands.get(key) or self._demands.keep(key, Demand(key, shape, self._types), len(key) + 128)

    def _read(self, key: bytes, written: dict[str, Any]) -> Request:
        ways = [] if "adopted" in written else written.get("components") or written.get("alternatives", [written])
        return Request(key, written, tuple([self.read_demand(way) for way in ways]))


DEMAND_FIELDS: Final = ("resources", "where", "groups", "isolate", "align", "tolerates")
