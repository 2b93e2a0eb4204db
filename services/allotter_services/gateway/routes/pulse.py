"""The dashboard's routes about what is going on: whether the pool is live, and what it has decided."""

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field

from allotter_services.gateway.access import PoolName, ThePools, require_reader
from allotter_services.gateway.routes.answers import answer
from allotter_services.gateway.routes.views import Positioned, TheView
from allotter_services.views.keys import Table
from allotter_services.views.results import Row

router = APIRouter(prefix="/v1/pools/{pool}/dashboard", tags=["dashboard"], dependencies=[Depends(require_reader)])


class News(BaseModel):
    items: list[Row] = Field(description="Decisions in brief, newest first.")
    whole: bool = Field(description="If not, older ones may be found by asking again.")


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
