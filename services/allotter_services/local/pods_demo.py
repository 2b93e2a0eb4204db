"""A few nodes and pods in a real API server, for `allotter demo --kubernetes`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from allotter_services.local.child import Child
from allotter_services.local.control_plane import ApiServer, Json, control_plane
from allotter_services.local.stack import Stack

_PATH = "/api/v1/namespaces/default/pods"

_GPU = "nvidia.com/gpu"
_NODES = {"cpu-1": (16, 0, None), "a100-1": (96, 8, "A100"), "a100-2": (96, 8, "A100"), "t4-1": (32, 2, "T4")}
_GANG = {"labels": {"allotter/gang": "train"}, "annotations": {"allotter/gang-size": "3"}}
# Each has its cores, its GPUs, the model that it needs, and more metadata. The last has to wait.
_PODS: dict[str, tuple[int, int, str | None, Json]] = {
    "train-launcher": (2, 0, None, _GANG),
    "train-worker-0": (64, 8, "A100", _GANG),
    "train-worker-1": (64, 8, "A100", _GANG),
    "serve-0": (4, 1, "T4", {}),
    "serve-1": (4, 1, "T4", {}),
    "notebook": (4, 1, None, {}),
}


@contextmanager
def scheduled_cluster(stack: Stack, folder: Path) -> Iterator[tuple[ApiServer, Child]]:
    """An API server, and the scheduler that joins it to the stack's pool."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ALLOTTER_")}
    for name in ("kafka", "redis", "pool", "topic_prefix"):
        environment[f"ALLOTTER_{name.upper()}"] = getattr(stack.settings, name)
    with control_plane(folder) as server:
        command = [sys.executable, "-P", "-m", "allotter_services", "kubernetes"]
        command += ["--kubeconfig", str(server.write_kubeconfig())]
        with Child("kubernetes", command, stack.folder.path / "kubernetes.log", environment) as scheduler:
            yield server, scheduler


def run_sample(server: ApiServer, scheduler: Child) -> Iterator[tuple[str, str]]:
    """Makes the nodes and then each pod in turn, and gives each pod's name with where it went or why it waits."""
    stored = {it["metadata"]["name"] for path in ("/api/v1/nodes", _PATH) for it in server.call("GET", path)["items"]}
    for name in _NODES.keys() - stored:
        server.call("POST", "/api/v1/nodes", _node(name, *_NODES[name]))
    gang = [name for name, (*_, metadata) in _PODS.items() if metadata]
    for names in (gang, *([name] for name in _PODS if name not in gang)):
        for name in set(names) - stored:
            server.call("POST", _PATH, _pod(name, *_PODS[name]))
        for name in names:
            yield name, _outcome(server, scheduler, name)


def _node(name: str, cores: int, gpus: int, model: str | None) -> Json:
    labels = {"kubernetes.io/hostname": name} | ({"model": model} if model else {})
    capacity = {"cpu": str(cores), "memory": f"{4 * cores}Gi", "pods": "110", _GPU: str(gpus)}
    return {"metadata": {"name": name, "labels": labels}, "status": {"capacity": capacity}}


def _pod(name: str, cores: int, gpus: int, model: str | None, metadata: Json) -> Json:
    container = {"name": "main", "image": "example", "resources": {"limits": {"cpu": str(cores), _GPU: str(gpus)}}}
    spec = {"schedulerName": "allotter", "containers": [container], "nodeSelector": {"model": model} if model else {}}
    return {"metadata": {"name": name, **metadata}, "spec": spec}


def _outcome(server: ApiServer, scheduler: Child, name: str) -> str:
    def read() -> str:
        pod = server.call("GET", f"{_PATH}/{name}")
        if "nodeName" in pod["spec"]:
            return f"is bound to {pod['spec']['nodeName']}"
        messages = (it.get("message", "") for it in pod["status"].get("conditions", ()))
        return next((f"waits: {it}" for it in messages if it.startswith("no_capacity")), "")

    scheduler.wait_until(lambda: bool(read()))
    return read()
