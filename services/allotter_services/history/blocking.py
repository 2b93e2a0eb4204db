"""Kafka's readers for code that is not asynchronous. Each runs an event loop of its own."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Run(Protocol):
    def __call__(self, work: Coroutine[Any, Any, T], /) -> T: ...


@contextmanager
def running() -> Iterator[Run]:
    """Runs each piece of work on one loop, so that a connection lasts from one to the next."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        yield runner.run


def run(work: Coroutine[Any, Any, T]) -> T:
    with running() as run:
        return run(work)


def each_of(batches: AsyncGenerator[Sequence[T]]) -> Generator[T]:
    async def next_batch() -> Sequence[T] | None:
        return await anext(batches, None)

    with running() as run:
        try:
            while (batch := run(next_batch())) is not None:
                yield from batch
        finally:
            run(batches.aclose())
