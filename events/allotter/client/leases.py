"""A lease from start to end: asking for it, having it kept, and releasing it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager

from allotter.client.clock import PoolClock
from allotter.client.exchange import Exchange, OnQueued
from allotter.client.grants import Event, Lease
from allotter.client.keeping import Keeper
from allotter.client.outgoing import fresh_id, prepare
from allotter.commands import Command, Release, Request
from allotter.decisions import Decision
from allotter.errors import AllotterError

DEFAULT_LEASE = "1m"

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
    # A request may be withdrawn before its id is known. As its only owner, this call can touch no namesake.
    owner = f"{source}#{fresh_id()[:12]}"
    if request.lease is None and request.profile is None:
        request = request.model_copy(update={"lease": DEFAULT_LEASE})
    queued: Decision | None = None

    async def send(command: Command, id: str | None = None) -> None:
        await exchange.sender.send(prepare(command, owner, id).value)

    def note_queued(reply: Decision) -> None:
        nonlocal queued
        queued = reply
        if on_queued:
            on_queued(reply)

    await exchange.open()
    async with (
        aclosing(exchange.ask(prepare(request, owner))) as answers,
        _finally_released(lambda: send(Release(name=request.name, if_owner=owner))),
    ):
        sent = time.monotonic()
        grant = await exchange.grant(answers, timeout, note_queued)
        lease = Lease(grant, new_event, PoolClock(queued or grant, sent))
        keeping = asyncio.create_task(Keeper(lease, send).keep(answers))
        try:
            yield lease
        finally:
            keeping.cancel()
            await asyncio.wait([keeping])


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
