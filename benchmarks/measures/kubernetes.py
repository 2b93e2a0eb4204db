"""`allotter kubernetes` beside kube-scheduler: bindings a second and GPUs allocated, for the same nodes and pods.

Each gets a fresh API server and etcd that hold all the nodes and pods, and is timed from the start of its process to
its last binding. Neither limits the rate of its calls. GPU shares are rounded up, no pod leaves, and no kubelet runs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from allotter_services.local.control_plane import control_plane
from benchmarks.harness import control_plane as harness
from benchmarks.harness.control_plane import Outcome, amounts_of, pod_name
from benchmarks.harness.traces import Trace
from benchmarks.report import Row
from benchmarks.run import Run, confirm, say

_SCHEDULERS = {"allotter": harness.allotter, "default-scheduler": harness.kube_scheduler}


def measure(run: Run) -> Iterator[Row]:
    trace = replace(run.trace, tasks=run.trace.tasks[: run.size(len(run.trace.tasks), quick=400)])
    rates, gpus = [], []
    for name, prepared in _SCHEDULERS.items():
        with control_plane(run.folder / name) as server:
            say(f"storing {len(trace.hosts):,} nodes and {len(trace.tasks):,} pods for {name}")
            harness.store(server, trace, name)
            with prepared(run, server) as scheduler:
                outcome = harness.schedule(server, scheduler, len(trace.tasks))
            version = "{major}.{minor}".format(**server.call("GET", "/version"))
        say(f"{len(outcome.nodes):,} bound, from {outcome.first_binding:.1f} s to {outcome.last_binding:.1f} s")
        say(f"its own process took {outcome.processor_seconds:.1f} s of processor time")
        rates.append(len(outcome.nodes) / outcome.last_binding)
        gpus.append(_gpus_allocated(trace, outcome))
    against = f"against kube-scheduler {version}"
    yield Row(
        f"Pods bound, {against}", "{:,.0f} against {:,.0f} a second".format(*rates), rates[0] / rates[1], at_least=1
    )
    figures = f"{gpus[0]:,} against {gpus[1]:,}, of {trace.gpus:,}"
    yield Row(f"GPUs allocated, {against}", figures, gpus[0] / gpus[1], at_least=1)


def _gpus_allocated(trace: Trace, outcome: Outcome) -> int:
    used: dict[str, Counter[str]] = defaultdict(Counter)
    for at, task in enumerate(trace.tasks):
        if node := outcome.nodes.get(pod_name(at)):
            used[node].update(amounts_of(task))
    confirm(all(used[host["name"]] <= Counter(amounts_of(host)) for host in trace.hosts), "no node is overcommitted")
    return sum(amounts["gpu"] for amounts in used.values())
