"""Takeover after `kill -9`, and a restart after a long history against a short one."""

from collections.abc import Iterator
from statistics import median

from benchmarks.harness.services import own_settings
from benchmarks.recovery import HOSTS, count_false_takeovers, measure_restarts, measure_takeover
from benchmarks.report import Row, against
from benchmarks.run import Run


def measure(run: Run) -> Iterator[Row]:
    rounds, sizes = run.size((3, (500_000, 2_500_000)), quick=(1, (2000, 4000)))
    hosts, waiting = run.size((HOSTS, 50_000), quick=(20, 300))
    with own_settings(run) as settings:
        takeovers = measure_takeover(settings, run.folder, hosts, waiting, rounds)
    figures = ", ".join(f"{seconds:.1f} s" for seconds in takeovers)
    yield Row(f"Takeover after `kill -9`, with {waiting:,} waiting", figures, median(takeovers), "s", at_most=3)
    with own_settings(run) as settings:
        mistakes = count_false_takeovers(settings, run.folder, sizes[0])
    yield Row("False takeovers at full speed", f"{mistakes} in {sizes[0]:,} commands", mistakes, at_most=0)
    with own_settings(run) as settings:
        short, long = measure_restarts(settings, run.folder, sizes, rounds)
    history = f"after {long.commands:,} commands against {short.commands:,}"
    yield Row(f"Restart time {history}", against(long.seconds, short.seconds), long.seconds / short.seconds, at_most=2)
    figures = f"{long.memory_mib:.0f} MiB against {short.memory_mib:.0f} MiB"
    yield Row(f"Restart memory {history}", figures, long.memory_mib / short.memory_mib, at_most=2)
