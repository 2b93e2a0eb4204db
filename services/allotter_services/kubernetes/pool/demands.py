"""What one pod needs of a node, given the rest of the cluster as it is now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.selectors import HOSTNAME, NODE_NAME, AnyOf, equal_to
from allotter_services.kubernetes.cluster.state import NEIGHBOURS, Cluster
from allotter_services.kubernetes.cluster.volumes import full_nodes, volume_affinity
from allotter_services.kubernetes.dra.needs import DeviceNeeds, Devices
from allotter_services.kubernetes.errors import Unschedulable, Unsupported

Place = tuple[str, str]  # the nodes with this value of this label


@dataclass(frozen=True, slots=True)
class Demand:
    pod: Pod
    affinity: tuple[AnyOf, ...]
    devices: DeviceNeeds


class Demands:
    def __init__(self, agenda: Agenda, cluster: Cluster, devices: Devices) -> None:
        self._agenda, self._cluster, self._devices = agenda, cluster, devices

    def of(self, pod: Pod) -> Demand:
        if pod.fault:
            raise Unschedulable(pod.fault)
        if pod.spec.affinity.pod_affinity.required:
            raise Unsupported("required pod affinity")
        if any(it.when_unsatisfiable == "DoNotSchedule" for it in pod.spec.topology_spread_constraints):
            raise Unsupported("topology spread constraints with DoNotSchedule")
        devices = self._devices.needs_of(pod)
        return Demand(pod, (*_own_affinity(pod), *volume_affinity(pod, self._cluster), *devices.affinity), devices)

    def avoided(self, pod: Pod, among: Iterable[str] | None = None) -> frozenset[Place]:
        """Where other pods rule it out in a way that the pool cannot count. `among` narrows the search for nodes."""
        nodes = self._cluster.nodes.items
        places = {(NODE_NAME, name) for name in full_nodes(pod, self._cluster, among or nodes)}
        for key, other in self._cluster.residents.conflicts(pod):
            if (node := nodes.get(other.node)) and key in node.labels and not _is_locked_out(pod, key, other):
                places.add((key, node.labels[key]))
        if places:
            self._agenda.reads(NEIGHBOURS)
        return frozenset(places)


def _is_locked_out(pod: Pod, key: str, other: Pod) -> bool:
    return key in (NODE_NAME, HOSTNAME) and not pod.locks.isdisjoint(other.locks)


def _own_affinity(pod: Pod) -> Iterator[AnyOf]:
    if pod.spec.node_selector:
        yield (equal_to(pod.spec.node_selector),)
    if (required := pod.spec.affinity.node_affinity.required) is not None:
        yield required.any_of()
