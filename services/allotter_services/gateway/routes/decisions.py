"""The route that streams a pool's decisions."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse

from allotter_services.gateway.access import PoolName, ThePools
from allotter_services.gateway.problems import Refused

router = APIRouter(prefix="/v1/pools/{pool}", tags=["decisions"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _opened(
    pool: PoolName,
    pools: ThePools,
    first: Annotated[int | None, Query(alias="from", ge=1, description="The first id. Default: the next.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Resume after this id. Overrides `from`.")] = None,
    subject: Annotated[str | None, Query(description="Only the decisions about this name.")] = None,
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Whatever can be refused is refused here, while there is still a status to send."""
    feed = await pools.feed(pool)
    latest = feed.latest
    start = (first or latest + 1) if last_event_id is None else last_event_id + 1
    if start > latest + 1:
        raise Refused(416, "beyond_the_log", f"the latest decision of pool {pool!r} is {latest}")
    with pools.streams.open(feed, start, subject) as events:
        yield events


@router.get("/decisions", response_class=EventStream)
async def follow_decisions(events: Annotated[AsyncIterator[bytes], Depends(_opened)]) -> Response:
    """Each event's `id` is its decision's. If the stream cannot go on, an event named `problem` says why."""
    return EventStream(events, headers={"X-Accel-Buffering": "no"})
