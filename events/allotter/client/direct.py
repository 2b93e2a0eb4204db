"""The client's calls, straight to Kafka."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from allotter.client.following import follow_from, follow_in_group
from allotter.client.outgoing import Outgoing, Record, fresh_id, prepare
from allotter.client.replies import Replies
from allotter.client.sender import Sender
from allotter.commands import Release
from allotter.decisions import Decision
from allotter.errors import Unreachable
from allotter.kafka import last_decision, open_reader
from allotter.kafka.connections import unreachable
from allotter.settings import Settings

# Kafka answers a reader ten times a second, even with nothing.
_SILENT_SECONDS = 2.0
# Each search for a duplicate's first reply has a connection of its own.
_SEARCHES_AT_ONCE = 8


class KafkaTransport:
    def __init__(self, settings: Settings) -> None:
        self._sender = Sender(settings)
        self._replies = Replies(settings)
        self._settings = settings
        self._searches = asyncio.Semaphore(_SEARCHES_AT_ONCE)

    async def open(self) -> None:
        await self._replies.open()
        await self._sender.open()

    async def close(self) -> None:
        await self._replies.close()
        await self._sender.aclose()

    async def publish(self, records: Sequence[Record]) -> list[int]:
        return await self._sender.send_all(records)

    async def send(self, outgoing: Outgoing) -> None:
        await self._sender.send(outgoing.value)

    async def ask(self, outgoing: Outgoing) -> AsyncGenerator[Decision]:
        await self._replies.open()
        with self._replies.expect(outgoing.source, outgoing.id) as inbox:
            await self._sender.send(outgoing.value)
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

    async def outage(self) -> Unreachable | None:
        return unreachable(self._settings) if (await self._replies.open()).silence > _SILENT_SECONDS else None

    def follow(self, start: int, group: str | None) -> AsyncGenerator[Decision]:
        return follow_in_group(self._settings, group, start) if group else follow_from(self._settings, start)

    async def position(self) -> int:
        async with open_reader(self._settings, self._settings.topics().decisions) as reader:
            latest = await last_decision(reader)
        return int(latest["id"]) if latest else 0

    def lease_source(self, source: str) -> str:
        """A request may be withdrawn before its id is known. As its only owner, a lease can touch no namesake."""
        return f"{source}#{fresh_id()[:12]}"

    async def release(self, name: str, request: Outgoing, reply: Decision | None) -> None:
        await self.send(prepare(Release(name=name, if_owner=request.source), request.source))
