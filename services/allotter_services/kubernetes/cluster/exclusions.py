"""What keeps two pods apart: host ports, and required anti-affinity.

Where the pool can count it, it is a lock: one item of a range that every host has. The pool then keeps the pods apart
by itself, however many arrive at once, and can evict to free one. That is so for a port on every address, and for pods
that repel their own kind by hostname. For the rest, a request names the nodes to avoid.
"""

from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import NamedTuple

import msgspec

from allotter_services.kubernetes.cluster.pod_spec import PodObject, PodSpec, PodTerm
from allotter_services.kubernetes.cluster.selectors import HOSTNAME, AllOf, meets

PORT_TYPES = {"TCP": "ports", "UDP": "udp_ports", "SCTP": "sctp_ports"}
ANTI_AFFINITY = "anti_affinity"
LOCK_RANGES = {**dict.fromkeys(PORT_TYPES.values(), 65_535), ANTI_AFFINITY: 1_000_000}  # each from 1

_EVERY_ADDRESS = "0.0.0.0"


class Lock(NamedTuple):
    type: str
    item: int


class Port(NamedTuple):
    lock: Lock
    address: str

    def clashes_with(self, other: "Port") -> bool:
        overlap = self.address == other.address or _EVERY_ADDRESS in (self.address, other.address)
        return overlap and self.lock == other.lock


class Repulsion(NamedTuple):
    """No pod that this selects may be on a node with the same value of the label `key`."""

    key: str
    pods: AllOf
    namespaces: tuple[str, ...]
    namespace_selector: AllOf | None

    def covers(self, namespace: str, labels: Mapping[str, str]) -> bool:
        selected = self.namespace_selector is not None and meets(labels, self.namespace_selector)
        return selected or namespace in self.namespaces


def ports_of(spec: PodSpec) -> tuple[Port, ...]:
    sidecars = [it for it in spec.init_containers if it.restart_policy == "Always"]
    return tuple(
        Port(Lock(PORT_TYPES[port.protocol], port.host_port), port.host_ip or _EVERY_ADDRESS)
        for container in (*sidecars, *spec.containers)
        for port in container.ports
        if port.host_port
    )


def repulsions_of(pod: PodObject) -> tuple[Repulsion, ...]:
    terms = pod.spec.affinity.pod_anti_affinity.required
    return tuple(it for term in terms for it in _repulsion(term, pod.metadata.namespace))


def locks_of(pod: PodObject, ports: tuple[Port, ...], repulsions: tuple[Repulsion, ...]) -> frozenset[Lock]:
    locks = {port.lock for port in ports if port.address == _EVERY_ADDRESS}
    for it in repulsions:
        covers_own = pod.metadata.namespace in it.namespaces or it.namespace_selector == ()
        if it.key == HOSTNAME and covers_own and meets(pod.metadata.labels, it.pods):
            digest = int.from_bytes(sha256(msgspec.json.encode(it)).digest())
            locks.add(Lock(ANTI_AFFINITY, 1 + digest % LOCK_RANGES[ANTI_AFFINITY]))
    return frozenset(locks)


def _repulsion(term: PodTerm, own_namespace: str) -> Iterator[Repulsion]:
    """A term with no selector selects no pod."""
    if term.label_selector is not None:
        selector = None if term.namespace_selector is None else term.namespace_selector.requirements()
        namespaces = tuple(sorted(term.namespaces)) or ((own_namespace,) if selector is None else ())
        yield Repulsion(term.topology_key, term.label_selector.requirements(), namespaces, selector)
