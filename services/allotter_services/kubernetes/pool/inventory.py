"""Nodes as hosts.

A host offers what its node can allocate, less what is used by pods that no allocation accounts for: other schedulers',
and our own whose allocations have ended before they have.
"""

from collections.abc import Callable, Iterator

from allotter.commands import ConfigurePool, RemoveInventory, UpdateInventory
from allotter_services.importers.kubernetes.devices import is_accelerator
from allotter_services.importers.kubernetes.names import fitted, taint_names
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.amounts import ONE, Amounts, is_in_bytes, written
from allotter_services.kubernetes.cluster.exclusions import LOCK_RANGES, Lock
from allotter_services.kubernetes.cluster.nodes import Node
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.dra.catalog import Device
from allotter_services.kubernetes.dra.needs import Devices
from allotter_services.kubernetes.pool.holdings import Holdings
from allotter_services.kubernetes.pool.link import command
from allotter_services.kubernetes.pool.mirror import Mirror

NODE_TRAIT = "kubernetes"

_FENCE = "adopting"  # a taint that no pod tolerates
_WITHHELD = {"total": 1, "reserved": 1}


def cluster_trait(uid: str) -> str:
    return f"{NODE_TRAIT}:{uid}"


def listed_trait(kind: str) -> str:
    """On a host whose devices of this type are DRA's, and so not for a pod that asks a device plugin."""
    return f"dra:{kind}"


def counted_devices(node: Node, kind: str) -> list[str]:
    """The names that the pool gives to a count of devices."""
    return [f"{kind.replace('/', '-')}{at}" for at in range(node.capacity[kind] // ONE)]


class Inventory:
    def __init__(
        self,
        agenda: Agenda,
        cluster: Cluster,
        devices: Devices,
        mirror: Mirror,
        holdings: Holdings,
        is_leaving: Callable[[Pod], bool],
    ) -> None:
        self._agenda, self._cluster, self._devices, self._mirror = agenda, cluster, devices, mirror
        self._holdings, self._is_leaving = holdings, is_leaving
        self._sent: dict[str, Json] = {}
        self._declared: set[str] = set()
        self._trait = ""
        mirror.on_host_removed = self._forget

    def take_over(self, hosts: list[str], trait: str) -> None:
        """These were reported before. Each is reported again, or removed."""
        self._trait, self._sent = trait, {name: {} for name in hosts}
        self._agenda.hosts.update(hosts)

    def declarations(self) -> Iterator[Json]:
        """For the types that the hosts on the agenda bring. One command each, so that a refusal stops no other."""
        wanted: dict[str, Json] = {kind: {"kind": "range"} for kind in LOCK_RANGES}
        for node in filter(None, map(self._cluster.nodes.items.get, self._agenda.hosts)):
            for kind in node.capacity.keys() - self._mirror.types.keys():
                wanted[kind] = {"device": kind} if is_accelerator(kind) else {"unit": "Mi"} if is_in_bytes(kind) else {}
            wanted |= {it.type: {"device": it.type} for it in self._devices.catalog.on(node.name).values()}
        for kind in sorted(wanted.keys() - self._mirror.types.keys() - self._declared):
            self._declared.add(kind)
            yield command(ConfigurePool, resource_types={kind: wanted[kind]})

    def updates(self, fenced: set[str]) -> Iterator[Json]:
        """For the hosts on the agenda that have changed. Those in `fenced` take no new work until the next update."""
        names, self._agenda.hosts = self._agenda.hosts | fenced, set(fenced)
        for name in sorted(names):
            if node := self._cluster.nodes.items.get(name):
                report = self._report(node, name in fenced)
                if report != self._sent.get(name):
                    self._sent[name] = report
                    yield command(UpdateInventory, **report)
            elif self._sent.pop(name, None) is not None:
                yield command(RemoveInventory, name=name)

    def listed(self, node: Node) -> list[Device]:
        """A device plugin that offers the same type offers the same cards, which must not be handed out twice."""
        devices = self._devices.catalog.on(node.name).values()
        return [it for it in devices if not node.capacity[it.type] and self._mirror.is_device(it.type)]

    def _report(self, node: Node, is_fenced: bool) -> Json:
        offered, locked = self._for_adoption(node) if is_fenced else self._left_by_others(node)
        held, listed = self._holdings.devices_on(node.name), self.listed(node)
        resources: Json = {kind: _range_without(kind, locked) for kind in LOCK_RANGES if kind in self._mirror.types}
        children = [self._listed_child(it, is_fenced or it.provider in held) for it in listed]
        for kind in sorted(node.capacity.keys() & self._mirror.types.keys()):
            if self._mirror.is_device(kind) and offered[kind] < node.capacity[kind]:
                children += self._counted_children(node, kind, offered[kind] // ONE, held)
            else:
                resources |= written({kind: offered[kind]})
        return {
            "name": node.name,
            "resources": resources,
            "children": children,
            "labels": {fitted(key): value for key, value in node.labels.items() if key},
            "traits": [NODE_TRAIT, self._trait, *sorted({listed_trait(it.type) for it in listed})],
            "taints": taint_names(node.taints) + [_FENCE] * is_fenced,
            "replace": True,
        }

    def _left_by_others(self, node: Node) -> tuple[Amounts, set[Lock]]:
        """Room that is leaving one pod for another is counted once, or the pool would evict yet more for the next."""
        holdings = list(self._holdings.on(node.name))
        occupants = {it.occupant for it in holdings}
        staying, leaving, locked = Amounts(), Amounts(), set[Lock]()
        for pod in self._cluster.residents.on(node.name):
            if pod.uid not in occupants:
                (leaving if self._is_leaving(pod) else staying).update(pod.amounts)
                locked |= pod.locks
        promised = sum((it.seat.amounts for it in holdings if it.is_next), Amounts())
        return node.allocatable - staying - (leaving - promised), locked

    def _for_adoption(self, node: Node) -> tuple[Amounts, set[Lock]]:
        """What is adopted has to fit, even on a node that is overcommitted."""
        return node.capacity | sum((it.seat.amounts for it in self._holdings.on(node.name)), Amounts()), set()

    def _counted_children(self, node: Node, kind: str, offered: int, held: set[str]) -> list[Json]:
        """Which devices others have is not known, so idle ones are withheld: if possible, the same as before."""
        before = {
            it["name"] for it in self._sent.get(node.name, {}).get("children", ()) if it["resources"] != {kind: 1}
        }
        names = counted_devices(node, kind)
        kept = set(sorted(names, key=lambda name: (name not in held, name in before))[:offered])
        return [{"name": name, "resources": {kind: 1 if name in kept else _WITHHELD}} for name in names]

    def _listed_child(self, device: Device, is_held: bool) -> Json:
        is_offered = is_held or (device.is_usable and not self._devices.claims.is_taken(device.id))
        resources = {device.type: 1 if is_offered else _WITHHELD}
        return {
            "name": device.provider,
            "resources": resources,
            "labels": device.labels,
            "traits": sorted(device.traits),
        }

    def _forget(self, host: str) -> None:
        self._sent.pop(host, None)
        self._agenda.mark_host(host)


def _range_without(kind: str, locked: set[Lock]) -> str | Json:
    whole, taken = f"[1-{LOCK_RANGES[kind]}]", sorted(item for each, item in locked if each == kind)
    return {"total": whole, "reserved": f"[{','.join(f'{it}-{it}' for it in taken)}]"} if taken else whole
