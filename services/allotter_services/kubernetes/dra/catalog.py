"""The devices on each node, and which of them each set of selectors selects.

A pool knows no CEL. So the selectors are run here, on every device, and those that pass carry a trait to ask for.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec

from allotter_services.importers.conversion import canonical
from allotter_services.importers.kubernetes.dra import resource_of
from allotter_services.importers.kubernetes.names import REPELLING, fitted
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.state import store_of
from allotter_services.kubernetes.dra import cel
from allotter_services.kubernetes.dra.objects import GROUP, DeviceId, ListedDevice, ResourceSlice, SliceSpec
from allotter_services.kubernetes.errors import Unschedulable

MOST_SELECTIONS = 256

_PoolId = tuple[str, str]  # its driver and name


@dataclass(slots=True)
class Device:
    id: DeviceId
    node: str
    provider: str  # its name beneath the host. Only these hold a colon
    type: str
    labels: dict[str, str]
    is_usable: bool
    variables: dict[str, Any]
    traits: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Selection:
    expressions: tuple[str, ...]
    trait: str
    types: Counter[str] = field(default_factory=Counter)  # of the devices that pass
    errors: dict[DeviceId, str] = field(default_factory=dict)

    def outcome(self) -> tuple[list[str], str | None]:
        return sorted(+self.types), next(iter(self.errors.values()), None)

    def add(self, device: Device) -> None:
        try:
            if all(cel.selects(expression, device.variables) for expression in self.expressions):
                device.traits.add(self.trait)
                self.types[device.type] += 1
        except Unschedulable as error:
            self.errors[device.id] = str(error)

    def remove(self, device: Device) -> None:
        self.errors.pop(device.id, None)
        self.types[device.type] -= self.trait in device.traits
        device.traits.discard(self.trait)


class Catalog:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self.slices = store_of(agenda, f"{GROUP}/resourceslices", ResourceSlice)
        self.slices.listeners.append(self._on_slice)
        self.by_id: dict[DeviceId, Device] = {}
        self._specs: dict[_PoolId, dict[str, SliceSpec]] = defaultdict(dict)
        self._by_pool: dict[_PoolId, list[Device]] = {}
        self._by_node: dict[str, dict[str, Device]] = defaultdict(dict)
        self._selections: dict[tuple[str, ...], Selection] = {}  # the least recently used first

    def on(self, node: str) -> dict[str, Device]:
        """By provider."""
        return self._by_node.get(node, {})

    def select(self, expressions: tuple[str, ...]) -> Selection:
        selection = self._selections.pop(expressions, None) or self._start(expressions)
        self._selections[expressions] = selection
        self._agenda.reads(selection.trait)
        return selection

    def _start(self, expressions: tuple[str, ...]) -> Selection:
        if len(self._selections) == MOST_SELECTIONS:
            oldest = self._selections.pop(next(iter(self._selections)))
            for device in self.by_id.values():
                oldest.remove(device)
            self._agenda.changed(oldest.trait, delay=10)
        selection = Selection(expressions, f"selected:{sha256(msgspec.json.encode(expressions)).hexdigest()[:16]}")
        for device in self.by_id.values():
            selection.add(device)
            if selection.trait in device.traits:
                self._agenda.mark_host(device.node)
        return selection

    def _on_slice(self, old: ResourceSlice | None, new: ResourceSlice | None) -> None:
        if old:
            del self._specs[old.spec.driver, old.spec.pool.name][old.metadata.name]
        if new:
            self._specs[new.spec.driver, new.spec.pool.name][new.metadata.name] = new.spec
        before = [(it, it.outcome()) for it in self._selections.values()]
        for pool in {(it.spec.driver, it.spec.pool.name) for it in (old, new) if it}:
            self._read_pool(pool)
        for selection, outcome in before:
            if selection.outcome() != outcome:
                self._agenda.changed(selection.trait)

    def _read_pool(self, pool: _PoolId) -> None:
        for device in self._by_pool.pop(pool, ()):
            del self.by_id[device.id], self._by_node[device.node][device.provider]
            for selection in self._selections.values():
                selection.remove(device)
            self._agenda.mark_host(device.node)
        if not self._specs[pool]:
            del self._specs[pool]
            return
        self._by_pool[pool] = list({device.id: device for device in _current(self._specs[pool].values())}.values())
        for device in self._by_pool[pool]:
            self.by_id[device.id] = self._by_node[device.node][device.provider] = device
            for selection in self._selections.values():
                selection.add(device)
            self._agenda.mark_host(device.node)


def _current(specs: Iterable[SliceSpec]) -> Iterator[Device]:
    """Those of the pool's highest generation that belong to one node. None is usable until all its slices are there."""
    generation = max(spec.pool.generation for spec in specs)
    newest = [spec for spec in specs if spec.pool.generation == generation]
    for spec in newest:
        for listed in spec.devices or ():
            if node := listed.node_name or spec.node_name:
                yield _device(spec, listed, node, is_whole=len(newest) >= spec.pool.resource_slice_count)


def _device(spec: SliceSpec, listed: ListedDevice, node: str, *, is_whole: bool) -> Device:
    labels = {
        name if "/" in name else f"{spec.driver}/{name}": str(value).lower() if isinstance(value, bool) else str(value)
        for name, entry in listed.attributes.items()
        for value in entry.values()
    }
    resource = resource_of(spec.driver, labels.get(f"{spec.driver}/type"), labels.get(f"{spec.driver}/profile"))
    place = [] if spec.pool.name == node else [spec.pool.name.replace("/", "_")]
    needs_more = listed.consumes_counters or listed.binding_conditions
    return Device(
        id=(spec.driver, spec.pool.name, listed.name),
        node=node,
        provider=fitted(":".join([spec.driver, *place, listed.name])),
        type=canonical(resource),
        labels=labels,
        is_usable=is_whole and not needs_more and all(taint.effect not in REPELLING for taint in listed.taints),
        variables=cel.variables_of(spec.driver, listed),
    )
