"""Waiting for what is decided about a command."""

import asyncio
from collections.abc import AsyncIterator, Callable

from allotter.client.transport import transport_for
from allotter.decisions import DENIED, GRANTED, QUEUED, REJECTED, RELEASED, Decision
from allotter.errors import AllotterError, Denied, Rejected, TimedOut, Withdrawn
from allotter.settings import Settings

OnQueued = Callable[[Decision], object]


class Exchange:
    def __init__(self, settings: Settings) -> None:
        self.transport = transport_for(settings)
        self._settings = settings

    async def reply(self, answers: AsyncIterator[Decision], timeout: float | None) -> Decision:
        """The first of the answers, unless it is a refusal."""
        await self.transport.open()
        try:
            async with asyncio.timeout(timeout):
                return _unless_refused(await anext(answers))
        except TimeoutError:
            raise await self._overdue(timeout, None) from None

    async def grant(
        self, answers: AsyncIterator[Decision], timeout: float | None, on_queued: OnQueued | None
    ) -> Decision:
        """The grant among the answers to a request."""
        await self.transport.open()
        queued = None
        try:
            async with asyncio.timeout(timeout):
                decision = _unless_refused(await anext(answers))
                if decision["type"] not in (GRANTED, QUEUED):
                    raise AllotterError(f"the reply to {decision['causeid']!r} is {decision['type']}, not a request's")
                queued = decision
                if on_queued and decision["type"] == QUEUED:
                    on_queued(decision)
                while decision["type"] not in (GRANTED, RELEASED):
                    decision = _unless_refused(await anext(answers))
        except TimeoutError:
            raise await self._overdue(timeout, queued) from None
        if decision["type"] == RELEASED:
            raise Withdrawn(f"{decision['causesource']} released {decision['subject']!r} while it waited")
        return decision

    async def _overdue(self, timeout: float | None, queued: Decision | None) -> AllotterError:
        if outage := await self.transport.outage():
            return outage
        if queued:
            return TimedOut(
                f"{queued['subject']!r} had no grant in {timeout:g} s: {queued['data']['reason']['message']}"
            )
        return TimedOut(f"no reply in {timeout:g} s; is an allocator running for the pool {self._settings.pool!r}?")


def _unless_refused(decision: Decision) -> Decision:
    if decision["type"] == REJECTED:
        raise Rejected(decision)
    if decision["type"] == DENIED:
        raise Denied(decision)
    return decision
