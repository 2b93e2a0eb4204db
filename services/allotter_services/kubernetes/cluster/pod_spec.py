"""A pod as the API writes it, but for its amounts, which the importer's model reads."""

from datetime import datetime

from msgspec import field

from allotter_services.kubernetes.cluster.objects import Metadata
from allotter_services.kubernetes.cluster.selectors import Fields, LabelSelector, NodeSelector

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class _ContainerPort(Fields, frozen=True):
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = "TCP"


class _Container(Fields, frozen=True):
    ports: tuple[_ContainerPort, ...] = ()
    restart_policy: str = ""


class Toleration(Fields, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, key: str, value: str, effect: str) -> bool:
        takes_value = self.operator == "Exists" or (self.operator == "Equal" and self.value == value)
        return takes_value and self.key in ("", key) and self.effect in ("", effect)


class PodTerm(Fields, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class _PodAffinity(Fields, frozen=True):
    required: tuple[PodTerm, ...] = field(default=(), name=_REQUIRED)


class _NodeAffinity(Fields, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)


class _Affinity(Fields, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()
    pod_affinity: _PodAffinity = _PodAffinity()
    pod_anti_affinity: _PodAffinity = _PodAffinity()


class _Spread(Fields, frozen=True):
    when_unsatisfiable: str = ""


class _ClaimName(Fields, frozen=True):
    claim_name: str


class PodVolume(Fields, frozen=True):
    name: str
    persistent_volume_claim: _ClaimName | None = None
    ephemeral: Fields | None = None
    aws_elastic_block_store: Fields | None = None
    gce_persistent_disk: Fields | None = None
    iscsi: Fields | None = None
    rbd: Fields | None = None

    def claim_of(self, pod: str) -> str | None:
        if self.ephemeral is not None:
            return f"{pod}-{self.name}"
        return self.persistent_volume_claim.claim_name if self.persistent_volume_claim else None

    @property
    def is_inline_disk(self) -> bool:
        disks = (self.aws_elastic_block_store, self.gce_persistent_disk, self.iscsi, self.rbd)
        return any(disk is not None for disk in disks)


class _PodClaim(Fields, frozen=True):
    name: str
    resource_claim_name: str | None = None


class PodSpec(Fields, frozen=True):
    scheduler_name: str = ""
    node_name: str = ""
    priority: int = 0
    preemption_policy: str = ""
    termination_grace_period_seconds: int = 30
    scheduling_gates: tuple[Fields, ...] = ()
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    node_selector: dict[str, str] = field(default_factory=dict)
    affinity: _Affinity = _Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[_Spread, ...] = ()
    volumes: tuple[PodVolume, ...] = ()
    resource_claims: tuple[_PodClaim, ...] = ()


class Condition(Fields, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class PodStatus(Fields, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    resource_claim_statuses: tuple[_PodClaim, ...] = ()


class PodObject(Fields, frozen=True):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = PodStatus()
