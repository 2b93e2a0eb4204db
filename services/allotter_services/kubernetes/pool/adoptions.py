"""Running pods as an adoption. That is how an allocation is made again, or changed, under pods that go on running."""

import time
from collections.abc import Iterator

from allotter.times import parse_time
from allotter_services.importers.kubernetes.names import MARK
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.amounts import ONE, written
from allotter_services.kubernetes.cluster.nodes import Node
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.dra.needs import Devices
from allotter_services.kubernetes.pool.holdings import Holdings
from allotter_services.kubernetes.pool.inventory import Inventory, counted_devices
from allotter_services.kubernetes.pool.mirror import Allocation, Mirror
from allotter_services.kubernetes.pool.seats import Seat, written_locks
from allotter_services.kubernetes.pool.terms import queue_of, terms_of

Member = tuple[Pod, Seat, dict[str, str]]  # and the type of each of the seat's devices


class Adoptions:
    def __init__(
        self, cluster: Cluster, devices: Devices, mirror: Mirror, holdings: Holdings, inventory: Inventory
    ) -> None:
        self._cluster, self._devices, self._mirror = cluster, devices, mirror
        self._holdings, self._inventory = holdings, inventory

    def members(self, pods: list[Pod], ending: list[str]) -> list[Member]:
        """Those of the pods that could be adopted once the allocations of these names had ended."""
        freed = {
            (it.seat.host, device) for name in ending for it in self._holdings.of(name) for device in it.seat.devices
        }
        taken: dict[str, set[str]] = {}
        members = []
        for pod in pods:
            if node := self._cluster.nodes.get(pod.node):
                if node.name not in taken:
                    taken[node.name] = {
                        it for it in self._holdings.devices_on(node.name) if (node.name, it) not in freed
                    }
                if (devices := self._devices_for(pod, node, taken[node.name])) is not None:
                    taken[node.name].update(devices)
                    members.append((pod, Seat(node.name, pod.amounts, pod.locks, dict.fromkeys(devices)), devices))
        return members

    def data(self, name: str, mark: Json, members: list[Member], before: Allocation | None) -> Json:
        """It keeps the queue and the end that it had."""
        pods = [pod for pod, _, _ in members]
        terms: Json = terms_of(pods) | {
            "queue": before.queue if before else queue_of(pods, self._cluster, self._mirror)
        }
        if before and before.ends_at:
            terms["duration"] = _seconds_until(parse_time(before.ends_at) / 1000)
        elif "duration" in terms:
            terms["duration"] = _seconds_until(min(map(self._bound_at, pods)) + terms["duration"])
        if mark.get("protected"):
            terms["preemptible"] = False
        written_members = [{"host": seat.host, "claims": list(self._claims(seat, types))} for _, seat, types in members]
        return {"name": name, "metadata": {MARK: mark}, "members": written_members, **terms}

    def _devices_for(self, pod: Pod, node: Node, taken: set[str]) -> dict[str, str] | None:
        if not all(node.capacity[kind] and self._mirror.has_type(kind) for kind in pod.amounts):
            return None
        devices: dict[str, str] = {}
        for kind in filter(self._mirror.is_device, pod.amounts):
            free, count = [it for it in counted_devices(node, kind) if it not in taken], pod.amounts[kind] // ONE
            if len(free) < count:
                return None
            devices |= dict.fromkeys(free[:count], kind)
        claims = filter(None, (self._devices.claims.items.get(key or "") for key in pod.resource_claims))
        claimed = {device for claim in claims for device in claim.devices}
        listed = self._inventory.listed(node) if claimed else ()
        return devices | {it.provider: it.type for it in listed if it.id in claimed and it.provider not in taken}

    def _claims(self, seat: Seat, types: dict[str, str]) -> Iterator[Json]:
        plain = {kind: amount for kind, amount in seat.amounts.items() if not self._mirror.is_device(kind)}
        yield {"provider": seat.host, "resources": written(plain) | written_locks(seat.locks)}
        yield from ({"provider": f"{seat.host}/{name}", "resources": {kind: 1}} for name, kind in types.items())

    def _bound_at(self, pod: Pod) -> float:
        scheduled = (self._cluster.pods.latest(pod) or pod).scheduled
        since = scheduled.last_transition_time if scheduled and scheduled.status == "True" else None
        return since.timestamp() if since else time.time()


def _seconds_until(moment: float) -> int:
    return max(round(moment - time.time()), 1)
