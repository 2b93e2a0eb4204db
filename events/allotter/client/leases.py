"""Holding a lease: asking for it, renewing it, telling its holder what is decided about it, and releasing it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from datetime import datetime
from typing import Any

from allotter.client.exchange import Exchange
from allotter.client.grants import Event, Lease
from allotter.client.outgoing import fresh_id, prepare
from allotter.commands import Command, Release, Renew, Request
from allotter.decisions import RELEASED, RENEWED, REPRIEVED, REVOKED, REVOKING, Decision, Reason
from allotter.errors import AllotterError
from allotter.times import parse_time

DEFAULT_LEASE = "1m"
_RENEWALS_PER_TERM = 3

log = logging.getLogger(__name__)


@asynccontextmanager
async def leased(
    exchange: Exchange, request: Request, source: str, timeout: float | None, new_event: type[Event]
) -> AsyncIterator[Lease[Event]]:
    # A request may be withdrawn before its id is known. As its only owner, this call can touch no namesake.
    owner = f"{source}#{fresh_id()[:12]}"
    if request.lease is None and request.profile is None:
        request = request.model_copy(update={"lease": DEFAULT_LEASE})

    async def send(command: Command) -> None:
        await exchange.sender.send(prepare(command, owner).value)

    await exchange.open()
    async with (
        aclosing(exchange.ask(prepare(request, owner))) as answers,
        _finally_released(lambda: send(Release(name=request.name, if_owner=owner))),
    ):
        lease = Lease(await exchange.grant(answers, timeout), new_event)
        tasks = [asyncio.create_task(_watch(lease, answers))]
        if "lease_until" in lease.decision["data"]:
            renewal = Renew(name=lease.name, if_id=lease.allocation_id)
            tasks.append(asyncio.create_task(_keep_renewed(lease, lambda: send(renewal))))
        try:
            yield lease
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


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


async def _watch(lease: Lease[Any], later: AsyncIterator[Decision]) -> None:
    try:
        while not lease.ended.is_set():
            _apply(lease, await anext(later))
    except AllotterError as error:
        _warn(lease, {"code": "unreachable", "message": f"its decisions can no longer be read: {error}"})


def _apply(lease: Lease[Any], decision: Decision) -> None:
    kind, data = decision["type"], decision["data"]
    if kind == REVOKING:
        _warn(lease, data["reason"], data["deadline"])
    elif kind in (REVOKED, RELEASED):
        released = {"code": "released", "message": f"{decision['causesource']} released it"}
        _warn(lease, data.get("reason", released), decision["time"])
        lease.ended.set()
    elif kind == REPRIEVED or (kind == RENEWED and "deadline" not in data):
        lease.revoking.clear()
        lease.reason = lease.deadline = None


async def _keep_renewed(lease: Lease[Any], renew: Callable[[], Awaitable[object]]) -> None:
    """A renewal counts from when Kafka takes it, however late it is decided, so this waits for no reply."""
    term = (parse_time(lease.decision["data"]["lease_until"]) - parse_time(lease.decision["time"])) / 1000
    pause = term / _RENEWALS_PER_TERM
    lapses = time.monotonic() + term
    while True:
        await asyncio.sleep(pause)
        if lease.ended.is_set():
            return
        sent = time.monotonic()
        try:
            async with asyncio.timeout(pause):
                await renew()
            lapses = sent + term
        except (AllotterError, TimeoutError):
            # The notice that now falls due cannot reach a client that is cut off.
            if time.monotonic() >= lapses and not lease.revoking.is_set():
                _warn(lease, {"code": "unreachable", "message": f"Kafka took no renewal for {term:g} seconds"})


def _warn(lease: Lease[Any], reason: Reason, deadline: str | None = None) -> None:
    lease.reason = reason
    lease.deadline = datetime.fromisoformat(deadline) if deadline else None
    lease.revoking.set()
