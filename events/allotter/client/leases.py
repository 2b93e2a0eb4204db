"""A lease from start to end: asking for it, having it kept, and releasing it."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager

from allotter.client.clock import PoolClock
from allotter.client.exchange import Exchange, OnQueued
from allotter.client.grants import Event, Lease
from allotter.client.outgoing import prepare
from allotter.client.renewing import Renewer
from allotter.commands import Command, Request
from allotter.decisions import Decision
from allotter.errors import AllotterError

DEFAULT_LEASE = "3m"

log = logging.getLogger(__name__)


@asynccontextmanager
async def leased(
    exchange: Exchange,
    request: Request,
    source: str,
    timeout: float | None,
    on_queued: OnQueued | None,
    new_event: type[Event],
) -> AsyncIterator[Lease[Event]]:
    transport = exchange.transport
    source = transport.lease_source(source)
    if request.lease is None and request.profile is None:
        request = request.model_copy(update={"lease": DEFAULT_LEASE})
    outgoing = prepare(request, source)
    reply: Decision | None = None

    async def send(command: Command, id: str) -> None:
        await transport.send(prepare(command, source, id))

    async def noting_the_reply() -> AsyncGenerator[Decision]:
        nonlocal reply
        async with aclosing(transport.ask(outgoing)) as decisions:
            async for decision in decisions:
                reply = reply or decision
                yield decision

    await transport.open()
    async with (
        aclosing(noting_the_reply()) as answers,
        _finally_released(lambda: transport.release(request.name, outgoing, reply)),
    ):
        sent = time.monotonic()
        grant = await exchange.grant(answers, timeout, on_queued)
        lease = Lease(grant, new_event, PoolClock(reply or grant, sent))
        renewing = asyncio.create_task(Renewer(lease, send).keep(answers))
        try:
            yield lease
        finally:
            renewing.cancel()
            await asyncio.wait([renewing])


@asynccontextmanager
async def _finally_released(release: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    try:
        yield
    except BaseException as cause:
        try:
            await release()
        except AllotterError as error:  # must not hide the exception on its way out, least of all a cancellation
            log.warning("could not release after %r: %s", cause, error)
        raise
    await release()
