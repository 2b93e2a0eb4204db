"""Starts the processes that are measured, each on topics of its own."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

from allotter import kafka
from allotter.settings import Settings
from allotter_services.local.child import Child
from benchmarks.harness import bare_loop
from benchmarks.harness.link import Link
from benchmarks.run import Run
from tests.support.cli import ALLOTTER, environment, nowhere
from tests.support.pools import private_settings


@contextmanager
def own_settings(run: Run, redis: str | None = None) -> Iterator[Settings]:
    with private_settings(run.kafka, redis or nowhere().redis) as settings:
        yield settings


def allocator(run: Run) -> AbstractAsyncContextManager[Link]:
    """`allotter allocator` with its default settings, snapshots included."""
    return _serving(run, "allocator", [*ALLOTTER, "allocator"], "took over")


def projector(run: Run) -> AbstractAsyncContextManager[Link]:
    return _serving(run, "projector", [*ALLOTTER, "projector"], "built the view", run.redis)


def bare(run: Run) -> AbstractAsyncContextManager[Link]:
    return _serving(run, "the bare loop", [sys.executable, "-m", bare_loop.__name__], bare_loop.READY)


@asynccontextmanager
async def _serving(
    run: Run, name: str, command: list[str], ready: str, redis: str | None = None
) -> AsyncIterator[Link]:
    """A link to the process, once it has printed `ready`."""
    with own_settings(run, redis) as settings:
        await kafka.create_pool(settings)
        with Child(name, command, run.folder / f"{settings.pool}.log", environment(settings)) as child:
            await asyncio.to_thread(child.wait_until, lambda: ready in child.output())
            producer = kafka.new_producer(settings, transactional_id=f"{settings.topic_prefix}.preload")
            async with (
                kafka.started(producer, settings),
                kafka.open_reader(settings, settings.topics().decisions) as reader,
            ):
                yield Link(settings, child, producer, reader)
