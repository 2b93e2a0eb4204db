"""The client for asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Self

from allotter.client.exchange import Exchange, OnQueued
from allotter.client.followers import Followers
from allotter.client.grants import Grant, Lease
from allotter.client.leases import leased
from allotter.client.outgoing import DEFAULT_SOURCE, Sendable, prepare
from allotter.commands import Request
from allotter.decisions import Decision
from allotter.envelope import STRUCTURED_HEADERS
from allotter.settings import Settings

DEFAULT_TIMEOUT = 30.0


class Client:
    """Sends commands to one pool and reads its decisions. It connects on first use; its calls may run concurrently.

    Without `settings` it reads the `ALLOTTER_*` variables. `source` names the sender in its commands. If the settings
    have a `gateway` and a `token`, every call goes through the gateway, and the token names the sender.
    """

    def __init__(
        self, settings: Settings | None = None, *, pool: str | None = None, source: str = DEFAULT_SOURCE
    ) -> None:
        settings = settings or Settings()
        self._settings = settings.model_copy(update={"pool": settings.topics(pool).pool})
        self._source = source
        self._exchange = Exchange(self._settings)
        self._transport = self._exchange.transport
        self._followers = Followers()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._followers.aclose()
        await self._transport.close()

    async def publish(self, commands: Iterable[Sendable]) -> list[int]:
        """Send commands in order, and return when the log has them. Each offset is its decisions' `causeoffset`."""
        records = [(prepare(command, self._source).value, STRUCTURED_HEADERS) for command in commands]
        return await self._transport.publish(records)

    async def submit(
        self,
        command: Sendable,
        *,
        id: str | None = None,
        source: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> Decision:
        """Send a command and return its reply. Sent again with the same `id`, it gets the same reply and does nothing.

        Raises `Rejected`, `Denied` or `TimedOut`.
        """
        outgoing = prepare(command, source or self._source, id)
        async with aclosing(self._transport.ask(outgoing)) as answers:
            return await self._exchange.reply(answers, timeout)

    async def request(
        self,
        request: Request,
        *,
        id: str | None = None,
        source: str | None = None,
        timeout: float | None = None,
        on_queued: OnQueued | None = None,
    ) -> Grant:
        """Send a request and wait for its grant. Raises `Rejected`, `Denied`, `Withdrawn` or `TimedOut`.

        After a timeout the request still waits: call again with the same `id`, or release it.
        If it has to wait, `on_queued` is called with the reply that says why. What that raises ends the call.
        """
        outgoing = prepare(request, source or self._source, id)
        async with aclosing(self._transport.ask(outgoing)) as answers:
            return Grant(await self._exchange.grant(answers, timeout, on_queued))

    def lease(
        self, request: Request, *, timeout: float | None = None, on_queued: OnQueued | None = None
    ) -> AbstractAsyncContextManager[Lease[asyncio.Event]]:
        """Wait for the grant, keep it renewed through the block, and release it. It raises as `request` does.

        A timeout or a cancellation withdraws the request. One with no `lease` or `profile` gets a lease of 3 minutes.
        """
        return leased(self._exchange, request, self._source, timeout, on_queued, asyncio.Event)

    def follow(self, start: int = 1, *, group: str | None = None) -> AsyncGenerator[Decision]:
        """Every decision from the id `start` on, for ever.

        With a `group`, it resumes where that consumer group left off, if that is later, and one member reads at a time.
        """
        return self._followers.track(self._transport.follow(start, group))

    async def position(self) -> int:
        """The id of the pool's latest decision, or 0."""
        return await self._transport.position()
