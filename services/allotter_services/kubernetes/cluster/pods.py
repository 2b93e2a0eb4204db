"""A pod as the scheduler keeps it."""

from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from pydantic import ValidationError

from allotter_services.importers.documents import first_fault
from allotter_services.importers.kubernetes import objects
from allotter_services.importers.kubernetes.names import fitted
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster import exclusions
from allotter_services.kubernetes.cluster.amounts import ONE, Amounts, held
from allotter_services.kubernetes.cluster.pod_spec import Condition, PodObject, PodSpec

SCHEDULER = "allotter"

OWN_GANG = "allotter/gang"
PLUGINS_GANG = "scheduling.x-k8s.io/pod-group"
KUEUE_GANG = "kueue.x-k8s.io/pod-group-name"

_ANNOTATIONS = ("allotter/", "kueue.x-k8s.io/pod-group-")
_NO_SPEC = PodSpec()


@dataclass(slots=True)
class Pod:
    """Two versions are equal if they differ in nothing that scheduling depends on."""

    uid: str
    namespace: str
    name: str
    labels: dict[str, str]
    annotations: dict[str, str]
    created: datetime
    deleted: datetime | None  # when its grace period ends
    node: str  # also while the binding is on its way
    has_ended: bool
    has_succeeded: bool
    amounts: Amounts
    ports: tuple[exclusions.Port, ...]
    repulsions: tuple[exclusions.Repulsion, ...]
    locks: frozenset[exclusions.Lock]
    volume_claims: tuple[str, ...]  # each as namespace/name, as are the next
    resource_claims: tuple[str | None, ...]  # None until one is made from its template
    spec: PodSpec  # empty for another scheduler's
    fault: str | None
    # A change to these alone is not announced, so read them from the store.
    version: str = field(compare=False)
    scheduled: Condition | None = field(compare=False)

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"

    @property
    def is_ours(self) -> bool:
        return self.spec is not _NO_SPEC

    @property
    def is_resident(self) -> bool:
        return bool(self.node) and not self.has_ended

    @property
    def is_pending(self) -> bool:
        return not (self.node or self.has_ended or self.deleted or self.spec.scheduling_gates)

    @property
    def gang_label(self) -> str | None:
        return next((label for label in (OWN_GANG, PLUGINS_GANG, KUEUE_GANG) if self.labels.get(label)), None)

    @property
    def own_allocation(self) -> str:
        return fitted(self.key)

    @property
    def gang_allocation(self) -> str | None:
        return f"{self.namespace}/gang/{self.labels[label]}" if (label := self.gang_label) else None


def read_pod(item: Json) -> Pod:
    pod = msgspec.convert(item, PodObject)
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    amounts, fault = _amounts(item)
    ports, repulsions = exclusions.ports_of(spec), exclusions.repulsions_of(pod)
    volumes = filter(None, (volume.claim_of(metadata.name) for volume in spec.volumes))
    return Pod(
        uid=metadata.uid,
        namespace=metadata.namespace,
        name=metadata.name,
        labels=metadata.labels,
        annotations={key: value for key, value in metadata.annotations.items() if key.startswith(_ANNOTATIONS)},
        created=metadata.creation_timestamp,
        deleted=metadata.deletion_timestamp,
        node=spec.node_name,
        has_ended=status.phase in ("Succeeded", "Failed"),
        has_succeeded=status.phase == "Succeeded",
        amounts=amounts,
        ports=ports,
        repulsions=repulsions,
        locks=exclusions.locks_of(pod, ports, repulsions),
        volume_claims=tuple(f"{metadata.namespace}/{name}" for name in volumes),
        resource_claims=_resource_claims(pod),
        spec=msgspec.structs.replace(spec, node_name="") if spec.scheduler_name == SCHEDULER else _NO_SPEC,
        fault=fault,
        version=metadata.resource_version,
        scheduled=next((it for it in status.conditions if it.type == "PodScheduled"), None),
    )


def _amounts(item: Json) -> tuple[Amounts, str | None]:
    """The API accepts amounts, such as 100Ei, that no node has and that a pool cannot hold."""
    try:
        return held({**objects.Pod.model_validate(item).requests(), "pods": ONE}, round_up=True), None
    except ValidationError as error:
        return Amounts(pods=ONE), first_fault(error)[1]


def _resource_claims(pod: PodObject) -> tuple[str | None, ...]:
    """A template's entry in the status may have no name, which means that it needs no claim."""
    made = {it.name: it.resource_claim_name or "" for it in pod.status.resource_claim_statuses}
    names = dict.fromkeys(it.resource_claim_name or made.get(it.name) for it in pod.spec.resource_claims)
    return tuple(name and f"{pod.metadata.namespace}/{name}" for name in names if name != "")
