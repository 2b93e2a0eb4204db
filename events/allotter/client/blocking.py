"""The client for code without asyncio."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any, Self, TypeVar

from allotter.client.asynchronous import DEFAULT_TIMEOUT, Client
from allotter.client.exchange import OnQueued
from allotter.client.grants import Grant, Lease
from allotter.client.leases import leased
from allotter.client.outgoing import DEFAULT_SOURCE, Sendable
from allotter.commands import Request
from allotter.decisions import Decision
from allotter.errors import AllotterError
from allotter.settings import Settings

T = TypeVar("T")


class BlockingClient:
    """The calls of `Client`, run on a thread of its own, which renews leases while the caller works. Thread-safe."""

    def __init__(
        self, settings: Settings | None = None, *, pool: str | None = None, source: str = DEFAULT_SOURCE
    ) -> None:
        self._client = Client(settings, pool=pool, source=source)
        self._calls: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="allotter-client", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._loop.is_closed():
            return
        try:
            asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def publish(self, commands: Iterable[Sendable]) -> list[int]:
        """See `Client.publish`."""
        listed = list(commands)  # a slow generator must not hold up the thread that renews leases
        return self._run(lambda: self._client.publish(listed))

    def submit(
        self,
        command: Sendable,
        *,
        id: str | None = None,
        source: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> Decision:
        """See `Client.submit`."""
        return self._run(lambda: self._client.submit(command, id=id, source=source, timeout=timeout))

    def request(
        self,
        request: Request,
        *,
        id: str | None = None,
        source: str | None = None,
        timeout: float | None = None,
        on_queued: OnQueued | None = None,
    ) -> Grant:
        """See `Client.request`."""
        return self._run(
            lambda: self._client.request(request, id=id, source=source, timeout=timeout, on_queued=on_queued)
        )

    @contextmanager
    def lease(
        self, request: Request, *, timeout: float | None = None, on_queued: OnQueued | None = None
    ) -> Iterator[Lease[threading.Event]]:
        """See `Client.lease`. Ctrl-C withdraws the request."""
        holding = leased(self._client._exchange, request, self._client._source, timeout, on_queued, threading.Event)
        stack = AsyncExitStack()
        try:
            yield self._run(lambda: stack.enter_async_context(holding))
        except BaseException as error:
            raised = (type(error), error, error.__traceback__)
            self._run(lambda: stack.__aexit__(*raised))
            raise
        self._run(stack.aclose)

    def follow(self, start: int = 1, *, group: str | None = None) -> Generator[Decision]:
        """See `Client.follow`."""
        follower = self._client.follow(start, group=group)
        try:
            while True:
                yield self._run(follower.__anext__)
        finally:
            # After Ctrl-C it is still running, and ends as its call is cancelled.
            if not self._loop.is_closed() and not getattr(follower, "ag_running", False):
                self._run(follower.aclose)

    def position(self) -> int:
        """See `Client.position`."""
        return self._run(self._client.position)

    def _run(self, call: Callable[[], Awaitable[T]]) -> T:
        async def tracked() -> T:
            task = asyncio.ensure_future(call())
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)
            return await task

        if self._loop.is_closed():
            raise AllotterError("the client was closed")
        outcome = asyncio.run_coroutine_threadsafe(tracked(), self._loop)
        try:
            return outcome.result()
        finally:
            outcome.cancel()

    async def _finish(self) -> None:
        """A call that Ctrl-C cancelled may still be withdrawing its request."""
        for task in self._calls:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._client.close()
