"""Decisions a second of the core alone, on the mix of requests and releases near full."""

from collections.abc import Iterator

from allotter.decisions import QUEUED
from benchmarks.harness.churn import DEFAULT_POLICY, NEAR_FULL, Churn, confirm_mix
from benchmarks.harness.commands import is_request
from benchmarks.harness.core import Core
from benchmarks.report import Row
from benchmarks.run import Run


def measure(run: Run) -> Iterator[Row]:
    for policy, load in ((DEFAULT_POLICY, NEAR_FULL), ("best-fit", NEAR_FULL), (DEFAULT_POLICY, 1)):
        churn = Churn(run.trace, policy, load)
        core = Core(*churn.filling)
        mix = churn.take(run.size(60_000, quick=400))
        cost = core.decide(mix)
        confirm_mix(cost.decided)
        figures = (
            f"{1 / cost.each_command:,.0f} commands/s; {core.gpus_allocated():.1f}% of GPUs allocated, "
            f"and {cost.decided[QUEUED] / sum(map(is_request, mix)):.0%} of requests wait"
        )
        name = f"The core alone, {policy}, with {load:.0%} of GPUs asked for"
        yield Row(name, figures, 1 / cost.each_decision, "decisions/s")
