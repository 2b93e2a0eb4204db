"""A node as the scheduler keeps it."""

from dataclasses import dataclass

from allotter_services.importers.kubernetes import objects
from allotter_services.importers.kubernetes.names import REPELLING
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.amounts import Amounts, held
from allotter_services.kubernetes.cluster.selectors import NODE_NAME

# As for kube-scheduler, a cordon is a taint, which a DaemonSet's pods tolerate.
_CORDON = objects.Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: dict[str, str]  # and its name, under NODE_NAME
    taints: list[objects.Taint]
    allocatable: Amounts
    capacity: Amounts  # which still counts a device that is unhealthy


def read_node(item: Json) -> Node:
    node = objects.Node.model_validate(item)
    taints = [it for it in node.spec.taints if it.effect in REPELLING] + [_CORDON] * node.spec.unschedulable
    allocatable = held(node.offered(), round_up=False)
    capacity = held(node.status.capacity, round_up=False) | allocatable
    return Node(node.name, {**node.metadata.labels, NODE_NAME: node.name}, taints, allocatable, capacity)
