"""The open streams of decisions. Each has a Kafka consumer of its own, so a slow reader holds up no other."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream

from allotter import AllotterError, Client
from allotter.envelope import encode
from allotter_services.gateway.metrics import STREAMS
from allotter_services.gateway.problems import Refused, refusal_of

MOST_STREAMS = 200
_HEARTBEAT_SECONDS = 15


class Streams:
    def __init__(self, most: int = MOST_STREAMS) -> None:
        self._most = most
        self._pumps: set[asyncio.Task[None]] = set()
        STREAMS.set_function(lambda: len(self._pumps))

    @contextmanager
    def open(self, client: Client, start: int, subject: str | None) -> Iterator[AsyncIterator[bytes]]:
        if len(self._pumps) >= self._most:
            raise Refused(429, "too_many_streams", f"the gateway already has {self._most} open streams")
        inlet, outlet = anyio.create_memory_object_stream[bytes](64)
        # A request's own task is cancelled again at every await, so it could not close a consumer.
        pump = asyncio.create_task(_pump(client, start, subject, inlet))
        self._pumps.add(pump)
        pump.add_done_callback(self._pumps.discard)
        with outlet:
            try:
                yield _with_heartbeats(outlet)
            finally:
                pump.cancel()

    async def close(self) -> None:
        """End every stream. Their readers resume elsewhere."""
        for pump in self._pumps:
            pump.cancel()
        await asyncio.gather(*self._pumps, return_exceptions=True)


async def _pump(client: Client, start: int, subject: str | None, inlet: MemoryObjectSendStream[bytes]) -> None:
    with inlet:
        # An id with no data is not an event, but it lets a reader that has had none resume from here.
        await inlet.send(b"id: %d\nretry: 1000\n\n" % (start - 1))
        try:
            async with aclosing(client.follow(start)) as decisions:
                async for decision in decisions:
                    if subject in (None, decision["subject"]):
                        await inlet.send(b"id: %b\ndata: %b\n\n" % (decision["id"].encode(), encode(decision)))
        except AllotterError as error:
            problem = refusal_of(error).problem.model_dump_json(exclude_none=True)
            await inlet.send(b"event: problem\ndata: %b\n\n" % problem.encode())


async def _with_heartbeats(events: MemoryObjectReceiveStream[bytes]) -> AsyncIterator[bytes]:
    """Keeps proxies from closing a quiet stream. FastAPI's own heartbeat raises when a reader leaves a busy one."""
    with suppress(anyio.EndOfStream):
        while True:
            event = b": heartbeat\n\n"
            with anyio.move_on_after(_HEARTBEAT_SECONDS):
                event = await events.receive()
            yield event
