"""Which pods each allocation is for: one pod, or a gang."""

from dataclasses import dataclass, field

from allotter import limits
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.pods import KUEUE_GANG, OWN_GANG, PLUGINS_GANG, Pod
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.pool.mirror import Allocation, Mirror

_SIZES = {OWN_GANG: "allotter/gang-size", KUEUE_GANG: "kueue.x-k8s.io/pod-group-total-count"}


@dataclass(slots=True)
class Work:
    """Each list has the oldest first."""

    name: str
    allocation: Allocation | None
    is_gang: bool = False
    placed: list[Pod] = field(default_factory=list)
    pending: list[Pod] = field(default_factory=list)
    apart: list[Pod] = field(default_factory=list)  # of the gang, and running on allocations of their own
    succeeded: int = 0

    @property
    def mark(self) -> Json:
        """A pod's name may come back, so its allocation says which pod it is for."""
        return {} if self.is_gang else {"uid": (self.placed or self.pending)[0].uid}


class Roster:
    def __init__(self, agenda: Agenda, cluster: Cluster, mirror: Mirror) -> None:
        self._agenda, self._cluster, self._mirror = agenda, cluster, mirror
        self._pods: dict[str, dict[str, Pod]] = {}  # by the name of each allocation that could be theirs, and uid
        self._alone: dict[str, set[str]] = {}  # by gang, the uids of the pods that are to ask for themselves
        cluster.pods.listeners.append(self._on_pod)

    def work(self, name: str) -> Work:
        work = Work(name, self._mirror.allocations.get(name))
        for pod in sorted(self._pods.get(name, {}).values(), key=lambda pod: (pod.created, pod.name)):
            work.is_gang = name == pod.gang_allocation
            if work.is_gang:
                self._add_member(work, pod)
            elif self._is_for_itself(pod, work.allocation) and (pod.is_resident or pod.is_pending):
                (work.placed if pod.node else work.pending).append(pod)
        return work

    def gang_of(self, name: str) -> str | None:
        """Of the pod whose own allocation this would be."""
        pod = next(iter(self._pods.get(name, {}).values()), None)
        return pod.gang_allocation if pod and name != pod.gang_allocation else None

    def send_alone(self, gang: Work, pods: list[Pod]) -> None:
        """These pending pods of a running gang have no place in its allocation. Any others stay with it."""
        before, after = self._alone.pop(gang.name, set()), {pod.uid for pod in pods}
        if after:
            self._alone[gang.name] = after
        for uid in before ^ after:
            if pod := self._pods.get(gang.name, {}).get(uid):
                self._agenda.mark(pod.own_allocation)

    def missing(self, work: Work, running: int) -> int:
        """How many more pods must run. Those that have succeeded count, unless they make up a whole earlier run."""
        if not work.is_gang:
            return 1 - running
        sizes = {self._size(pod) for pod in (*work.placed, *work.pending, *work.apart)}
        if len(sizes) > 1:
            raise Unschedulable(f"the pods of the gang give different sizes: {', '.join(map(str, sorted(sizes)))}")
        size = sizes.pop()
        return size - work.succeeded % size - running

    def _size(self, pod: Pod) -> int:
        label = pod.gang_label or ""
        if label == PLUGINS_GANG:
            if (group := self._cluster.pod_groups.get(f"{pod.namespace}/{pod.labels[label]}")) is None:
                raise Unschedulable(f"the PodGroup {pod.labels[label]} does not exist")
            return max(group.spec.min_member, 1)
        text = pod.annotations.get(_SIZES[label], "").strip()
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 0 < int(text) <= limits.GANG_SIZE):
            wanted = f"the annotation {_SIZES[label]}, a number from 1 to {limits.GANG_SIZE}"
            raise Unschedulable(f"{pod.name} has the label {label}, and so needs {wanted}")
        return int(text)

    def _add_member(self, gang: Work, pod: Pod) -> None:
        if pod.has_succeeded:
            gang.succeeded += 1
        elif _is_granted(pod, self._mirror.allocations.get(pod.own_allocation)):
            gang.apart += [pod] if pod.node else []
        elif pod.node or pod.is_pending:
            (gang.placed if pod.node else gang.pending).append(pod)

    def _is_for_itself(self, pod: Pod, allocation: Allocation | None) -> bool:
        if allocation and allocation.mark.get("uid") != pod.uid:
            return False
        if pod.gang_allocation is None or _is_granted(pod, allocation):
            return True
        return pod.is_pending and pod.uid in self._alone.get(pod.gang_allocation, ())

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        for name in _names(old):
            assert old
            del self._pods[name][old.uid]
            if not self._pods[name]:
                del self._pods[name]
            self._agenda.mark(name)
        for name in _names(new):
            assert new
            self._pods.setdefault(name, {})[new.uid] = new
            self._agenda.mark(name)


def _is_granted(pod: Pod, allocation: Allocation | None) -> bool:
    return allocation is not None and bool(allocation.seats) and allocation.mark.get("uid") == pod.uid


def _names(pod: Pod | None) -> list[str]:
    return list(filter(None, (pod.own_allocation, pod.gang_allocation))) if pod and pod.is_ours else []
