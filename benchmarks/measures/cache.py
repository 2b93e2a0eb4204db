"""Whether caches stay bounded while every request has a shape that was never seen before."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

from allotter.decisions import GRANTED
from allotter_services.codec.engine import warm_up
from benchmarks.harness.commands import eight_gpu_hosts, release, unique_request
from benchmarks.harness.core import Core
from benchmarks.report import Row
from benchmarks.run import Run, confirm

_STEP = 100


def measure(run: Run) -> Iterator[Row]:
    hosts, half = run.size(1200, quick=40), run.size(40_000, quick=200)
    # A fresh process, whose heap has no room left over from other measures.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        before, *after = process.submit(resident_sizes, hosts, 2 * half).result()
    early, late = ((max(after[: shapes // _STEP]) - before) / 2**20 for shapes in (half, 2 * half))
    yield Row(
        f"Peak growth in memory over {2 * half:,} distinct shapes against {half:,} (2 if unbounded)",
        f"{late:.0f} MiB against {early:.0f} MiB", late / early, at_most=1.25,
    )  # fmt: skip


def resident_sizes(hosts: int, shapes: int) -> list[int]:
    """At the start and after each step. Nothing stays live and no command is remembered, so only caches can grow."""
    core, process = Core(*eight_gpu_hosts(hosts), remember_commands=False), psutil.Process()
    warm_up()
    sizes = [process.memory_info().rss]
    for start in range(0, shapes, _STEP):
        numbers = range(start, start + _STEP)
        cost = core.decide([*map(unique_request, numbers), *(release(f"task-{number}") for number in numbers)])
        confirm(cost.decided[GRANTED] == _STEP, "each request is granted")
        sizes.append(process.memory_info().rss)
    return sizes
