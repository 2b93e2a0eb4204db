"""The parts of a Node and a Pod that decide where work fits. Amounts are thousandths of a core, a byte or a thing."""

from collections import Counter
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from allotter.amounts import to_held
from allotter_services.importers.documents import Foreign


def _thousandths(quantity: object, *, round_up: bool) -> int:
    if str(quantity).endswith("B"):
        raise ValueError(f"{quantity!r:.60} has an unknown suffix; Kubernetes writes G or Gi, with no B")
    return to_held(str(quantity), round_up=round_up)


Capacity = Annotated[int, BeforeValidator(partial(_thousandths, round_up=False))]
Capacities = dict[str, Capacity]
Requests = dict[str, Annotated[int, BeforeValidator(partial(_thousandths, round_up=True))]]


class Fields(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class _Metadata(Fields):
    name: str
    namespace: str = "default"
    uid: str = ""
    labels: dict[str, str] = Field(default_factory=dict)


class Object(Fields):
    metadata: _Metadata

    @property
    def name(self) -> str:
        return self.metadata.name


class Namespaced(Object):
    @property
    def name(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"


class _ListMetadata(Fields):
    resource_version: str = ""
    token: str = Field("", alias="continue")
    remaining_item_count: int | None = None


class Listing(Fields):
    metadata: _ListMetadata = _ListMetadata()
    items: list[object] = Field(default_factory=list)


class Taint(Fields):
    key: str
    value: str = ""
    effect: str


class _NodeSpec(Fields):
    unschedulable: bool = False
    taints: list[Taint] = Field(default_factory=list)


class _Condition(Fields):
    type: str
    status: str = ""
    reason: str = ""


class _NodeStatus(Fields):
    capacity: Capacities = Field(default_factory=dict)
    allocatable: Capacities = Field(default_factory=dict)
    conditions: list[_Condition] = Field(default_factory=list)


class Node(Object):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def offered(self) -> dict[str, int]:
        return self.status.allocatable or self.status.capacity

    def takes_new_work(self) -> bool:
        ready = all(condition.status == "True" for condition in self.status.conditions if condition.type == "Ready")
        return ready and not self.spec.unschedulable


class _Requirements(Fields):
    requests: Requests = Field(default_factory=dict)
    limits: Requests = Field(default_factory=dict)


class _Container(Fields):
    name: str = ""
    resources: _Requirements = _Requirements()
    restart_policy: str = ""


class _Held(Fields):
    """What the kubelet has given a container or a pod, which during a resize is not what its spec asks."""

    name: str = ""
    resources: _Requirements = _Requirements()
    allocated_resources: Requests = Field(default_factory=dict)


class _PodSpec(Fields):
    node_name: str = ""
    priority: int = 0
    containers: list[_Container]
    init_containers: list[_Container] = Field(default_factory=list)
    resources: _Requirements = _Requirements()
    overhead: Requests = Field(default_factory=dict)
    resource_claims: list[object] = Field(default_factory=list)


class _PodStatus(_Held):
    phase: str = ""
    resize: str = ""  # before 1.33, in place of the condition
    conditions: list[_Condition] = Field(default_factory=list)
    container_statuses: list[_Held] = Field(default_factory=list)
    init_container_statuses: list[_Held] = Field(default_factory=list)

    def refuses_resize(self) -> bool:
        reasons = [condition.reason for condition in self.conditions if condition.type == "PodResizePending"]
        return "Infeasible" in (self.resize, *reasons)


class Pod(Namespaced):
    spec: _PodSpec
    status: _PodStatus = _PodStatus()

    def requests(self) -> Counter[str]:
        """As the scheduler counts: the most that the pod needs at once, and its overhead."""
        statuses = {held.name: held for held in (*self.status.container_statuses, *self.status.init_container_statuses)}

        def of(container: _Container) -> Counter[str]:
            return self._resized(
                container.resources.limits | container.resources.requests, statuses.get(container.name)
            )

        running: Counter[str] = Counter()
        peak: Counter[str] = Counter()
        for container in self.spec.init_containers:
            peak |= running + of(container)
            if container.restart_policy == "Always":  # a sidecar, which keeps running
                running += of(container)
        for container in self.spec.containers:
            running += of(container)
        asked = self.spec.resources.requests
        resized = self._resized(asked, self.status)
        of_the_pod = {name: resized[name] for name in asked if name.startswith(("cpu", "memory", "hugepages-"))}
        return Counter({**(peak | running), **of_the_pod}) + Counter(self.spec.overhead)

    def _resized(self, asked: dict[str, int], held: _Held | None) -> Counter[str]:
        """Until a resize is done the larger amount counts, but never one that the node has refused."""
        given = Counter(held.resources.requests) | Counter(held.allocated_resources) if held else Counter[str]()
        return Counter({**asked, **given}) if self.status.refuses_resize() else Counter(asked) | given
