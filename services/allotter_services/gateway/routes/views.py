"""The routes that read Redis. Everything in one answer is as of its `sequence`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from msgspec import Raw
from pydantic import BaseModel, ConfigDict, Field
from starlette.convertors import PathConvertor, register_url_convertor

from allotter import AllotterError, limits
from allotter.envelope import encode
from allotter_services.gateway.access import PoolName, TheCaller, ThePools, require_reader
from allotter_services.gateway.privacy import encoded_for, pool_row_for, shown_to
from allotter_services.gateway.problems import Refused
from allotter_services.views.filters import EVERY_ROW, Filter, labels_from
from allotter_services.views.keys import Table
from allotter_services.views.reader import View
from allotter_services.views.results import Row

LARGEST_PAGE = 1000
_CATCH_UP_SECONDS = 5

router = APIRouter(prefix="/v1/pools/{pool}", tags=["views"], dependencies=[Depends(require_reader)])


class Positioned(BaseModel):
    sequence: int = Field(description="The id of the last decision that the answer reflects.")
    time: str = Field(description="That decision's time.")
    age_seconds: float = Field(description="Since the view was last known to hold the whole log.")
    stale: bool


class Capacity(Positioned):
    model_config = ConfigDict(extra="allow")

    resources: dict[str, Row] = Field(description="The `total` and `used` of each type.")


class Queues(Positioned):
    items: list[Row] = Field(description="Parents come first.")


class Page(Positioned):
    items: list[Row] = Field(description="In the order of their names.")
    total: int = Field(description="How many there are on all pages.")
    next_after: str | None = Field(description="The `after` of the next page; null on the last.")


class Found(Positioned):
    item: Row


class WholeView(Positioned):
    """It also has the rows of each table that was asked for, under the table's name."""

    model_config = ConfigDict(extra="allow")

    capacity: Row
    queues: list[Row]


async def _view(
    pool: PoolName,
    pools: ThePools,
    at_least: Annotated[
        int | None, Query(ge=0, description="Wait until the view holds the decision of this id.")
    ] = None,
) -> AsyncIterator[View]:
    async with pools.view(pool) as view:
        if at_least is not None:
            await view.reach(at_least, _CATCH_UP_SECONDS)
        yield view


async def _filter(
    user: Annotated[list[str], Query(default_factory=list)],
    queue: Annotated[list[str], Query(default_factory=list, description="A queue includes those beneath it.")],
    host: Annotated[list[str], Query(default_factory=list, description="A host, or a provider's path.")],
    label: Annotated[list[str], Query(default_factory=list, description="Such as `rack=r1,r2`.")],
) -> Filter:
    try:
        return Filter(user, queue, host, labels_from(label))
    except AllotterError as error:
        raise Refused(422, "invalid", f"label: {error}") from None


async def _no_filter() -> Filter:
    return EVERY_ROW


TheView = Annotated[View, Depends(_view)]
TheFilter = Annotated[Filter, Depends(_filter)]


@router.get("/capacity")
async def get_capacity(view: TheView, caller: TheCaller) -> Capacity:
    """How much of each type there is, and how much is used."""
    position, row = await view.capacity()
    return Capacity(**pool_row_for(caller, row) | position.as_json())


@router.get("/contents", response_model=WholeView)
async def get_contents(
    view: TheView,
    caller: TheCaller,
    only: TheFilter,
    table: Annotated[list[Table], Query(default_factory=list, description="The tables to include.")],
) -> Response:
    """Whole tables, all as of one position. Redis serves no one else while it copies them, so poll pages instead."""
    if only and Table.RESERVATIONS in table:
        raise Refused(422, "invalid", "reservations cannot be filtered")
    contents = await view.contents(*table, only=only)
    summaries = {"capacity": pool_row_for(caller, contents.capacity), "queues": contents.queues}

    def write() -> bytes:
        tables = {str(name): [Raw(encoded_for(caller, row)) for row in rows] for name, rows in contents.encoded.items()}
        return encode(contents.position.as_json() | summaries | tables)

    return Response(await asyncio.to_thread(write), media_type="application/json")


@router.get("/queues")
async def list_queues(view: TheView) -> Queues:
    """The whole queue tree."""
    position, rows = await view.queues()
    return Queues(**position.as_json(), items=rows)


class _AnyText(PathConvertor):
    regex = "(?s:.+)"  # a name may hold slashes and line breaks


register_url_convertor("any_text", _AnyText())


def _add_table(table: Table, singular: str) -> None:
    @router.get(f"/{table}", name=f"list_{table}")
    async def list_rows(
        view: TheView,
        caller: TheCaller,
        only: Annotated[Filter, Depends(_no_filter if table is Table.RESERVATIONS else _filter)],
        after: Annotated[str | None, Query(max_length=limits.NAME_LENGTH, description="Start after this name.")] = None,
        limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 100,
    ) -> Page:
        """One page. Whatever lives throughout a walk of the pages is on exactly one of them."""
        page = await view.page(table, after=after, limit=limit, only=only)
        items = [shown_to(caller, row) for row in page.rows]
        return Page(**page.position.as_json(), items=items, total=page.total, next_after=page.after)

    @router.get(f"/{table}/{{name:any_text}}", name=f"get_{singular.replace(' ', '_')}")
    async def get_row(view: TheView, caller: TheCaller, name: str) -> Found:
        position, row = await view.find(table, name)
        if row is None:
            raise Refused(404, "unknown_name", f"there is no {singular} {name!r:.300} at decision {position.sequence}")
        return Found(**position.as_json(), item=shown_to(caller, row))


_add_table(Table.HOSTS, "host")
_add_table(Table.ALLOCATIONS, "allocation")
_add_table(Table.WAITING, "waiting request")
_add_table(Table.RESERVATIONS, "reservation")
