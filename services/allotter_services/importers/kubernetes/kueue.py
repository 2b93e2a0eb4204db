"""Kueue's ClusterQueues as queues, beneath their cohorts."""

from collections import Counter, defaultdict
from collections.abc import Callable

from pydantic import AliasChoices, Field

from allotter import limits
from allotter_services.importers.conversion import Conversion, Data, without_empty
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.dump import Dump
from allotter_services.importers.kubernetes.objects import Capacity, Fields, Namespaced, Object, Pod
from allotter_services.importers.sources import BadSource


class _Quota(Fields):
    name: str
    nominal_quota: Capacity
    borrowing_limit: Capacity | None = None
    lending_limit: Capacity | None = None


class _Flavor(Fields):
    name: str
    resources: list[_Quota]


class _Group(Fields):
    flavors: list[_Flavor]


class _Preemption(Fields):
    reclaim_within_cohort: str = "Never"
    within_cluster_queue: str = "Never"


class _Spec(Fields):
    parent: str = Field("", validation_alias=AliasChoices("cohortName", "cohort", "parentName", "parent"))
    resource_groups: list[_Group] = Field(default_factory=list)
    preemption: _Preemption = _Preemption()
    stop_policy: str = "None"
    queueing_strategy: str = ""
    namespace_selector: dict[str, object] = Field(default_factory=dict)
    admission_checks: list[object] = Field(default_factory=list)
    admission_checks_strategy: dict[str, object] = Field(default_factory=dict)
    fair_sharing: dict[str, str] = Field(default_factory=dict)

    def quotas(self) -> list[_Quota]:
        return [quota for group in self.resource_groups for flavor in group.flavors for quota in flavor.resources]

    def losses(self) -> list[str]:
        present = {
            "lendingLimit": any(quota.lending_limit is not None for quota in self.quotas()),
            "a quota for each flavor (they are summed)": any(len(group.flavors) > 1 for group in self.resource_groups),
            "StrictFIFO": self.queueing_strategy == "StrictFIFO",
            "namespaceSelector": self.namespace_selector,
            "admission checks": self.admission_checks or self.admission_checks_strategy,
            "fairSharing.weight": self.fair_sharing.get("weight", "1") != "1",
        }
        return [setting for setting, is_there in present.items() if is_there]


class _Member(Object):
    spec: _Spec = _Spec()


class ClusterQueue(_Member):
    pass


class Cohort(_Member):
    pass


class _LocalSpec(Fields):
    cluster_queue: str
    stop_policy: str = "None"


class LocalQueue(Namespaced):
    spec: _LocalSpec


class _FlavorSpec(Fields):
    node_labels: dict[str, str] = Field(default_factory=dict)


class ResourceFlavor(Object):
    spec: _FlavorSpec = _FlavorSpec()


class Kueue:
    """`written` turns a queue's amounts into allotter's. `stopped` are the paths of the queues that are on hold."""

    def __init__(self, dump: Dump, written: Callable[[str, dict[str, int]], Data], conversion: Conversion) -> None:
        self._written, self._conversion = written, conversion
        self._local = {name: local.spec for name, (_, local) in dump.read(LocalQueue).items()}
        self._labels = {name: flavor.spec.node_labels for name, (_, flavor) in dump.read(ResourceFlavor).items()}
        self._paths: dict[str, str] = {}
        self.stopped: list[str] = []
        queues, cohorts = dump.read(ClusterQueue), dump.read(Cohort)
        self._members: dict[str, list[tuple[Part, _Member]]] = defaultdict(list)
        for part, member in (*queues.values(), *cohorts.values()):
            self._members[member.spec.parent].append((part, member))
        for name, members in list(self._members.items()):
            if name and name not in cohorts:
                # A cohort that is only a name needs no level of its own unless it has several members.
                implied = members[0][0], Cohort.model_validate({"metadata": {"name": name}})
                self._members[""].append(implied if len(members) > 1 else members[0])
        self.tree = self._level("", "")[0]
        for name in queues.keys() - self._paths.keys():
            raise BadSource(queues[name][0], f"the cohorts above {name} form a cycle")
        for name, local in self._local.items():
            if local.stop_policy != "None":
                conversion.warn(name, "a LocalQueue's stopPolicy has no equivalent")
        self._configure_preemption({name: queue.spec.preemption for name, (_, queue) in queues.items()})

    def queue_of(self, pod: Pod) -> str | None:
        labels = pod.metadata.labels
        local_name = labels.get("kueue.x-k8s.io/queue-name") or labels.get("kueue.x-k8s.io/local-queue-name")
        local = self._local.get(f"{pod.metadata.namespace}/{local_name}")
        name = labels.get("kueue.x-k8s.io/cluster-queue-name") or (local and local.cluster_queue)
        if self.tree and (name or local_name) and name not in self._paths:
            self._conversion.warn(pod.name, "its LocalQueue or ClusterQueue is not listed, so it counts against none")
        return self._paths.get(name or "")

    def _level(self, cohort: str, above: str) -> tuple[Data, Counter[str]]:
        """The queues in a cohort, and the sum of their quotas."""
        level: Data = {}
        total: Counter[str] = Counter()
        for part, member in self._members[cohort]:
            name = member.name.replace(".", "_")
            if name in level:
                raise BadSource(part, f"{member.name} is the name of both a cohort and a ClusterQueue beside it")
            if above.count(".") >= limits.TREE_DEPTH:
                raise BadSource(part, f"queues nest at most {limits.TREE_DEPTH} deep")
            level[name], nominal = self._queue(member, above + name)
            total.update(nominal)
        return level, total

    def _queue(self, member: _Member, path: str) -> tuple[Data, Counter[str]]:
        spec = member.spec
        if isinstance(member, Cohort):
            children, nominal = self._level(member.name, f"{path}.")
        else:
            children, nominal, self._paths[member.name] = {}, Counter(), path
        borrowing: dict[str, list[int | None]] = defaultdict(list)
        for quota in spec.quotas():
            nominal.update({quota.name: quota.nominal_quota})
            borrowing[quota.name].append(quota.borrowing_limit)
        limit = {}
        for resource, amount in nominal.items():
            if (extras := borrowing[resource]) and None not in extras:
                limit[resource] = amount + sum(extra or 0 for extra in extras)
            elif "." not in path:  # there is no one to borrow from
                limit[resource] = amount
        if lost := spec.losses():
            self._conversion.warn(member.name, f"no equivalent for {', '.join(lost)}")
        if spec.stop_policy != "None":
            self.stopped.append(path)
        guarantee = self._written(member.name, {name: amount for name, amount in nominal.items() if amount})
        fields = {"guarantee": guarantee, "limit": self._written(member.name, limit), "queues": children}
        return without_empty(fields | {"where": None if children else self._where(member)}), nominal

    def _where(self, member: _Member) -> Data | None:
        flavors = {flavor.name for group in member.spec.resource_groups for flavor in group.flavors}
        if not any(labels := [self._labels.get(name, {}) for name in flavors]):
            return None
        if len(flavors) > 1:
            self._conversion.warn(member.name, "the nodeLabels of several flavors have no equivalent")
            return None
        return {"labels": {label: [value] for label, value in labels[0].items()}}

    def _configure_preemption(self, policies: dict[str, _Preemption]) -> None:
        """Kueue evicts only for a queue that asks for it."""
        if not policies:
            return
        preempts = any(policy != _Preemption() for policy in policies.values())
        self._conversion.configure("Kueue", policy={"preempt": preempts})
        for name, policy in policies.items():
            if preempts and "Never" in (policy.reclaim_within_cohort, policy.within_cluster_queue):
                self._conversion.warn(
                    name, "a preemption of Never has no equivalent: eviction is on for the whole pool"
                )
        if not preempts:
            self._conversion.note("Kueue", "no ClusterQueue preempts, so eviction is off")
