"""The check of a grant before its pods are bound.

The pool decided on what it had been told, which is always a little old. This check is on the cluster as last seen,
bindings on their way included, and alone ensures that no node is overcommitted and no device is in two claims.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from allotter_services.importers.kubernetes.names import taint_name
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.nodes import Node
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.selectors import meets
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.dra.allocating import Chosen
from allotter_services.kubernetes.dra.catalog import Device
from allotter_services.kubernetes.dra.needs import Devices, Way
from allotter_services.kubernetes.dra.objects import Consumer, ResourceClaim
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.pool.demands import Demand, Demands
from allotter_services.kubernetes.pool.seats import Seat


@dataclass(frozen=True, slots=True)
class Placement:
    pod: Pod
    seat: Seat
    claims: tuple[ResourceClaim, ...]
    chosen: Chosen
    must_wait: bool  # for pods that are leaving the node


class Admission:
    def __init__(
        self, agenda: Agenda, cluster: Cluster, devices: Devices, demands: Demands, is_leaving: Callable[[Pod], bool]
    ) -> None:
        self._agenda, self._cluster, self._devices, self._demands = agenda, cluster, devices, demands
        self._is_leaving = is_leaving

    @contextmanager
    def trial(self) -> Iterator[Callable[[Pod, Seat], Placement]]:
        """Gives a function that admits a pod, or raises. Within the block each one admitted counts against the next."""
        admitted: list[Pod] = []

        def admit(pod: Pod, seat: Seat) -> Placement:
            placement = self._admit(pod, seat)
            admitted.append(replace(pod, node=seat.host))
            self._cluster.residents.add(admitted[-1])
            return placement

        try:
            yield admit
        finally:
            for pod in admitted:
                self._cluster.residents.remove(pod)

    def is_being_freed(self, device: Device) -> bool:
        """A claim holds it for no pod that stays, so the controller is about to take it back."""
        claims = self._devices.claims.holders(device.id)
        return bool(claims) and not any(self._stays(claim, at) for claim in claims for at in claim.status.reserved_for)

    def _stays(self, claim: ResourceClaim, consumer: Consumer) -> bool:
        if consumer.resource != "pods":
            return True
        pod = self._cluster.pods.items.get(f"{claim.metadata.namespace}/{consumer.name}")
        return pod is not None and pod.uid == consumer.uid and not pod.has_ended and not self._is_leaving(pod)

    def _admit(self, pod: Pod, seat: Seat) -> Placement:
        self._agenda.reads(("host", seat.host))
        if (node := self._cluster.nodes.items.get(seat.host)) is None:
            raise Unschedulable(f"the node {seat.host} has gone")
        if not seat.suits(pod):
            raise Unschedulable(f"what it was granted on {node.name} is not what it requests")
        demand = self._demands.of(pod)
        self._check_node(demand, node)
        residents = list(self._cluster.residents.on(node.name))
        must_wait = _lack(pod, node, residents) is not None
        if must_wait and (lack := _lack(pod, node, [it for it in residents if not self._is_leaving(it)])):
            raise Unschedulable(f"other pods have taken the {lack} on {node.name}")
        chosen = self._choose(demand, seat)
        for _, device in chosen:
            if self._devices.claims.is_taken(device.id):
                if self._devices.claims.is_promised(device.id) or not self.is_being_freed(device):
                    raise Unschedulable(f"another claim has taken the device {device.provider} on {node.name}")
                must_wait = True
        return Placement(pod, seat, demand.devices.claims, chosen, must_wait)

    def _check_node(self, demand: Demand, node: Node) -> None:
        for taint in node.taints:
            if not any(it.tolerates(taint.key, taint.value, taint.effect) for it in demand.pod.spec.tolerations):
                raise Unschedulable(f"{node.name} has the taint {taint_name(taint.key, taint.value, taint.effect)}")
        if not all(any(meets(node.labels, term) for term in terms) for terms in demand.affinity):
            raise Unschedulable(f"{node.name} does not meet its node affinity")
        if any(node.labels.get(key) == value for key, value in self._demands.avoided(demand.pod, [node.name])):
            raise Unschedulable(f"the anti-affinity, ports or volumes of other pods rule out {node.name}")

    def _choose(self, demand: Demand, seat: Seat) -> Chosen:
        on_node = self._devices.catalog.on(seat.host)
        granted = [(group, on_node.get(provider)) for provider, group in seat.listed_devices.items()]
        # A leader may have died between allocating a gang's claims and binding its last pod.
        own = {device for claim in demand.devices.claims for device in claim.devices}
        granted = [(group, device) for group, device in granted if not (device and device.id in own)]
        for way in demand.devices.ways:
            if (chosen := _matched(way, granted)) is not None:
                return chosen
        raise Unschedulable(f"the devices that it was granted on {seat.host} do not meet its claims")


def _lack(pod: Pod, node: Node, residents: list[Pod]) -> str | None:
    for kind, amount in pod.amounts.items():
        if amount + sum(it.amounts.get(kind, 0) for it in residents) > node.allocatable[kind]:
            return kind
    return next((lock.type for it in residents for lock in pod.locks & it.locks), None) if pod.locks else None


def _matched(way: Way, granted: list[tuple[int | None, Device | None]]) -> Chosen | None:
    chosen = []
    for at, pick in enumerate(way.picks):
        devices = [it for group, it in granted if group == at and it and it.is_usable and pick.trait in it.traits]
        if len(devices) != pick.count:
            return None
        chosen += [(pick, device) for device in devices]
    values = [{device.labels.get(attribute) for _, device in chosen} for attribute in way.align]
    is_aligned = all(len(each) == 1 and None not in each for each in values)
    return chosen if is_aligned and len(chosen) == len(granted) else None
