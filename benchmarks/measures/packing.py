"""The share of GPUs allocated in the packing experiment of Weng et al., against their published figures.

"Beware of Fragmentation: Scheduling GPU-Sharing Workloads with Fragmentation Gradient Descent", USENIX ATC 2023.
Tasks that ask for 130% of the cluster's GPUs arrive in random order; none waits and none ends.
"""

import random
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from statistics import mean

from allotter.decisions import DENIED, GRANTED
from allotter.errors import AllotterError
from allotter_services.core.state.audit import audit
from benchmarks.harness.chart import dot_chart
from benchmarks.harness.commands import Command, configure, request
from benchmarks.harness.core import Core
from benchmarks.harness.traces import WHERE_TO_FETCH, Trace, gpus_of, openb_trace
from benchmarks.report import Row
from benchmarks.run import Run, confirm, say

# The means of the authors' results. FGD is told each workload's distribution in advance.
FGD = {"default": 95.39, "cpu250": 93.41, "gpuspec33": 94.55, "gpushare100": 86.90, "multigpu50": 97.18}
BEST_FIT = {"default": 93.08, "cpu250": 91.45, "gpuspec33": 93.09, "gpushare100": 85.01, "multigpu50": 95.74}

_DEMAND = 1.3
_CHART = Path(__file__).parents[2] / "docs/images/packing.svg"


def measure(run: Run) -> Iterator[Row]:
    ours, theirs = _mean_score(run, "default", "best-fit"), BEST_FIT["default"]
    yield Row(
        "Packing: best-fit against the published best-fit, as a check of the harness",
        f"{ours:.2f}% against {theirs:.2f}%", ours - theirs, "points", at_least=-0.5, at_most=0.5,
    )  # fmt: skip
    scores = {}
    for workload, theirs in FGD.items():
        scores[workload] = ours = _mean_score(run, workload, "least-stranded")
        figures = f"{ours:.2f}% against {theirs:.2f}%"
        yield Row(f"Packing: least-stranded against FGD, {workload}", figures, ours - theirs, "points", at_least=0)
    ours, theirs = mean(scores.values()), mean(FGD.values())
    figures = f"{ours:.2f}% against {theirs:.2f}%"
    yield Row("Packing: least-stranded against FGD, mean of the five", figures, ours - theirs, "points", at_least=0.4)
    if not run.quick:
        _CHART.write_text(chart(scores))
        say(f"wrote {_CHART}")


def chart(scores: dict[str, float]) -> str:
    return dot_chart(
        "GPU capacity allocated, % (mean of 10 seeds)",
        {"best-fit (published)": BEST_FIT, "FGD (published)": FGD, "allotter, least-stranded": scores},
        "Alibaba's openb trace. Published figures: Weng et al., USENIX ATC 2023.",
    )


def arrivals(trace: Trace, seed: int) -> Iterator[Command]:
    """The tasks, shuffled, and cut short or followed by random copies to reach the demand."""
    chance, left = random.Random(seed), _DEMAND * trace.gpus
    copies = (chance.choice(trace.tasks) for _ in count())
    for number, task in enumerate(chain(chance.sample(trace.tasks, len(trace.tasks)), copies)):
        left -= gpus_of(task)
        if left < 0:
            return
        yield request(f"task-{number}", task | {"wait": False})


def _mean_score(run: Run, workload: str, policy: str) -> float:
    if not run.openb:
        raise AllotterError(f"it needs the openb trace: {WHERE_TO_FETCH}")
    trace = openb_trace(run.openb, workload)
    trace = run.size(trace, quick=trace.thinned())
    scores = [_score(trace, policy, seed) for seed in range(run.size(10, quick=1))]
    say(f"{workload}, {policy}: {' '.join(f'{score:.2f}' for score in scores)}")
    return mean(scores)


def _score(trace: Trace, policy: str, seed: int) -> float:
    core = Core(configure(policy={"placement": policy}), *trace.inventory())
    cost = core.decide(arrivals(trace, seed))
    confirm(cost.decided[GRANTED] + cost.decided[DENIED] == cost.commands, "each task is granted or denied")
    confirm(not audit(core.ledger), "the ledger passes its audit")
    return core.gpus_allocated()
