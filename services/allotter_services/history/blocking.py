"""Kafka's readers for code that is not asynchronous. Each runs an event loop of its own."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine, Generator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    with _runner() as runner:
        return runner.run(work)


def each_of(batches: AsyncGenerator[Sequence[T]]) -> Generator[T]:
    async def next_batch() -> Sequence[T] | None:
        return await anext(batches, None)

    with _runner() as runner:
        try:
            while (batch := runner.run(next_batch())) is not None:
                yield from batch
        finally:
            runner.run(batches.aclose())


def _runner() -> asyncio.Runner:
    return asyncio.Runner(loop_factory=asyncio.new_event_loop)
