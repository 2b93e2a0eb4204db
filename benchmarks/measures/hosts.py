"""The cost of a decision on ten times the hosts, with both clusters near full."""

from collections.abc import Iterator

from benchmarks.harness.churn import Churn, confirm_mix
from benchmarks.harness.core import Core, Cost
from benchmarks.report import Row, against
from benchmarks.run import Run, say

_TURNS = 8


def measure(run: Run) -> Iterator[Row]:
    few = run.size(1200, quick=10)
    say(f"filling {10 * few:,} and {few:,} hosts")
    churns = [Churn(run.trace.with_hosts(hosts)) for hosts in (10 * few, few)]
    cores, costs = [Core(*churn.filling) for churn in churns], [Cost(), Cost()]
    # Long enough for the policy to review its weights twice.
    for _ in range(_TURNS):
        for at, (core, churn) in enumerate(zip(cores, churns, strict=True)):
            costs[at] += core.decide(churn.take(run.size(8192, quick=50)))
    for cost in costs:
        confirm_mix(cost.decided)
    large, small = (cost.each_decision for cost in costs)
    yield Row(f"A decision at {10 * few:,} hosts against {few:,}", against(large, small), large / small, at_most=3)
