"""The memory of `allotter allocator` with 100,000 hosts of 8 GPUs and 1,000,000 live allocations."""

import asyncio
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

from allotter.decisions import GRANTED, INVENTORY_UPDATED
from benchmarks.harness import services
from benchmarks.harness.commands import Command, eight_gpu_hosts, request
from benchmarks.harness.link import Link, count_types
from benchmarks.harness.processes import memory_of
from benchmarks.harness.traces import gpus_of
from benchmarks.report import Row
from benchmarks.run import Run, confirm, say

_TASKS_PER_HOST = 10
_STEPS = 10
_SAMPLE_SECONDS = 0.5


@dataclass
class Peaks:
    """In GiB. A snapshot is written by a forked child, which adds the pages that it no longer shares."""

    alone: float = 0
    with_child: float = 0

    async def follow(self, process: psutil.Process) -> None:
        while True:
            await asyncio.to_thread(self.sample, process)
            await asyncio.sleep(_SAMPLE_SECONDS)

    def sample(self, process: psutil.Process) -> None:
        resident = memory_of(process) / 2**30
        self.alone = max(self.alone, resident)
        with suppress(psutil.NoSuchProcess):
            unshared = sum(it.memory_full_info().uss for pool in process.children() for it in pool.children()) / 2**30
            self.with_child = max(self.with_child, resident + unshared)


def measure(run: Run) -> Iterator[Row]:
    hosts = run.size(100_000, quick=100)
    peaks = run.on_servers(_fill(run, hosts))
    name = f"Allocator memory at {hosts:,} hosts of 8 GPUs and {hosts * _TASKS_PER_HOST:,} live allocations"
    figures = f"peak resident; {peaks.with_child:.2f} GiB with the child that writes a snapshot"
    yield Row(name, figures, peaks.alone, "GiB", at_most=3)


async def _fill(run: Run, hosts: int) -> Peaks:
    # Ten to a host fit only without the tasks of several GPUs.
    tasks, chance = [task for task in run.trace.tasks if gpus_of(task) <= 1], random.Random(0)
    peaks, step = Peaks(), hosts * _TASKS_PER_HOST // _STEPS
    async with services.allocator(run) as allocator:
        process = psutil.Process(allocator.child.pid)
        following = asyncio.create_task(peaks.follow(process))
        await _decide(allocator, eight_gpu_hosts(hosts), INVENTORY_UPDATED)
        for start in range(0, _STEPS * step, step):
            requests = [request(f"task-{number}", chance.choice(tasks)) for number in range(start, start + step)]
            rate = await _decide(allocator, requests, GRANTED)
            say(f"{start + step:,} allocations: {peaks.alone:.2f} GiB, {rate:,.0f} grants/s")
        await allocator.rest()
        following.cancel()
        peaks.sample(process)
    return peaks


async def _decide(allocator: Link, commands: list[Command], outcome: str) -> float:
    drained = await allocator.drain(commands)
    decided = count_types(drained.decisions)
    confirm(decided == {outcome: len(commands)}, f"each command gets {outcome}: {dict(decided)}")
    return drained.rate
