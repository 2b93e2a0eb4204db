"""Where a pod's volumes let it run."""

from collections import Counter
from collections.abc import Iterable, Iterator

from allotter_services.kubernetes.cluster.objects import CsiVolume, Volume
from allotter_services.kubernetes.cluster.pod_spec import PodVolume
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.selectors import AnyOf, Requirement
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.errors import Unschedulable, Unsupported

_PRESENT, _BETA = "topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"
_PLACES = [prefix + name for prefix in (_PRESENT, _BETA) for name in ("zone", "region")]
_NOWHERE_IN_PARTICULAR = tuple(Requirement(key, "DoesNotExist") for key in _PLACES)


def volume_affinity(pod: Pod, cluster: Cluster) -> Iterator[AnyOf]:
    for mounted in pod.spec.volumes:
        if mounted.is_inline_disk:
            raise Unsupported(f"a disk written into the pod, as the volume {mounted.name} is; use a claim")
        if name := mounted.claim_of(pod.name):
            volume = _bound_volume(pod, mounted, name, cluster)
            if (required := volume.spec.node_affinity.required) is not None:
                yield required.any_of()
            yield from _zones(volume)


def full_nodes(pod: Pod, cluster: Cluster, among: Iterable[str]) -> Iterator[str]:
    """Those that could not attach the pod's volumes as well as their residents'."""
    wanted = _attachments([pod], cluster)
    for name in among if wanted else ():
        limits = found.limits() if (found := cluster.csi_nodes.items.get(name)) else {}
        if any(volume.driver in limits for volume in wanted):
            attached = _attachments(cluster.residents.on(name), cluster)
            counts = Counter(volume.driver for volume in attached | wanted)
            if any(counts[it.driver] > limits[it.driver] for it in wanted - attached if it.driver in limits):
                yield name


def _bound_volume(pod: Pod, mounted: PodVolume, name: str, cluster: Cluster) -> Volume:
    claim = cluster.volume_claims.get(key := f"{pod.namespace}/{name}")
    if claim is None or claim.metadata.deletion_timestamp:
        raise Unschedulable(f"the PersistentVolumeClaim {name} {'is being deleted' if claim else 'does not exist'}")
    if mounted.ephemeral is not None and all(owner.uid != pod.uid for owner in claim.metadata.owner_references):
        raise Unschedulable(f"the PersistentVolumeClaim {name} was not made for this pod")
    if not claim.is_bound:
        cause = "allotter binds no claim itself, so it cannot use a class with WaitForFirstConsumer"
        raise Unschedulable(f"the PersistentVolumeClaim {name} is not bound to a volume; {cause}")
    if "ReadWriteOncePod" in claim.spec.access_modes:
        for user in cluster.residents.using(key):
            cluster.pods.get(user.key)
            raise Unschedulable(f"the PersistentVolumeClaim {name} is ReadWriteOncePod, and {user.name} uses it")
    if (volume := cluster.volumes.get(claim.spec.volume_name)) is None:
        raise Unschedulable(f"the PersistentVolume {claim.spec.volume_name} does not exist")
    return volume


def _zones(volume: Volume) -> Iterator[AnyOf]:
    """Older volumes give their zones as labels, which bind only the nodes that have such labels."""
    for key in _PLACES:
        if text := volume.metadata.labels.get(key):
            values = tuple(text.split("__"))
            renamed = (Requirement(key, "DoesNotExist"), Requirement(key.replace(_BETA, _PRESENT), "In", values))
            yield ((Requirement(key, "In", values),), renamed, _NOWHERE_IN_PARTICULAR)


def _attachments(pods: Iterable[Pod], cluster: Cluster) -> set[CsiVolume]:
    claims = (cluster.volume_claims.items.get(key) for pod in pods for key in pod.volume_claims)
    volumes = (cluster.volumes.items.get(claim.spec.volume_name) for claim in claims if claim)
    return {volume.spec.csi for volume in volumes if volume and volume.spec.csi}
