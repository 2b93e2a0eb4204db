"""Pending pods as one request."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256

import msgspec

from allotter import limits
from allotter_services.importers.kubernetes.names import MARK
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.amounts import written
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.residents import Residents
from allotter_services.kubernetes.cluster.selectors import HOSTNAME, NODE_NAME, AnyOf, Requirement, meets
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.dra.needs import Way
from allotter_services.kubernetes.errors import Unschedulable, Unsupported
from allotter_services.kubernetes.pool.demands import Demand, Demands, Place
from allotter_services.kubernetes.pool.inventory import NODE_TRAIT, listed_trait
from allotter_services.kubernetes.pool.mirror import Mirror
from allotter_services.kubernetes.pool.seats import written_locks
from allotter_services.kubernetes.pool.terms import queue_of, terms_of
from allotter_services.kubernetes.pool.where import patterns_of, where_of


@dataclass(frozen=True, slots=True)
class Ask:
    """The digest leaves out the places to avoid. They change often, and a grant is checked against them anyway."""

    pods: list[Pod]  # in the order of the members that a grant has
    fields: Json
    digest: str
    avoided: frozenset[tuple[bytes, Place]]  # each with the shape that avoids it

    def data(self, name: str, mark: Json) -> Json:
        mark = mark | {"digest": self.digest} | ({"avoids": True} if self.avoided else {})
        return {"name": name, "metadata": {MARK: mark}, **self.fields}


class Requests:
    def __init__(self, cluster: Cluster, demands: Demands, mirror: Mirror) -> None:
        self._cluster, self._demands, self._mirror = cluster, demands, mirror

    def ask_for(self, pods: list[Pod]) -> Ask:
        terms = {"queue": queue_of(pods, self._cluster, self._mirror), **terms_of(pods)}
        if any(pod.spec.preemption_policy == "Never" for pod in pods):
            terms["wait"] = False  # a request that waits may evict
        shapes = self._by_shape(pods)
        if len(pods) > 1:
            terms |= self._among_themselves(pods, [demand for each in shapes.values() for demand in each])
        avoided = {
            shape: frozenset().union(*(self._demands.avoided(it.pod) for it in shapes[shape])) for shape in shapes
        }
        members = [(self._needs(each[0], avoided[shape]), len(each)) for shape, each in shapes.items()]
        digest = sha256(msgspec.json.encode([terms, [(shape, len(each)) for shape, each in shapes.items()]]))
        return Ask(
            pods=[demand.pod for each in shapes.values() for demand in each],
            fields=terms | _gang_of(members),
            digest=digest.hexdigest()[:16],
            avoided=frozenset((shape, place) for shape, places in avoided.items() for place in places),
        )

    def _by_shape(self, pods: list[Pod]) -> dict[bytes, list[Demand]]:
        shapes: dict[bytes, list[Demand]] = {}
        for pod in pods:
            try:
                demand = self._demands.of(pod)
                shapes.setdefault(msgspec.json.encode(self._needs(demand, frozenset())), []).append(demand)
            except Unschedulable as error:
                raise error if len(pods) == 1 else Unschedulable(f"{pod.name}, of its gang: {error}") from None
        if len(shapes) > limits.COMPONENTS:
            raise Unsupported(f"a gang whose pods have more than {limits.COMPONENTS} different needs")
        return dict(sorted(shapes.items()))

    def _needs(self, demand: Demand, avoided: frozenset[Place]) -> Json:
        pod = demand.pod
        for kind in pod.amounts:
            if not self._mirror.has_type(kind):
                raise Unschedulable(f"no node offers {kind}")
        away: list[AnyOf] = [((Requirement(key, "NotIn", (value,)),),) for key, value in avoided]
        where = {"traits": [NODE_TRAIT], **where_of([*demand.affinity, *away])}
        if counted := sorted(filter(self._mirror.is_device, pod.amounts)):
            where["without"] = list(map(listed_trait, counted))
        needs = {"resources": written(pod.amounts) | written_locks(pod.locks), "where": where}
        ways = [_groups(way) for way in demand.devices.ways]
        devices = ways[0] if len(ways) == 1 else {"alternatives": ways}
        return needs | devices | {"tolerates": patterns_of(pod.spec.tolerations)}

    def _among_themselves(self, pods: list[Pod], demands: list[Demand]) -> Json:
        """Where no lock keeps two members apart that must be, all go on different hosts."""
        unmet = Counter(claim.key for it in demands for claim in it.devices.claims if not claim.status.allocation)
        if max(unmet.values(), default=0) > 1:
            raise Unsupported("a gang whose pods share a ResourceClaim that is not allocated yet")
        earlier, keys = Residents(self._cluster.labels_of_namespace), set()
        for pod in _two_of_each_kind(pods):
            for key, other in earlier.conflicts(pod):
                if key not in (HOSTNAME, NODE_NAME):
                    raise Unsupported(f"anti-affinity by {key} among the pods of a gang")
                keys |= {key} if pod.locks.isdisjoint(other.locks) else set()
            earlier.add(pod)
        return {"max_per_host": 1} if keys else {}


def _two_of_each_kind(pods: list[Pod]) -> list[Pod]:
    """They show every conflict that a large gang has, without comparing all its pairs."""
    selectors = {repulsion.pods for pod in pods for repulsion in pod.repulsions}
    kinds: dict[object, list[Pod]] = {}
    for pod in pods:
        kinds.setdefault((pod.ports, pod.repulsions, *(meets(pod.labels, it) for it in selectors)), []).append(pod)
    return [pod for each in kinds.values() for pod in each[:2]]


def _groups(way: Way) -> Json:
    groups = [{"count": it.count, "resources": {it.type: 1}, "where": {"traits": [it.trait]}} for it in way.picks]
    return {"groups": groups, "align": list(way.align)} if groups else {}


def _gang_of(members: list[tuple[Json, int]]) -> Json:
    """A component has no alternatives, so it asks in the way that it prefers."""
    if len(members) == 1:
        return members[0][0] | {"count": members[0][1]}
    for needs, _ in members:
        needs.update(needs.pop("alternatives", [{}])[0])
    return {"components": [needs | {"count": count} for needs, count in members]}
