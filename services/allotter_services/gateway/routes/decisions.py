"""The routes that read a pool's log."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from allotter_services.gateway.access import PoolName, TheCredentials, ThePools, require_reader
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.streaming.streams import Subscription

router = APIRouter(prefix="/v1/pools/{pool}", tags=["decisions"], dependencies=[Depends(require_reader)])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _opened(
    pool: PoolName,
    pools: ThePools,
    credentials: TheCredentials,
    first: Annotated[int | None, Query(alias="from", ge=1, description="The first id. Default: the next.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Resume after this id. Overrides `from`.")] = None,
    subject: Annotated[str | None, Query(description="Only the decisions about this name.")] = None,
    heartbeat: Annotated[float, Query(ge=1, le=15, description="The most seconds of silence.")] = 15,
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Whatever can be refused is refused here, while there is still a status to send."""
    feed = await pools.feed(pool)
    latest = feed.latest
    start = (first or latest + 1) if last_event_id is None else last_event_id + 1
    if start > latest + 1:
        raise Refused(416, "beyond_the_log", f"the latest decision of pool {pool!r} is {latest}")
    subscription = Subscription(start, subject, heartbeat, lambda: credentials.reader(pool))
    with pools.streams.open(feed, subscription) as events:
        yield events


class LogPosition(BaseModel):
    sequence: int = Field(description="The id of the latest decision, or 0.")


@router.get("/position")
async def get_position(pool: PoolName, pools: ThePools) -> LogPosition:
    """How far the log has come. A view may be behind it."""
    return LogPosition(sequence=(await pools.feed(pool)).latest)


@router.get("/decisions", response_class=EventStream)
async def follow_decisions(events: Annotated[AsyncIterator[bytes], Depends(_opened)]) -> Response:
    """Each event's `id` is its decision's. If the stream cannot go on, an event named `problem` says why."""
    return EventStream(events, headers={"X-Accel-Buffering": "no"})
