"""Dynamic resource allocation: the devices that ResourceSlices list, and the ResourceClaims that hold them."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

from pydantic import Field, model_validator

from allotter.amounts import THOUSANDTHS, UNITS
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.devices import Device, device_type
from allotter_services.importers.kubernetes.dump import Dump
from allotter_services.importers.kubernetes.objects import Capacities, Fields, Namespaced, Object, Pod, Taint
from allotter_services.importers.sources import BadSource

# The resource under which the vendor's device plugin offers the same cards. Another driver's name is its own type.
DRIVERS = {"gpu.nvidia.com": "nvidia.com/gpu", "gpu.amd.com": "amd.com/gpu"}

_WHOLE_CARDS = ("gpu", "amdgpu")

_Key = tuple[str, str, str]  # a device's driver, pool and name


def resource_of(driver: str, form: str | None, profile: str | None) -> str:
    """What a device counts as, given its attributes `type` and `profile`. A part of a card is not a card."""
    resource, form = DRIVERS.get(driver, driver), (form or "gpu").strip().lower()
    if driver not in DRIVERS or form in _WHOLE_CARDS:
        return resource
    return f"{resource.partition('/')[0]}/{'-'.join(filter(None, (form, profile)))}"


class _Device(Fields):
    name: str
    node_name: str = ""
    attributes: dict[str, dict[str, str | bool]] = Field(default_factory=dict)
    capacity: Capacities = Field(default_factory=dict)
    taints: list[Taint] = Field(default_factory=list)
    consumes_counters: list[object] = Field(default_factory=list)
    allow_multiple_allocations: bool = False

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, fields: Any) -> Any:
        """v1beta1 keeps most fields under `basic`."""
        if isinstance(fields, dict) and isinstance(fields.get("basic"), dict):
            fields = fields | fields["basic"]
        if isinstance(fields, dict) and isinstance(capacity := fields.get("capacity"), dict):
            values = {name: one.get("value") if isinstance(one, dict) else one for name, one in capacity.items()}
            return fields | {"capacity": {str(name).rpartition("/")[2]: value for name, value in values.items()}}
        return fields


class _Pool(Fields):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class _SliceSpec(Fields):
    driver: str
    pool: _Pool
    node_name: str = ""
    devices: list[_Device] = Field(default_factory=list)


class ResourceSlice(Object):
    spec: _SliceSpec


class _Result(Fields):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


class _Results(Fields):
    results: list[_Result] = Field(default_factory=list)


class _Allocation(Fields):
    devices: _Results = _Results()


class _Consumer(Fields):
    name: str


class _ClaimStatus(Fields):
    allocation: _Allocation = _Allocation()
    reserved_for: list[_Consumer] = Field(default_factory=list)


class ResourceClaim(Namespaced):
    status: _ClaimStatus = _ClaimStatus()


class Slices:
    def __init__(self, dump: Dump, conversion: Conversion) -> None:
        self._conversion = conversion
        self._by_node: dict[str, dict[str, Device]] = defaultdict(dict)
        self._devices: dict[_Key, tuple[str, Device]] = {}
        for part, spec in _current(dump):
            for listed in spec.devices:
                self._add(part, spec, listed)
        self._claims: dict[str, list[ResourceClaim]] = defaultdict(list)  # by the pod that each is reserved for
        self._not_adopted: dict[str, ResourceClaim] = {}
        for name, (_, claim) in dump.read(ResourceClaim).items():
            if claim.status.allocation.devices.results:
                self._not_adopted[name] = claim
            for consumer in claim.status.reserved_for:
                self._claims[f"{claim.metadata.namespace}/{consumer.name}"].append(claim)

    def devices_of(self, node: str) -> list[Device]:
        return list(self._by_node.pop(node, {}).values())

    def take_for(self, pod: Pod) -> list[Device]:
        """The devices of the pod's claims. One that several pods share goes to the first."""
        if len(self._claims[pod.name]) < len(pod.spec.resource_claims):
            self._conversion.warn(pod.name, "its resourceClaims are not listed, so their devices count as free")
        taken = []
        for claim in self._claims[pod.name]:
            if not self._not_adopted.pop(claim.name, None):
                self._conversion.note(pod.name, f"shares the claim {claim.name}, which an earlier pod holds here")
                continue
            for result in claim.status.allocation.devices.results:
                node, device = self._devices.get((result.driver, result.pool, result.device), ("", None))
                if result.admin_access:
                    continue
                if device and device.free and node == pod.spec.node_name:
                    device.free = Fraction(0)
                    taken.append(device)
                else:
                    self._conversion.warn(
                        pod.name, f"its device {result.device} is not listed or is held, and is left out"
                    )
        return taken

    def warn_of_the_rest(self) -> None:
        for node in self._by_node:
            self._conversion.warn(node, "has ResourceSlices but is not a listed node, and is left out")
        for name in self._not_adopted:
            self._conversion.warn(name, "the claim is of no running pod that is listed, so its devices count as free")

    def _add(self, part: Part, spec: _SliceSpec, listed: _Device) -> None:
        place, node = f"{spec.driver} in {spec.pool.name}", listed.node_name or spec.node_name
        labels = {
            name.rpartition("/")[2]: str(value).lower() if isinstance(value, bool) else value
            for name, typed in listed.attributes.items()
            for value in typed.values()
        }
        form = labels.get("type", "gpu").strip().lower()
        resource = resource_of(spec.driver, form, labels.get("profile"))
        if not node:
            self._conversion.warn(place, "devices that belong to no one node are left out")
            return
        if spec.driver in DRIVERS and form not in _WHOLE_CARDS:
            if listed.consumes_counters or form not in ("mig", "amdgpu-partition"):
                self._conversion.warn(place, f"devices of the type {form} may overlap whole cards, and are left out")
                return
        elif listed.consumes_counters and spec.driver not in DRIVERS:
            self._conversion.warn(place, "devices that share counters may overlap, and each counts as its own")
        if listed.allow_multiple_allocations:
            self._conversion.warn(place, "allowMultipleAllocations has no equivalent: a claim holds the whole device")
        if "productName" in labels:
            labels["model"] = labels["productName"]
        name = listed.name
        if name in self._by_node[node]:
            name = f"{spec.driver}:{spec.pool.name}:{name}".replace("/", "-")
        memory = Fraction(listed.capacity.get("memory", 0) // THOUSANDTHS, UNITS["Mi"])
        tainted = any(taint.effect in ("NoSchedule", "NoExecute") for taint in listed.taints)
        device = Device(name, device_type(part, resource, self._conversion), memory, labels, tainted)
        if self._devices.setdefault((spec.driver, spec.pool.name, listed.name), (node, device))[1] is not device:
            raise BadSource(part, f"the device {listed.name} of {place} is listed twice")
        self._by_node[node][name] = device


def _current(dump: Dump) -> list[tuple[Part, _SliceSpec]]:
    """The slices of each pool's highest generation, which must all be there."""
    pools: dict[tuple[str, str], list[tuple[Part, _SliceSpec]]] = defaultdict(list)
    for part, one in dump.read(ResourceSlice).values():
        pools[one.spec.driver, one.spec.pool.name].append((part, one.spec))
    current = []
    for slices in pools.values():
        part, newest = max(slices, key=lambda pair: pair[1].pool.generation)
        given = [pair for pair in slices if pair[1].pool.generation == newest.pool.generation]
        if len(given) < (count := newest.pool.resource_slice_count):
            raise BadSource(part, f"the pool {newest.pool.name} has {count} ResourceSlices, and {len(given)} are given")
        current += given
    return current
