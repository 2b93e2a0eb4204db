"""The routes about time: who used what, and what is booked. Like the views, they hold nothing that is private."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from allotter.envelope import encode
from allotter.times import parse_duration, parse_time
from allotter_services.accounts.question import BadQuestion, Question, fields_from, zone_named
from allotter_services.gateway.access import require_reader
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.routes.views import Positioned, TheView
from allotter_services.views.results import Row

router = APIRouter(prefix="/v1/pools/{pool}", tags=["views"], dependencies=[Depends(require_reader)])


class Usage(Positioned):
    start: str = Field(alias="from", description="The start of the period that the rows cover.")
    to: str = Field(description="Its end, which is at most now.")
    by: list[str]
    units: dict[str, str] = Field(description="The unit of each resource type that has one.")
    lost_before: str | None = Field(default=None, description="Given if the log before this time is lost.")
    rows: list[Row] = Field(description="Each has the fields of `by`, and its `hours` by resource type.")


class Calendar(Positioned):
    bookings: list[Row] = Field(description="Those that have yet to end, by their starts.")
    maintenance: list[Row] = Field(description="The same of maintenance windows.")


@router.get("/calendar", response_model=Calendar)
async def get_calendar(view: TheView) -> Response:
    """What is booked, and when hosts are out of service."""
    position, entries = await view.calendar()
    return Response(encode(position.as_json() | entries), media_type="application/json")


@router.get("/usage", response_model=Usage)
async def get_usage(
    view: TheView,
    user: Annotated[list[str], Query(default_factory=list)],
    queue: Annotated[list[str], Query(default_factory=list, description="A queue includes those beneath it.")],
    by: Annotated[str, Query(description="Of queue, user, host, model, label:NAME, hour, day and month.")] = "queue",
    start: Annotated[str | None, Query(alias="from", description="RFC 3339.")] = None,
    to: Annotated[str | None, Query(description="RFC 3339. The period stops just before it.")] = None,
    zone: Annotated[str, Query(description="Where days begin, such as `Europe/Paris`.")] = "UTC",
    step: Annotated[str | None, Query(description="Equal steps from `from`: seconds, or such as `15m`.")] = None,
) -> Response:
    """Resource-hours, waits and work lost to eviction, over any period."""
    try:
        first, last = (None if text is None else parse_time(text) for text in (start, to))
        length = None if step is None else parse_duration(step)
    except ValueError as error:
        raise Refused(422, "invalid", str(error)) from None
    try:
        question = Question(fields_from([by]), first, last, zone_named(zone), length, user, queue)
        position, answer = await view.usage(question)
    except BadQuestion as error:
        raise Refused(422, "invalid", str(error)) from None
    return Response(await asyncio.to_thread(encode, position.as_json() | answer), media_type="application/json")
