"""Where the processor time goes, from a command's bytes to its decisions' bytes.

Each stage is timed by the clock, since a Python profiler sees neither the compiled core nor the kernels.
"""

from collections import Counter
from collections.abc import Iterator
from time import perf_counter

from allotter.decisions import GRANTED, QUEUED, RELEASED
from allotter.envelope import encode, read_record
from benchmarks.harness.churn import Churn, confirm_mix
from benchmarks.harness.commands import record_value
from benchmarks.harness.core import Core
from benchmarks.report import Row
from benchmarks.run import Run

# By the types of a command's first and last decisions.
_DECIDING = {
    (GRANTED, GRANTED): "a request that is granted",
    (QUEUED, QUEUED): "a request that waits",
    (RELEASED, RELEASED): "a release",
    (RELEASED, GRANTED): "a release that leads to grants",
}


def measure(run: Run) -> Iterator[Row]:
    churn = Churn(run.trace)
    core, kinds, seconds, times = Core(*churn.filling), Counter(), Counter(), Counter()
    mix = enumerate(churn.take(run.size(60_000, quick=400)), core.now + 1)
    for number, value in [(number, record_value(command, number)) for number, command in mix]:
        began = perf_counter()
        envelope = read_record(value, (), number, number)
        read = perf_counter()
        decisions = core.engine.decide(envelope)
        decided = perf_counter()
        for decision in decisions:
            encode(decision)
        written = perf_counter()
        deciding = _DECIDING[decisions[0]["type"], decisions[-1]["type"]]
        stages = {"reading JSON": read - began, deciding: decided - read, "writing JSON": written - decided}
        seconds.update(stages)
        times.update(stages.keys())
        kinds.update(decision["type"] for decision in decisions)
    confirm_mix(kinds)
    for stage, spent in seconds.most_common():
        figures = f"{spent / times[stage] * 1e6:.1f} µs, {times[stage]:,} times"
        yield Row(f"Share of the time: {stage}", figures, 100 * spent / seconds.total(), "%")
