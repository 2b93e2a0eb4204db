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


Capacities = dict[str, Annotated[int, BeforeValidator(partial(_thousandths, round_up=False))]]
Requests = dict[str, Annotated[int, BeforeValidator(partial(_thousandths, round_up=True))]]


class _Object(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class _Metadata(_Object):
    name: str
    namespace: str = "default"
    labels: dict[str, str] = Field(default_factory=dict)


class _Taint(_Object):
    key: str
    effect: str


class _NodeSpec(_Object):
    unschedulable: bool = False
    taints: list[_Taint] = Field(default_factory=list)


class _Condition(_Object):
    type: str
    status: str


class _NodeStatus(_Object):
    capacity: Capacities = Field(default_factory=dict)
    allocatable: Capacities = Field(default_factory=dict)
    conditions: list[_Condition] = Field(default_factory=list)


class Node(_Object):
    metadata: _Metadata
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def takes_new_work(self) -> bool:
        ready = all(condition.status == "True" for condition in self.status.conditions if condition.type == "Ready")
        return ready and not self.spec.unschedulable


class _Requirements(_Object):
    requests: Requests = Field(default_factory=dict)
    limits: Requests = Field(default_factory=dict)


class _Container(_Object):
    resources: _Requirements = _Requirements()
    restart_policy: str = ""

    def requests(self) -> Counter[str]:
        return Counter({**self.resources.limits, **self.resources.requests})


class _PodSpec(_Object):
    node_name: str = ""
    priority: int = 0
    containers: list[_Container]
    init_containers: list[_Container] = Field(default_factory=list)
    resources: _Requirements = _Requirements()
    overhead: Requests = Field(default_factory=dict)
    resource_claims: list[object] = Field(default_factory=list)


class _PodStatus(_Object):
    phase: str = ""


class Pod(_Object):
    metadata: _Metadata
    spec: _PodSpec
    status: _PodStatus = _PodStatus()

    @property
    def name(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    def requests(self) -> Counter[str]:
        """As the scheduler counts: the most that the pod needs at once, and its overhead."""
        running: Counter[str] = Counter()
        peak: Counter[str] = Counter()
        for container in self.spec.init_containers:
            peak |= running + container.requests()
            if container.restart_policy == "Always":  # a sidecar, which keeps running
                running += container.requests()
        for container in self.spec.containers:
            running += container.requests()
        return Counter({**(peak | running), **self.spec.resources.requests}) + Counter(self.spec.overhead)
