"""The objects of resource.k8s.io/v1."""

from typing import Any

from msgspec import field

from allotter_services.kubernetes.cluster.objects import Metadata
from allotter_services.kubernetes.cluster.selectors import Fields, NodeSelector

GROUP = "/apis/resource.k8s.io/v1"

DeviceId = tuple[str, str, str]  # its driver, pool and name


class _DeviceTaint(Fields, frozen=True):
    effect: str


class ListedDevice(Fields, frozen=True):
    name: str
    node_name: str = ""
    attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    capacity: dict[str, dict[str, Any]] = field(default_factory=dict)
    taints: tuple[_DeviceTaint, ...] = ()
    consumes_counters: tuple[Fields, ...] = ()
    binding_conditions: tuple[str, ...] = ()


class _Pool(Fields, frozen=True):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class SliceSpec(Fields, frozen=True):
    driver: str
    pool: _Pool
    node_name: str = ""
    devices: tuple[ListedDevice, ...] | None = None


class ResourceSlice(Fields, frozen=True):
    metadata: Metadata
    spec: SliceSpec


class _Cel(Fields, frozen=True):
    expression: str


class _Selector(Fields, frozen=True):
    cel: _Cel


class _ClassSpec(Fields, frozen=True):
    selectors: tuple[_Selector, ...] = ()
    config: tuple[dict[str, Any], ...] = ()


class DeviceClass(Fields, frozen=True):
    spec: _ClassSpec = _ClassSpec()


class ExactRequest(Fields, frozen=True):
    """A request's `exactly`, or one of its `firstAvailable`, which alone have a name."""

    device_class_name: str
    name: str = ""
    selectors: tuple[_Selector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool = False
    capacity: Fields | None = None


class DeviceRequest(Fields, frozen=True):
    name: str
    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()


class Constraint(Fields, frozen=True):
    requests: tuple[str, ...] = ()
    match_attribute: str | None = None


class _Wanted(Fields, frozen=True):
    requests: tuple[DeviceRequest, ...] | None = None
    constraints: tuple[Constraint, ...] = ()
    config: tuple[dict[str, Any], ...] = ()


class _ClaimSpec(Fields, frozen=True):
    devices: _Wanted = _Wanted()


class _Result(Fields, frozen=True):
    driver: str
    pool: str
    device: str
    admin_access: bool | None = None


class _Results(Fields, frozen=True):
    results: tuple[_Result, ...] | None = None


class _Allocation(Fields, frozen=True):
    devices: _Results = _Results()
    node_selector: NodeSelector | None = None


class Consumer(Fields, frozen=True):
    resource: str
    name: str
    uid: str


class _ClaimStatus(Fields, frozen=True):
    allocation: _Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Fields, frozen=True):
    metadata: Metadata
    spec: _ClaimSpec
    status: _ClaimStatus = _ClaimStatus()

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def path(self) -> str:
        return f"{GROUP}/namespaces/{self.metadata.namespace}/resourceclaims/{self.metadata.name}"

    @property
    def devices(self) -> list[DeviceId]:
        """Those that it keeps from other claims."""
        results = self.status.allocation.devices.results if self.status.allocation else ()
        return [(it.driver, it.pool, it.device) for it in results or () if not it.admin_access]

    def is_reserved_for(self, uid: str) -> bool:
        return any(consumer.uid == uid for consumer in self.status.reserved_for)
