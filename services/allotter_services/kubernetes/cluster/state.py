"""Everything that is watched, and what a change to it puts on the agenda."""

from functools import partial
from typing import Any, TypeVar

import msgspec

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.nodes import Node, read_node
from allotter_services.kubernetes.cluster.objects import CsiNode, Namespace, PodGroup, Volume, VolumeClaim
from allotter_services.kubernetes.cluster.pod_store import Pods
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.residents import Residents
from allotter_services.kubernetes.cluster.store import Store

T = TypeVar("T")

NEIGHBOURS = "neighbours"  # the topic of whatever could let a pod use a node that it has to avoid
_NEIGHBOURS_SECONDS = 1


def store_of(agenda: Agenda, path: str, kind: type[T]) -> Store[T]:
    return Store(agenda, path, partial(msgspec.convert, type=kind))


class Cluster:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self.pods = Pods(agenda)
        self.nodes = Store(agenda, "/api/v1/nodes", read_node)
        self.namespaces = store_of(agenda, "/api/v1/namespaces", Namespace)
        self.volume_claims = store_of(agenda, "/api/v1/persistentvolumeclaims", VolumeClaim)
        self.volumes = store_of(agenda, "/api/v1/persistentvolumes", Volume)
        self.csi_nodes = store_of(agenda, "/apis/storage.k8s.io/v1/csinodes", CsiNode)
        self.pod_groups = store_of(agenda, "/apis/scheduling.x-k8s.io/v1alpha1/podgroups", PodGroup)
        self.residents = Residents(self.labels_of_namespace)
        self.pods.listeners.append(self._on_pod)
        self.nodes.listeners += [self._on_node, self._on_neighbours]
        self.namespaces.listeners.append(self._on_neighbours)
        self.csi_nodes.listeners.append(self._on_neighbours)

    @property
    def stores(self) -> list[Store[Any]]:
        volumes: list[Store[Any]] = [self.volume_claims, self.volumes, self.csi_nodes]
        return [self.pods, self.nodes, self.namespaces, self.pod_groups, *volumes]

    def labels_of_namespace(self, name: str) -> dict[str, str]:
        return namespace.metadata.labels if (namespace := self.namespaces.items.get(name)) else {}

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.is_resident:
            self.residents.remove(old)
            self._agenda.mark_host(old.node)
            self._on_neighbours()
        if new and new.is_resident:
            self.residents.add(new)
            self._agenda.mark_host(new.node)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        for node in filter(None, (old, new)):
            self._agenda.mark_host(node.name)

    def _on_neighbours(self, *_: object) -> None:
        self._agenda.changed(NEIGHBOURS, delay=_NEIGHBOURS_SECONDS)
