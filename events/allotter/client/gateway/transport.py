"""The client's calls, through the gateway."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

from msgspec.json import decode, encode

from allotter.client.gateway.limits import BATCH_COMMANDS, BODY_BYTES
from allotter.client.gateway.outage import Outage
from allotter.client.gateway.problems import refusal_behind
from allotter.client.gateway.session import ANSWER_SECONDS, NotSent, Session
from allotter.client.gateway.stream import follow
from allotter.client.outgoing import CLI_SOURCE, DEFAULT_SOURCE, Outgoing, Record, prepare
from allotter.commands import Explain, Release
from allotter.decisions import GRANTED, QUEUED, Decision
from allotter.envelope import STRUCTURED_HEADERS, Headers, decode_decision, read_record
from allotter.errors import AllotterError, TimedOut, Unreachable
from allotter.settings import Settings

_REPLY_SECONDS = 30
_LAST_REPLY_SECONDS = 5


class GatewayTransport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool = settings.pool
        self._connected: Session | None = None
        self._owner: str | None = None

    async def open(self) -> None:
        """Unlike later calls, the first fails at once, since then a setting is likely to be wrong."""
        if self._owner is None:
            self._owner = decode(await self._session.get("me"))["source"]

    async def close(self) -> None:
        session, self._connected, self._owner = self._connected, None, None
        if session:
            await session.aclose()

    async def publish(self, records: Sequence[Record]) -> list[int]:
        await self.open()
        offsets: list[int] = []
        for batch in _batches([_event_in(*record) for record in records]):
            try:
                # Sent twice, a command would get the offset of its duplicate, so only what never left is sent again.
                offsets += await self._append(batch, again_after=NotSent)
            except AllotterError as error:
                if (refusal := refusal_behind(error)) and refusal.index is not None:
                    refusal.index, refusal.sent = refusal.index + len(offsets), len(offsets)
                    if offsets:
                        raise type(error)(f"{error}; only the first {len(offsets)} commands were sent") from refusal
                raise
        return offsets

    async def send(self, outgoing: Outgoing) -> None:
        await self._append([_event_in(outgoing.value)], again_after=Unreachable)

    async def ask(self, outgoing: Outgoing) -> AsyncGenerator[Decision]:
        await self.open()
        session, reply = self._session, await self._reply(outgoing)
        yield reply
        later = follow(session, self._pool, int(reply["id"]) + 1, Outage(None), reply["subject"])
        async with aclosing(later):
            async for decision in later:
                if decision["data"].get("allocation_id") == reply["data"].get("allocation_id"):
                    yield decision

    async def outage(self) -> Unreachable | None:
        try:
            async with asyncio.timeout(_LAST_REPLY_SECONDS):
                await self.position()
        except Unreachable as error:
            return error
        except TimeoutError:
            return Unreachable(f"the gateway at {self._session.address}, or Kafka behind it, does not answer")
        except AllotterError:
            pass  # it answers
        return None

    async def follow(self, start: int, group: str | None) -> AsyncGenerator[Decision]:
        if group:
            raise AllotterError("a consumer group needs Kafka; through the gateway, follow from the last id handled")
        await self.open()
        async with aclosing(follow(self._session, self._pool, max(start, 1), Outage())) as decisions:
            async for decision in decisions:
                yield decision

    async def position(self) -> int:
        return int(decode(await self._session.get(f"pools/{self._pool}/position"))["sequence"])

    def lease_source(self, source: str) -> str:
        """The token owns all of its leases. Their ids are fresh, and are to reach the log unchanged."""
        return DEFAULT_SOURCE

    async def release(self, name: str, request: Outgoing, reply: Decision | None) -> None:
        """By id, since the token may own a namesake."""
        if reply is None:
            # Under the request's id, any command gets the request's reply, or else voids a request still on its way.
            question = prepare(Explain(name=name), request.source, request.id)
            try:
                async with asyncio.timeout(_LAST_REPLY_SECONDS):
                    reply = await self._reply(question)
            except TimeoutError:
                raise TimedOut(f"the request {name!r} had no reply, so it could not be withdrawn") from None
        if reply["type"] in (GRANTED, QUEUED):
            release = Release(name=name, if_id=reply["data"]["allocation_id"], if_owner=self._owner)
            await self.send(prepare(release, request.source))

    @property
    def _session(self) -> Session:
        self._connected = self._connected or Session(self._settings)
        return self._connected

    async def _reply(self, outgoing: Outgoing) -> Decision:
        """Sending it again is safe: a duplicate does nothing, and gets the first reply."""
        session, path, body = self._session, f"pools/{self._pool}/commands", _event_in(outgoing.value)
        query, seconds, outage = {"timeout": _REPLY_SECONDS}, _REPLY_SECONDS + ANSWER_SECONDS, Outage()
        while True:
            try:
                return decode_decision(await session.post(path, body, query, seconds=seconds))
            except TimedOut:
                outage.end()
            except Unreachable as error:
                await outage.outlast(error)

    async def _append(self, events: list[bytes], again_after: type[Unreachable]) -> list[int]:
        session, outage, body = self._session, Outage(), b"[%b]" % b",".join(events)
        while True:
            try:
                return list(decode(await session.post(f"pools/{self._pool}/batch", body))["offsets"])
            except again_after as error:
                await outage.outlast(error)


def _event_in(value: bytes | None, headers: Headers = STRUCTURED_HEADERS) -> bytes:
    """The gateway records the token as the source. One that the sender chose only keeps its ids apart."""
    envelope = read_record(value, headers, 0, 0)
    if envelope.fault:
        raise AllotterError(envelope.fault)
    event = {"specversion": "1.0", "id": envelope.id, "type": envelope.type, "data": envelope.data}
    if envelope.source not in (DEFAULT_SOURCE, CLI_SOURCE):
        event["source"] = envelope.source.replace(" ", "%20")
    if len(encoded := encode(event)) + 2 > BODY_BYTES:
        raise AllotterError(f"the command is {len(encoded)} bytes, and the gateway's limit is {BODY_BYTES}")
    return encoded


def _batches(events: list[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 1
    for event in events:
        if len(batch) == BATCH_COMMANDS or size + len(event) + 1 > BODY_BYTES:
            yield batch
            batch, size = [], 1
        batch.append(event)
        size += len(event) + 1
    if batch:
        yield batch
