"""Commands a second through Kafka, durable commits included, against the bare transport loop."""

from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import cache
from statistics import median

from benchmarks.harness import services
from benchmarks.harness.churn import DEFAULT_POLICY, Churn, confirm_mix
from benchmarks.harness.link import Link, count_types
from benchmarks.report import Row
from benchmarks.run import Run, say

_BARE = "bare loop"
_TARGETS = {DEFAULT_POLICY: 0.35, "best-fit": 0.2}


def measure(run: Run) -> Iterator[Row]:
    rates = median_rates(run)
    for policy, target in _TARGETS.items():
        figures = f"{rates[policy]:,.0f} against {rates[_BARE]:,.0f} commands/s"
        yield Row(f"End to end against the bare loop, {policy}", figures, rates[policy] / rates[_BARE], at_least=target)


@cache
def median_rates(run: Run) -> dict[str, float]:
    """Commands a second, for the bare loop and for each policy."""
    rounds = run.on_servers(_take_turns(run))
    return {name: median(rates[name] for rates in rounds) for name in rounds[0]}


async def _warm_broker(run: Run, bare: Link) -> None:
    """The bare loop gets faster for as long as the JVM is still compiling."""
    say("warming the broker")
    commands = Churn(run.trace).take(run.size(100_000, quick=1000))
    for _ in range(run.size(10, quick=1)):
        await bare.drain(commands)


async def _take_turns(run: Run) -> list[dict[str, float]]:
    rounds, size = [], run.size(60_000, quick=1000)
    async with AsyncExitStack() as stack:
        bare = await stack.enter_async_context(services.bare(run))
        allocators = {policy: await stack.enter_async_context(services.allocator(run)) for policy in _TARGETS}
        churns = {policy: Churn(run.trace, policy) for policy in _TARGETS}
        for policy, allocator in allocators.items():
            await allocator.drain(churns[policy].filling)
        await _warm_broker(run, bare)
        for _ in range(run.size(5, quick=1)):
            rates = {}
            for policy, allocator in allocators.items():
                drained = await allocator.drain(commands := churns[policy].take(size))
                confirm_mix(count_types(drained.decisions))
                rates[policy] = drained.rate
                await allocator.rest()
            rates[_BARE] = (await bare.drain(3 * commands)).rate  # more, or it would be over too soon to time well
            say(", ".join(f"{name} {rate:,.0f}/s" for name, rate in rates.items()))
            rounds.append(rates)
    return rounds
