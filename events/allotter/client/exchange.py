"""Sending a command and reading what is decided about it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from allotter.client.following import follow_from
from allotter.client.outgoing import Outgoing
from allotter.client.replies import Replies
from allotter.client.sender import Sender
from allotter.decisions import DENIED, GRANTED, QUEUED, REJECTED, RELEASED, Decision
from allotter.errors import AllotterError, Denied, Rejected, TimedOut, Withdrawn
from allotter.kafka.connections import unreachable
from allotter.settings import Settings

# Kafka answers a reader ten times a second, even with nothing.
_SILENT_SECONDS = 2.0
# Each search for a duplicate's first reply has a connection of its own.
_SEARCHES_AT_ONCE = 8

OnQueued = Callable[[Decision], object]


class Exchange:
    def __init__(self, settings: Settings) -> None:
        self.sender = Sender(settings)
        self._replies = Replies(settings)
        self._settings = settings
        self._searches = asyncio.Semaphore(_SEARCHES_AT_ONCE)

    async def open(self) -> None:
        await self._replies.open()
        await self.sender.open()

    async def close(self) -> None:
        await self._replies.close()
        await self.sender.aclose()

    async def ask(self, outgoing: Outgoing) -> AsyncGenerator[Decision]:
        """The reply (for a duplicate, the first reply), then every later decision on the allocation that it made."""
        await self._replies.open()
        with self._replies.expect(outgoing.source, outgoing.id) as inbox:
            await self.sender.send(outgoing.value)
            reply = await anext(inbox)
            first_reply = reply["data"].get("reason", {}).get("first_reply")
            if first_reply is None:
                yield reply
                async for decision in inbox:
                    yield decision
        async with aclosing(follow_from(self._settings, int(first_reply))) as history:
            async with self._searches:
                reply = await anext(history)
            yield reply
            async for decision in history:
                if decision["data"].get("allocation_id") == reply["data"].get("allocation_id"):
                    yield decision

    async def reply(self, answers: AsyncIterator[Decision], timeout: float | None) -> Decision:
        """The first of the answers, unless it is a refusal."""
        await self.open()
        try:
            async with asyncio.timeout(timeout):
                return _unless_refused(await anext(answers))
        except TimeoutError:
            raise await self._overdue(timeout, None) from None

    async def grant(
        self, answers: AsyncIterator[Decision], timeout: float | None, on_queued: OnQueued | None
    ) -> Decision:
        """The grant among the answers to a request."""
        await self.open()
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
        if (await self._replies.open()).silence > _SILENT_SECONDS:
            return unreachable(self._settings)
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
