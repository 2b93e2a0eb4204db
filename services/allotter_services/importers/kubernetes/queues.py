"""ResourceQuotas and Kueue's queues as one tree, and the queue of each pod."""

import re
from fractions import Fraction

from pydantic import Field

from allotter.amounts import THOUSANDTHS
from allotter.commands import ConfigureQueue
from allotter_services.importers.conversion import Conversion, Data, without_empty
from allotter_services.importers.kubernetes.amounts import converted, written
from allotter_services.importers.kubernetes.devices import Devices, device_type, is_accelerator
from allotter_services.importers.kubernetes.dra import DRIVERS
from allotter_services.importers.kubernetes.dump import Dump
from allotter_services.importers.kubernetes.kueue import Kueue
from allotter_services.importers.kubernetes.objects import Capacities, Fields, Namespaced, Pod

_DEFAULT = "default"
_REQUESTED = re.compile(r"(?:requests\.|count/)?(cpu|memory|ephemeral-storage|hugepages-.+|pods)|requests\.(.+/.+)")
_OF_A_CLASS = ".deviceclass.resource.k8s.io/devices"


class _QuotaSpec(Fields):
    hard: Capacities = Field(default_factory=dict)
    scopes: list[str] = Field(default_factory=list)
    scope_selector: dict[str, object] = Field(default_factory=dict)


class ResourceQuota(Namespaced):
    spec: _QuotaSpec = _QuotaSpec()


class Queues:
    def __init__(self, dump: Dump, devices: list[Devices], conversion: Conversion) -> None:
        self._devices, self._conversion = devices, conversion
        self._kueue = Kueue(dump, self._written, conversion)
        self.tree = dict(self._kueue.tree)
        limits: dict[str, dict[str, int]] = {}
        for _, quota in dump.read(ResourceQuota).values():
            self._read_quota(quota, limits.setdefault(quota.metadata.namespace, {}))
        self._namespaces = {name: self._add(name, self._written(name, limit)) for name, limit in limits.items()}

    def of(self, pod: Pod) -> str | None:
        namespace = pod.metadata.namespace
        if path := self._kueue.queue_of(pod):
            if self._namespaces.get(namespace, path) != path:
                self._conversion.warn(namespace, "its pods in a ClusterQueue do not count against its ResourceQuota")
            return path
        if namespace not in self._namespaces and self.tree.get(_DEFAULT):  # whose limits are not this pod's
            self._namespaces[namespace] = self._add(namespace, {})
        return self._namespaces.get(namespace)

    def configure(self, place: str, *, with_default: bool) -> None:
        if self.tree:
            self._conversion.configure(place, queues=({_DEFAULT: {}} if with_default else {}) | self.tree)
        for path in self._kueue.stopped:  # last, since a stopped queue adopts nothing
            self._conversion.add(place, ConfigureQueue, name=path, stopped=True)

    def _add(self, namespace: str, limit: Data) -> str:
        name = namespace if namespace not in self._kueue.tree else f"{namespace}_namespace"
        if name != namespace:
            self._conversion.note(namespace, f"Kueue has a queue of this name, so the namespace's is {name}")
        self.tree[name] = without_empty({"limit": limit})
        return name

    def _read_quota(self, quota: ResourceQuota, limit: dict[str, int]) -> None:
        """Of several quotas on one namespace, the least binds."""
        if quota.spec.scopes or quota.spec.scope_selector:
            self._conversion.warn(quota.name, "a quota with scopes binds only some pods, and is left out")
            return
        for key, amount in quota.spec.hard.items():
            match = _REQUESTED.fullmatch(key)
            if resource := (match[1] or match[2]) if match else DRIVERS.get(key.removesuffix(_OF_A_CLASS)):
                limit[resource] = min(amount, limit.get(resource, amount))
            elif key.startswith("limits.") or key.endswith(_OF_A_CLASS) or is_accelerator(key):
                self._conversion.warn(quota.name, f"{key} has no equivalent: a queue limits what pods request")
            else:
                self._conversion.note(quota.name, f"{key} is nothing that a node supplies, and is left out")

    def _written(self, owner: str, thousandths: dict[str, int]) -> Data:
        """Kubernetes counts each share of a card as one, and a queue counts cards."""
        plain = {name: held for name, held in thousandths.items() if not is_accelerator(name)}
        amounts = converted(owner, plain, self._conversion, round_up=False)
        for resource in filter(is_accelerator, thousandths):
            replicas = {host.replicas[resource] for host in self._devices if resource in host.replicas}
            if len(replicas) > 1 or (not replicas and resource.endswith(".shared")):
                least = min(replicas, default=1)
                self._conversion.warn(owner, f"the nodes do not agree on {resource}, so each counts as 1/{least} card")
            kind = device_type(owner, resource, self._conversion)
            cards = Fraction(thousandths[resource] // min(replicas, default=1), THOUSANDTHS)
            amounts[kind] = amounts.get(kind, 0) + cards
        return written(amounts)
