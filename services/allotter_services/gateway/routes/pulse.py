"""The dashboard's routes about what is going on: whether the pool is live, and what it has decided."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from allotter_services.gateway.access import PoolName, ThePools, require_reader
from allotter_services.gateway.news import in_brief
from allotter_services.gateway.routes.answers import answer
from allotter_services.gateway.routes.views import Positioned, TheView
from allotter_services.gateway.routes.work import Name
from allotter_services.gateway.streaming.stories import Kind, older_story, story_of
from allotter_services.views.keys import Table
from allotter_services.views.results import Row

router = APIRouter(prefix="/v1/pools/{pool}/dashboard", tags=["dashboard"], dependencies=[Depends(require_reader)])


class News(BaseModel):
    items: list[Row] = Field(description="Decisions in brief, newest first.")
    whole: bool = Field(description="If not, older ones may be found by asking again.")


class History(BaseModel):
    items: list[Row] = Field(description="Decisions in brief, oldest first.")
    first: int = Field(description="The lowest id that was searched.")
    last: int = Field(description="The highest.")
    more: bool = Field(description="Whether the log has older decisions.")


@router.get("/status", response_model=Positioned)
async def get_status(view: TheView, pools: ThePools) -> Response:
    """The pool's counts and `types`, the view's `build`, and whether its `allocator` is working."""
    build = (await view.changes(Table.HOSTS, None)).build
    position, row = await view.capacity()
    counts = {field: row[field] for field in ("hosts", "allocations", "waiting", "types")}
    return answer(position, **counts, build=build, allocator=pools.watches.liveness(view.pool))


@router.get("/activity")
async def list_activity(pool: PoolName, pools: ThePools) -> News:
    """The latest decisions, without heartbeats, questions and refusals."""
    feed = await pools.feed(pool)
    with feed.in_use():
        return News(items=await feed.activity.latest(), whole=feed.activity.is_whole)


@router.get("/history")
async def get_history(
    view: TheView,
    pools: ThePools,
    kind: Kind,
    name: Name,
    first: Annotated[int, Query(alias="from", ge=1, lt=2**53)] = 1,
    last: Annotated[int | None, Query(alias="to", ge=0, description="Default: the latest.")] = None,
) -> History:
    """The decisions about a host or a job, from as many of these ids as one call may search, latest first.

    With no ids, a live job's first decision is given too, however old it is.
    """
    feed = await pools.feed(view.pool)
    with feed.in_use():
        if last is not None and first == 1:
            story = await older_story(
                await pools.past.stretches_with(view.pool, name), feed, kind, name, min(last, feed.latest)
            )
        else:
            story = await story_of(feed, kind, name, first, feed.latest if last is None else min(last, feed.latest))
        found = story.decisions
        for work in await view.find_work([name]) if (kind, first, last) == ("allocation", 1, None) else ():
            if (began := int(work["allocation_id"])) < story.first:
                found = (await story_of(feed, kind, name, began, began)).decisions + found
    more = story.first > 1 and not story.is_cut_off
    return History(items=list(map(in_brief, found)), first=story.first, last=story.last, more=more)
