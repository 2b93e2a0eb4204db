"""How long a pool goes unserved: takeover after `kill -9`, and restart after a short and a long history.

    python -m benchmarks.recovery [--waiting 50000] [--load 500000] [--short 500000] [--long 2500000]

Allocators run with their default settings, as separate processes. With `--short 0`, only takeovers are measured.
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil

from allotter import kafka
from allotter.envelope import decode_decision
from allotter.settings import Settings
from benchmarks.harness import commands as sample
from benchmarks.harness.contention import contended_pool
from benchmarks.harness.processes import memory_of
from benchmarks.run import confirm
from tests.allocator.driving import Allocator, Pool, command, host, release, request
from tests.support.pools import private_settings, run_apart
from tests.support.servers import shared_kafka

HOSTS = 1200
LIVE_ALLOCATIONS = 10_000
_PATIENCE = 1800
_SETTLING_SECONDS = 2  # for the standby to read what the owner has just decided


@dataclass(frozen=True)
class Restart:
    """From starting the process to its first decision, and its resident memory then."""

    commands: int
    seconds: float
    memory_mib: float


def churn() -> Iterator[bytes]:
    """Once the cluster has filled, each request follows a release, so the live state keeps its size."""
    yield from (host(f"n{number}", cpu=64, memory="256Gi", gpu=8) for number in range(HOSTS))
    for number in itertools.count():
        if number >= LIVE_ALLOCATIONS:
            yield release(f"job-{number - LIVE_ALLOCATIONS}")
        yield request(f"job-{number}", resources={"cpu": 4, "memory": "16Gi", "gpu": 0.5})


def measure_takeover(settings: Settings, folder: Path, hosts: int, waiting: int, rounds: int = 3) -> list[float]:
    """Seconds from killing the owner of a full pool until a standby has decided a release sent just afterwards."""
    pool, seconds = Pool(settings).create(), []
    with ExitStack() as stack:
        owner, standby = (stack.enter_context(_allocator(settings, folder)) for _ in range(2))
        _decide(pool, map(sample.record_value, contended_pool(hosts, waiting), itertools.count()))
        owner.wait_until(lambda: owner.metric("allotter_waiting_requests", pool=pool.name) == waiting)
        confirm(owner.has_role("owner", pool.name), "the first allocator owns the pool")
        for number in range(rounds):
            standby.wait_ready()
            time.sleep(_SETTLING_SECONDS)
            seconds.append(run_apart(_time_takeover(pool, owner, release(f"work-{number}-0-0"))))
            owner, standby = standby, owner
            standby.start()
    return seconds


def count_false_takeovers(settings: Settings, folder: Path, commands: int) -> int:
    """How often a live owner was replaced, while it decided this many commands at full speed beside a standby."""
    pool = Pool(settings).create()
    with _allocator(settings, folder) as owner, _allocator(settings, folder) as standby:
        _decide(pool, itertools.islice(churn(), commands))
        return _removals(owner, standby)


def _removals(*allocators: Allocator) -> int:
    return sum(len(allocator.logged("removed a silent allocator")) for allocator in allocators)


async def _time_takeover(pool: Pool, owner: Allocator, value: bytes) -> float:
    settings = pool.settings
    async with (
        asyncio.timeout(_PATIENCE),
        kafka.started(kafka.new_producer(settings), settings) as producer,
        kafka.open_reader(settings, pool.topics.decisions) as reader,
    ):
        reader.seek(await reader.end())
        began = time.monotonic()
        owner.process.kill()
        sent = await producer.send_and_wait(pool.topics.commands, value)
        await _read_until(reader, sent.offset)
        return time.monotonic() - began


def measure_restarts(
    settings: Settings, folder: Path, sizes: Iterable[int] = (500_000, 2_500_000), rounds: int = 3
) -> list[Restart]:
    """One pool grows to each size in turn. The allocator leaves its group first, so no session's end is counted."""
    pool, commands, sent, restarts = Pool(settings).create(), churn(), 0, []
    with _allocator(settings, folder) as allocator:
        for size in sizes:
            _decide(pool, itertools.islice(commands, size - sent))
            sent = size
            seconds, memory = zip(*(_restart(allocator, pool) for _ in range(rounds)), strict=True)
            restarts.append(Restart(size, statistics.median(seconds), statistics.median(memory) / 2**20))
    return restarts


def _restart(allocator: Allocator, pool: Pool) -> tuple[float, int]:
    allocator.stop()
    began = time.monotonic()
    allocator.start()
    _decide(pool, [command("clock.tick")])
    return time.monotonic() - began, memory_of(psutil.Process(allocator.pid))


def _allocator(settings: Settings, folder: Path) -> Allocator:
    return Allocator(settings, folder, session=None)


def _decide(pool: Pool, commands: Iterable[bytes]) -> None:
    """Send these, and wait for the last one's decisions."""
    commands, last = iter(commands), -1
    while some := list(itertools.islice(commands, 50_000)):
        last = pool.send(*some)[-1]
    run_apart(_await_decision(pool, last))


async def _await_decision(pool: Pool, offset: int) -> None:
    async with asyncio.timeout(_PATIENCE), kafka.open_reader(pool.settings, pool.topics.decisions) as reader:
        decision = await kafka.last_decision(reader)
        if not decision or int(decision["causeoffset"]) < offset:
            await _read_until(reader, offset)


async def _read_until(reader: kafka.TopicReader, offset: int) -> None:
    while not (records := await reader.poll()) or int(decode_decision(records[-1].value)["causeoffset"]) < offset:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--waiting", type=int, default=50_000, help="requests that wait during the takeovers")
    parser.add_argument("--load", type=int, default=500_000, help="commands at full speed beside a standby")
    parser.add_argument("--short", type=int, default=500_000, help="commands before the first restarts")
    parser.add_argument("--long", type=int, default=2_500_000, help="commands before the second")
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, shared_kafka(Path(name)) as address:
        with private_settings(address, Settings().redis) as settings:
            takeovers = measure_takeover(settings, Path(name), HOSTS, sizes.waiting)
        print(f"Takeover after kill -9: {', '.join(f'{seconds:.1f} s' for seconds in takeovers)}")
        with private_settings(address, Settings().redis) as settings:
            print(f"False takeovers under load: {count_false_takeovers(settings, Path(name), sizes.load)}")
        if not sizes.short:
            return
        with private_settings(address, Settings().redis) as settings:
            short, long = measure_restarts(settings, Path(name), (sizes.short, sizes.long))
    for restart in (short, long):
        print(f"Restart after {restart.commands:,} commands: {restart.seconds:.1f} s, {restart.memory_mib:.0f} MiB")
    time_ratio, memory_ratio = long.seconds / short.seconds, long.memory_mib / short.memory_mib
    print(f"Long against short: {time_ratio:.2f} in time, {memory_ratio:.2f} in memory")


if __name__ == "__main__":
    main()
