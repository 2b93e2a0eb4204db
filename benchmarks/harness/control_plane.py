"""Stored pods, bound through a real API server and etcd by one scheduler or the other. No kubelet runs."""

import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
import psutil

from allotter.kafka import create_pool
from allotter_services.local.child import Child
from allotter_services.local.control_plane import ApiServer, program
from benchmarks.harness.commands import Data
from benchmarks.harness.services import own_settings
from benchmarks.harness.traces import Trace, gpus_of
from benchmarks.run import Run, confirm
from tests.support.cli import ALLOTTER, environment

_PODS = "/api/v1/namespaces/default/pods"
_LONGEST_SECONDS = 1200


class _Metadata(msgspec.Struct, rename="camel"):
    name: str
    resource_version: str


class _Spec(msgspec.Struct, rename="camel"):
    node_name: str = ""


class _Status(msgspec.Struct):
    conditions: list[msgspec.Raw] = []


class _Pod(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec
    status: _Status


class _Event(msgspec.Struct):
    object: _Pod


@dataclass(frozen=True)
class Outcome:
    """Times are from the start of the scheduler's process."""

    nodes: dict[str, str]  # by pod
    first_binding: float
    last_binding: float
    processor_seconds: float  # of that process alone


def amounts_of(data: Data) -> dict[str, int]:
    """Millicores, MiB and whole GPUs, since a device plugin offers no shares."""
    cpu, memory = (data["resources"].get(name, 0) for name in ("cpu", "memory"))
    return {"cpu": round(1000 * cpu), "memory": round(memory), "gpu": math.ceil(gpus_of(data))}


def pod_name(at: int) -> str:
    return f"task-{at:06}"


def store(server: ApiServer, trace: Trace, scheduler: str) -> None:
    def create(path: str, objects: Iterable[Data]) -> None:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda item: server.call("POST", path, item), objects))

    create("/api/v1/nodes", map(_node, trace.hosts))
    create(_PODS, (_pod(pod_name(at), task, scheduler) for at, task in enumerate(trace.tasks)))


def schedule(server: ApiServer, scheduler: Child, pods: int) -> Outcome:
    """Starts the scheduler, and watches until each pod is bound or says that it cannot be."""
    version = server.call("GET", f"{_PODS}?limit=1")["metadata"]["resourceVersion"]
    nodes, answered, times, began = {}, set(), [], time.monotonic()
    with scheduler:
        for pod in _changes(server, version, scheduler):
            if pod.spec.node_name and pod.metadata.name not in nodes:
                nodes[pod.metadata.name] = pod.spec.node_name
                times.append(time.monotonic() - began)
            answered |= {pod.metadata.name} if pod.status.conditions else set()
            if len(answered) == pods:
                break
        confirm(len(answered) == pods and nodes, f"every pod is answered, and not just {len(answered)}")
        processor_seconds = sum(psutil.Process(scheduler.pid).cpu_times()[:2])
        time.sleep(3)  # a pod that was told to wait may be bound after all
        listed = server.call("GET", _PODS)["items"]
        confirm(sum("nodeName" in it["spec"] for it in listed) == len(nodes), "no pod is bound after the last answer")
    return Outcome(nodes, times[0], times[-1], processor_seconds)


def _changes(server: ApiServer, version: str, scheduler: Child) -> Iterator[_Pod]:
    """The server ends a watch that falls behind, so it goes on from the last version."""
    deadline = time.monotonic() + _LONGEST_SECONDS
    while time.monotonic() < deadline:
        confirm(scheduler.running, f"{scheduler.name} runs; it last said: {scheduler.output()[-500:]}")
        query = {"watch": "true", "resourceVersion": version, "timeoutSeconds": 20}
        with server.http.stream("GET", _PODS, params=query) as events:
            for line in events.iter_lines():
                pod = msgspec.json.decode(line, type=_Event).object
                version = pod.metadata.resource_version
                yield pod


@contextmanager
def kube_scheduler(run: Run, server: ApiServer) -> Iterator[Child]:
    """With its defaults, but for its client's rate limit."""
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(server.write_kubeconfig()), "qps": 10_000, "burst": 10_000},
        "leaderElection": {"leaderElect": False},
    }
    (path := server.folder / "scheduler.json").write_bytes(msgspec.json.encode(configuration))
    command = [program("kube-scheduler"), f"--config={path}", "--secure-port=0"]
    yield Child("kube-scheduler", command, run.folder / "kube-scheduler.log")


@contextmanager
def allotter(run: Run, server: ApiServer) -> Iterator[Child]:
    """With its defaults, on an empty pool whose allocator and projector are already up."""
    with own_settings(run, run.redis) as settings:
        run.on_servers(create_pool(settings))

        def service(name: str, *arguments: str) -> Child:
            return Child(name, [*ALLOTTER, name, *arguments], run.folder / f"{name}.log", environment(settings))

        with service("allocator") as allocator, service("projector") as projector:
            allocator.wait_until(lambda: "took over" in allocator.output())
            projector.wait_until(lambda: "built the view" in projector.output())
            yield service("kubernetes", f"--kubeconfig={server.write_kubeconfig()}")


def _node(host: Data) -> Data:
    capacity = _quantities(host) | {"pods": "110"}
    status = {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": host["name"], "labels": host.get("labels")}, "status": status}


def _pod(name: str, task: Data, scheduler: str) -> Data:
    container = {"name": "task", "image": "example", "resources": {"limits": _quantities(task)}}
    return {"metadata": {"name": name}, "spec": {"schedulerName": scheduler, "containers": [container]}}


def _quantities(data: Data) -> dict[str, str]:
    amounts = amounts_of(data)
    return {"cpu": f"{amounts['cpu']}m", "memory": f"{amounts['memory']}Mi", "nvidia.com/gpu": str(amounts["gpu"])}
