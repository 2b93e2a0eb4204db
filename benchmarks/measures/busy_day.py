"""A full pool with queues, priorities, gangs and preemption, through Kafka, against the plain mix."""

from collections.abc import Iterator

from allotter.decisions import REJECTED, REVOKING, ROOM_KEPT
from benchmarks.harness import day, services
from benchmarks.harness.churn import DEFAULT_POLICY
from benchmarks.harness.link import count_types
from benchmarks.measures.end_to_end import median_rates
from benchmarks.report import Row
from benchmarks.run import Run, confirm


def measure(run: Run) -> Iterator[Row]:
    plain, busy = median_rates(run)[DEFAULT_POLICY], run.on_servers(_rate(run))
    figures = f"{busy:,.0f} against {plain:,.0f} commands/s"
    yield Row("End to end, the cost of a command on a busy day against the mix", figures, plain / busy, at_most=6)


async def _rate(run: Run) -> float:
    """The broker stamps the time, so the day is appended at speed, with every span of time shortened to match."""
    hosts, speed = run.size((1000, 1000), quick=(200, 10_000))
    timed = day.commands(hosts, speed)
    filling = sum(at < day.FULL_AFTER / speed for at, _ in timed)
    async with services.allocator(run) as allocator:
        await allocator.drain(day.setup(hosts, speed))
        drained = await allocator.drain_timed(timed, untimed=filling)
    decided = count_types(drained.decisions)
    confirm(decided[REVOKING] and decided[ROOM_KEPT] and not decided[REJECTED], f"the pool is contended: {decided}")
    return drained.rate
