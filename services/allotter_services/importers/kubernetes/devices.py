"""A node's accelerators: what the extended resources and the labels of its device plugins say of the real cards."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from allotter import limits
from allotter.amounts import THOUSANDTHS
from allotter_services.importers.conversion import Conversion, Data, canonical, number
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.objects import Node
from allotter_services.importers.sources import BadSource

_ACCELERATOR = re.compile(
    r"[^/]+/(gpu(\.shared)?|mig-.+|[a-z]px_nps\d|[dhinrtx]pu|dcu|gcu|mlu\d*|fpga.*|gaudi|neuron(device|core)?"
    r"|ascend\d+[a-z]?|i915|xe|accel|qaic)|fpga\.intel\.com/.+|xilinx\.com/.+",
    re.I,
)
_GKE_CLIENTS = "cloud.google.com/gke-max-shared-clients-per-gpu"


@dataclass
class Device:
    name: str
    type: str
    memory: Fraction | None = None  # in MiB
    labels: dict[str, str] = field(default_factory=dict)
    tainted: bool = False
    resource: str = ""  # under which a device plugin offers it
    free: Fraction = Fraction(1)


def is_accelerator(resource: str) -> bool:
    return bool(_ACCELERATOR.fullmatch(resource))


def device_type(place: object, resource: str, conversion: Conversion) -> str:
    name = canonical(resource.removesuffix(".shared"))
    return conversion.declare(place, name, device=name)


class Devices:
    """`listed` are those that ResourceSlices name. `replicas` is how many of each resource make one card."""

    def __init__(self, part: Part, node: Node, listed: list[Device], conversion: Conversion) -> None:
        self._part, self._node, self._conversion = part, node, conversion
        self.listed = listed
        self.counted: list[Device] = []
        self.replicas: dict[str, int] = {}
        offered = {name: held // THOUSANDTHS for name, held in sorted(node.offered().items()) if is_accelerator(name)}
        for resource, count in offered.items():
            if count:
                self.replicas[resource] = 1 if offered.get(f"{resource}.shared") else self._replicas(resource, count)
                self._add(resource, count)

    def resources(self) -> Data:
        """The devices that are only counted, in the shorthand of a host."""
        resources: Data = {}
        for device in self.counted:
            resources |= self._resources(device) | {device.type: resources.get(device.type, 0) + 1}
        return resources

    def children(self) -> list[Data]:
        return [{"name": one.name, "resources": self._resources(one), "labels": one.labels} for one in self.listed]

    def take(self, resource: str, count: Fraction) -> Iterator[tuple[Device, Fraction]]:
        """A pod does not say which devices it has, so it gets the first that are free."""
        kind, replicas = canonical(resource.removesuffix(".shared")), self.replicas.get(resource, 1)
        wanted = count / replicas
        for device in (*self.counted, *self.listed):
            if wanted and device.free and (device.resource or device.type) in (resource, kind):
                share = min(wanted, device.free)
                device.free -= share
                wanted -= share
                yield device, share

    def _resources(self, device: Device) -> Data:
        if not device.memory:
            return {device.type: 1}
        memory = self._conversion.declare(self._part, f"{device.type}_memory", device=device.type, unit="Mi")
        return {device.type: 1, memory: number(device.memory)}

    def _add(self, resource: str, count: int) -> None:
        kind, base = device_type(self._part, resource, self._conversion), resource.removesuffix(".shared")
        cards, rest = divmod(count, self.replicas[resource])
        first = sum(device.type == kind for device in self.counted)
        if rest or first + cards > (self._label(f"{base}.count") or limits.PROVIDERS_PER_HOST):
            stated = f"{self._label(f'{base}.count') or 'an unknown number of'} cards of {self.replicas[resource]} each"
            cause = f"{self._node.name} offers {count} {resource}, and its labels say {stated}"
            raise BadSource(self._part, f"{cause}; correct {base}.count and {base}.replicas")
        if listed := sum(device.type == kind for device in self.listed):
            if listed != cards:
                self._conversion.warn(
                    self._node.name, f"offers {cards} {resource}, and lists {listed}; the list counts"
                )
            return
        if self.replicas[resource] > 1:
            share = f"1/{self.replicas[resource]} of a card"
            self._conversion.note(self._node.name, f"its cards are shared, so each {resource} of a pod is {share}")
        memory = self._memory(base)
        self.counted += [
            Device(f"{kind.replace('/', '-')}{first + at}", kind, memory, resource=resource) for at in range(cards)
        ]

    def _replicas(self, resource: str, count: int) -> int:
        base, labels = resource.removesuffix(".shared"), self._node.metadata.labels
        replicas = self._label(f"{base}.replicas") or 1
        if base == "nvidia.com/gpu":
            replicas = max(replicas, self._label(_GKE_CLIENTS) or 1)
        is_shared = (
            resource != base
            or labels.get(f"{base}.product", "").endswith("-SHARED")
            or (labels.get(f"{base}.sharing-strategy", "none") != "none" and f"{base}.replicas" not in labels)
        )
        if is_shared and replicas == 1:
            if not (cards := self._label(f"{base}.count")):
                cause = f"{self._node.name} shares its cards, but no label says how many it has"
                raise BadSource(self._part, f"{cause}; add {base}.replicas or {base}.count")
            replicas = max(count // cards, 1)
        if replicas > THOUSANDTHS:
            raise BadSource(self._part, f"{self._node.name} has {replicas} shares of a card, and the limit is 1000")
        return replicas

    def _memory(self, base: str) -> Fraction | None:
        if gibibytes := re.fullmatch(r"([0-9]{1,6})G", self._node.metadata.labels.get(f"{base}.vram", "")):  # AMD's
            return Fraction(1024 * int(gibibytes[1]))
        return Fraction(self._label(f"{base}.memory") or 0)

    def _label(self, name: str) -> int | None:
        if (text := self._node.metadata.labels.get(name)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,7}", text):
            raise BadSource(
                self._part.get("metadata").get("labels").get(name), f"{name} is {text!r:.60}, not up to 7 digits"
            )
        return int(text)
