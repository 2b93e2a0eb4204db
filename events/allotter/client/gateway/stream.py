"""Following decisions through the gateway's server-sent events, with no gap however often the stream breaks."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from allotter.client.gateway.outage import Outage
from allotter.client.gateway.problems import code_of, error_of
from allotter.client.gateway.session import Session
from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.errors import AllotterError, Unreachable

# A holder must find out that its stream is dead well within the grace of a notice.
_HEARTBEAT_SECONDS = 3
_SILENT_SECONDS = 12
_AHEAD_SECONDS = 0.5


async def follow(
    session: Session, pool: str, start: int, outage: Outage, subject: str | None = None
) -> AsyncGenerator[Decision]:
    query = {"heartbeat": _HEARTBEAT_SECONDS} | ({} if subject is None else {"subject": subject})
    while True:
        try:
            chunks = session.stream(f"pools/{pool}/decisions", {**query, "from": start}, seconds=_SILENT_SECONDS)
            async with aclosing(chunks), aclosing(_events(chunks)) as events:
                async for event in events:
                    if event.get(b"event") == b"problem":
                        raise error_of(event[b"data"], 200, session.address)
                    if b"retry" not in event:  # the opening alone does not show that the log can be read
                        outage.end()
                    if b"id" in event:
                        start = int(event[b"id"]) + 1
                    if b"data" in event:
                        yield decode_decision(event[b"data"])
            raise Unreachable(f"the gateway at {session.address} ended the stream")
        except Unreachable as error:
            await outage.outlast(error)
        except AllotterError as error:
            if code_of(error) != "beyond_the_log":
                raise
            outage.end()
            await asyncio.sleep(_AHEAD_SECONDS)


async def _events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[dict[bytes, bytes]]:
    """Split as bytes: text would also split at U+2028, which a name may hold."""
    buffer = bytearray()
    async for chunk in chunks:
        searched = max(len(buffer) - 1, 0)
        buffer += chunk
        if (end := buffer.rfind(b"\n\n", searched)) >= 0:
            blocks, buffer = bytes(buffer[:end]), buffer[end + 2 :]
            for block in blocks.split(b"\n\n"):
                yield {field: value for field, _, value in (line.partition(b": ") for line in block.split(b"\n"))}
