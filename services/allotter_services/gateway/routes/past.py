"""The routes about a pool's past."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from allotter import AllotterError, limits
from allotter_services.gateway.access import PoolName, TheCaller, ThePools, require_reader
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.routes.views import TheFilter
from allotter_services.history.past import Moment

_STATE_SECONDS = 140
_LONGEST_PATH = (limits.NAME_LENGTH + 1) * (limits.TREE_DEPTH + 1)

router = APIRouter(prefix="/v1/pools/{pool}", tags=["decisions"], dependencies=[Depends(require_reader)])


class State(BaseModel):
    """It also has the fields of `capacity`, the `queues`, and the rows of each table."""

    model_config = ConfigDict(extra="allow")

    sequence: int = Field(description="The id of the last decision that the answer reflects.")
    time: str = Field(description="That decision's time.")


class Ids(BaseModel):
    first: int
    last: int


class Mentions(BaseModel):
    items: list[Ids] = Field(description="In order.")


@router.get("/state", response_model=State)
async def get_state(
    pool: PoolName,
    pools: ThePools,
    caller: TheCaller,
    only: TheFilter,
    at: Annotated[str | None, Query(max_length=64, description="A time, or a decision's id. Default: now.")] = None,
) -> Response:
    """Who held what, and who waited, at a moment of the past."""
    try:
        moment = Moment() if at is None else Moment.parse(at)
    except AllotterError as error:
        raise Refused(422, "invalid", f"at: {error}") from None
    if (latest := (await pools.feed(pool)).latest) < (moment.sequence or 0):
        raise Refused(416, "beyond_the_log", f"the log ends at decision {latest}, before {moment.sequence}")
    try:
        async with asyncio.timeout(_STATE_SECONDS):
            return Response(await pools.past.state_at(pool, moment, only, caller), media_type="application/json")
    except TimeoutError:
        raise Refused(504, "too_slow", f"the state was not rebuilt in {_STATE_SECONDS} s") from None


@router.get("/mentions")
async def find_mentions(
    pool: PoolName, pools: ThePools, name: Annotated[str, Query(min_length=1, max_length=_LONGEST_PATH)]
) -> Mentions:
    """The stretches of the log outside which no decision so far is about this name. Follow each to find those."""
    latest = (await pools.feed(pool)).latest
    stretches = await pools.past.stretches_with(pool, name)
    items = [Ids(first=first, last=min(last or latest, latest)) for first, last in stretches if first <= latest]
    return Mentions(items=items)
