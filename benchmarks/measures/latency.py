"""The p99 from publish to decision at 1,000 requests a second, against the bare loop's.

The mix's releases are sent too, so there are about 2,000 commands a second. A decision counts once a consumer has it.
"""

import asyncio
import gc
import time
from collections.abc import Iterator
from statistics import median, quantiles

from allotter import kafka
from benchmarks.harness import services
from benchmarks.harness.churn import Churn, confirm_mix
from benchmarks.harness.commands import Command, is_request
from benchmarks.harness.link import PATIENCE, Link, count_types, is_reply
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say

_REQUESTS_A_SECOND = 1000


def measure(run: Run) -> Iterator[Row]:
    real, bare = run.on_servers(_take_turns(run))
    for percentile, target in {50: None, 99: 2}.items():
        ours, theirs = (median(_percentile(each, percentile) for each in rounds) for rounds in (real, bare))
        name = f"p{percentile} from publish to decision at {_REQUESTS_A_SECOND:,} requests/s, against the bare loop"
        yield Row(name, against(ours, theirs), ours / theirs, at_most=target)


async def _take_turns(run: Run) -> tuple[list[list[float]], list[list[float]]]:
    """The delays of each round, for the allocator and for the bare loop."""
    churn, real, bare = Churn(run.trace), [], []
    async with services.allocator(run) as allocator, services.bare(run) as loop:
        await allocator.drain(churn.filling)
        for _ in range(1 + run.size(3, quick=1)):
            commands = churn.take(run.size(20_000, quick=1000))
            delays, decisions = await _play(allocator, commands)
            confirm_mix(count_types(decisions))
            await allocator.rest()
            real.append(delays)
            bare.append((await _play(loop, commands))[0])
            say(f"p99 {against(_percentile(real[-1], 99), _percentile(bare[-1], 99))}")
    return real[1:], bare[1:]  # the first round warms the broker to small transactions


async def _play(link: Link, commands: list[Command]) -> tuple[list[float], list[bytes]]:
    """The delay of each request, and all the decisions. Replies come in the order of their commands."""
    gc.disable()  # a pause on this side would be counted as a delay
    try:
        async with asyncio.timeout(PATIENCE):
            sent, (answered, decisions) = await asyncio.gather(_publish(link, commands), _receive(link, len(commands)))
    finally:
        gc.enable()
    moments = zip(commands, sent, answered, strict=True)
    return [end - start for command, start, end in moments if is_request(command)], decisions


async def _publish(link: Link, commands: list[Command]) -> list[float]:
    topic, sent, values = link.settings.topics().commands, [], list(map(link.value_of, commands))
    async with kafka.started(kafka.new_producer(link.settings), link.settings) as producer:
        await producer.partitions_for(topic)
        due = time.perf_counter()
        for command, value in zip(commands, values, strict=True):
            due += is_request(command) / _REQUESTS_A_SECOND
            if (early := due - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            sent.append(time.perf_counter())
            await producer.send(topic, value, partition=0)
        await producer.flush()
    confirm(sent[-1] < due + 0.5, "the publisher keeps up its rate")
    return sent


async def _receive(link: Link, replies: int) -> tuple[list[float], list[bytes]]:
    answered, decisions = [], []
    with link.reading() as reader:
        while len(answered) < replies:
            values = [record.value for record in await reader.poll()]
            answered += [time.perf_counter()] * sum(map(is_reply, values))
            decisions += values
    return answered, decisions


def _percentile(delays: list[float], percentile: int) -> float:
    return quantiles(delays, n=100)[percentile - 1]
