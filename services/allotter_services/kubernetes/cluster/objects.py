"""The kinds of object, other than nodes, pods and devices, that bear on where a pod goes."""

from datetime import datetime

from msgspec import field

from allotter_services.kubernetes.cluster.selectors import Fields, NodeSelector


class Owner(Fields, frozen=True):
    uid: str


class Metadata(Fields, frozen=True):
    name: str
    uid: str
    resource_version: str
    creation_timestamp: datetime
    deletion_timestamp: datetime | None = None
    namespace: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Owner, ...] = ()


class Namespace(Fields, frozen=True):
    metadata: Metadata


class _GroupSpec(Fields, frozen=True):
    min_member: int = 1


class PodGroup(Fields, frozen=True):
    """Of scheduler-plugins."""

    spec: _GroupSpec = _GroupSpec()


class _VolumeClaimSpec(Fields, frozen=True):
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()


class _VolumeClaimStatus(Fields, frozen=True):
    phase: str = ""


class VolumeClaim(Fields, frozen=True):
    metadata: Metadata
    spec: _VolumeClaimSpec
    status: _VolumeClaimStatus = _VolumeClaimStatus()

    @property
    def is_bound(self) -> bool:
        is_complete = "pv.kubernetes.io/bind-completed" in self.metadata.annotations or self.status.phase == "Bound"
        return bool(self.spec.volume_name) and is_complete and self.status.phase != "Lost"


class _VolumeAffinity(Fields, frozen=True):
    required: NodeSelector | None = None


class CsiVolume(Fields, frozen=True):
    driver: str
    volume_handle: str


class _VolumeSpec(Fields, frozen=True):
    node_affinity: _VolumeAffinity = _VolumeAffinity()
    csi: CsiVolume | None = None


class Volume(Fields, frozen=True):
    metadata: Metadata
    spec: _VolumeSpec


class _Attachable(Fields, frozen=True):
    count: int | None = None


class _CsiDriver(Fields, frozen=True):
    name: str
    allocatable: _Attachable = _Attachable()


class _CsiNodeSpec(Fields, frozen=True):
    drivers: tuple[_CsiDriver, ...] | None = None


class CsiNode(Fields, frozen=True):
    spec: _CsiNodeSpec = _CsiNodeSpec()

    def limits(self) -> dict[str, int]:
        """How many volumes each driver can attach."""
        return {it.name: it.allocatable.count for it in self.spec.drivers or () if it.allocatable.count is not None}
