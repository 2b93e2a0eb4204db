"""The end-to-end rate against a real kube-scheduler's, on the same hosts and tasks.

The scheduler binds stored pods through a real API server and etcd, with its client's rate limit lifted. It starts on
an empty cluster, sees no pod leave, and takes GPU shares rounded up. No kubelet runs.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator

from benchmarks.harness.churn import DEFAULT_POLICY, Churn
from benchmarks.harness.commands import Data, is_request
from benchmarks.harness.control_plane import Scheduler, control_plane
from benchmarks.harness.link import PATIENCE
from benchmarks.measures.end_to_end import median_rates
from benchmarks.report import Row
from benchmarks.run import Run, confirm, say

_SAMPLE_SECONDS = 0.25


def measure(run: Run) -> Iterator[Row]:
    tasks = [data for _, data in filter(is_request, Churn(run.trace).filling)][: run.size(5000, quick=200)]
    with control_plane(run.folder / "kubernetes") as plane:
        say(f"storing {len(run.trace.hosts):,} nodes and {len(tasks):,} pods")
        plane.create("nodes", map(_node, run.trace.hosts))
        plane.create("namespaces/default/pods", map(_pod, tasks))
        with Scheduler(plane) as scheduler:
            theirs, attempts = _follow(scheduler, len(tasks))
        version = plane.version()
    confirm(attempts["scheduled"] > 0.9 * len(tasks), f"the scheduler binds the pods: {dict(attempts)}")
    ours = median_rates(run)[DEFAULT_POLICY]
    figures = f"{ours:,.0f} commands/s against {theirs:,.0f} pods/s"
    yield Row(f"End to end against kube-scheduler {version}", figures, ours / theirs, at_least=120)


def _follow(scheduler: Scheduler, pods: int) -> tuple[float, Counter[str]]:
    """Attempts a second from the first that is seen, which leaves out start-up; and the attempts by result."""
    samples, deadline = [], time.monotonic() + PATIENCE
    while not samples or samples[-1][1] < pods:
        confirm(time.monotonic() < deadline, f"the scheduler tries every pod within {PATIENCE} s")
        time.sleep(_SAMPLE_SECONDS)
        if attempts := scheduler.attempts():
            samples.append((time.monotonic(), attempts.total()))
    confirm(len(samples) > 1, "the scheduler is seen at work")
    (began, first), (ended, last) = samples[0], samples[-1]
    return (last - first) / (ended - began), attempts


def _node(host: Data) -> Data:
    capacity = _quantities(host) | {"pods": "110"}
    status = {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": host["name"], "labels": host.get("labels")}, "status": status}


def _pod(task: Data) -> Data:
    container = {"name": "task", "image": "example", "resources": {"limits": _quantities(task)}}
    return {"metadata": {"name": task["name"]}, "spec": {"containers": [container]}}


def _quantities(data: Data) -> dict[str, str]:
    cpu, memory, gpu = (data["resources"].get(name, 0) for name in ("cpu", "memory", "gpu"))
    return {"cpu": str(cpu), "memory": f"{memory}Mi", "nvidia.com/gpu": str(math.ceil(gpu))}
