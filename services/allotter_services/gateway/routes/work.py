"""The dashboard's routes about who holds what. Names are query parameters, since a browser rewrites a path's `..`."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from allotter import limits
from allotter_services.gateway.access import TheCaller, ThePools, require_reader
from allotter_services.gateway.index import work
from allotter_services.gateway.index.hosts import describe
from allotter_services.gateway.index.search import best_matches
from allotter_services.gateway.news import brief_reason, hosts_in_brief
from allotter_services.gateway.privacy import shown_to
from allotter_services.gateway.routes.answers import answer
from allotter_services.gateway.routes.views import Positioned, TheView
from allotter_services.views.keys import Table
from allotter_services.views.reader import View
from allotter_services.views.results import Row

_LARGEST_PAGE = 200
_MOST_HOLDERS = 500
_MATCHES_OF_EACH_KIND = 6
_LISTED = ("name", "user", "queue", "owner", "since", "charge", "request", "ends_at", "deadline", "expected_start")

Name = Annotated[str, Query(min_length=1, max_length=limits.NAME_LENGTH)]

router = APIRouter(prefix="/v1/pools/{pool}/dashboard", tags=["dashboard"], dependencies=[Depends(require_reader)])


@router.get("/work", response_model=Positioned)
async def list_work(
    view: TheView,
    pools: ThePools,
    state: work.State | None = None,
    user: str | None = None,
    queue: str | None = None,
    host: str | None = None,
    name: Annotated[str | None, Query(description="Part of a name, in any case.")] = None,
    order: work.Order = "-since",
    offset: Annotated[int, Query(ge=0, lt=2**31, description="Past the end, it gives the last page.")] = 0,
    limit: Annotated[int, Query(ge=1, le=_LARGEST_PAGE)] = 50,
) -> Response:
    """A page of running and waiting work, in brief, and the `total` that passes the filters."""
    index, changes = await pools.indexes.work(view)
    found = index.select(work.Query(state, user, queue, host, name), order)
    offset = min(offset, max(len(found) - 1, 0) // limit * limit)
    items = [_in_brief(row) for row in await _rows(view, found[offset : offset + limit])]
    return answer(changes.position, items=items, total=len(found), offset=offset)


@router.get("/host", response_model=Positioned)
async def describe_host(view: TheView, pools: ThePools, name: Name) -> Response:
    """A host's row as `item`, or null. With it come its `tile`, the `splits` of its stocks, and its `holders`."""
    index, _ = await pools.indexes.work(view)
    position, host = await view.find(Table.HOSTS, name)
    if host is None:
        return answer(position, item=None)
    splits, _, tile = describe(host, (await view.capacity())[1]["types"])
    rows = await _rows(view, index.select(work.Query(host=name), "since")[:_MOST_HOLDERS])
    holders = [_in_brief(row) | {"claims": _claims_on(name, row)} for row in rows]
    return answer(position, item=host, tile=tile, splits=splits, holders=holders)


@router.get("/allocation", response_model=Positioned)
async def describe_allocation(view: TheView, caller: TheCaller, name: Name) -> Response:
    """The row of running or waiting work as `item`, or null."""
    position, rows = await view.position(), await view.find_work([name])
    return answer(position, item=shown_to(caller, rows[0]) | {"state": _state(rows[0])} if rows else None)


@router.get("/search", response_model=Positioned)
async def search(view: TheView, pools: ThePools, text: Name) -> Response:
    """The hosts, work, users and queues whose names have this text in any case: the best `items`, and their `total`."""
    (hosts, _), (index, _) = await pools.indexes.hosts(view), await pools.indexes.work(view)
    position, queues = await view.queues()
    names: dict[str, Iterable[str]] = {"host": hosts.hosts, "allocation": index.entries, "user": index.users}
    names["queue"] = [queue["name"] for queue in queues]
    items: list[Row] = []
    total = 0
    for kind, among in names.items():
        matches, count = best_matches(text, among, _MATCHES_OF_EACH_KIND)
        items += [{"kind": kind, "name": name, "rank": rank} for rank, name in matches]
        total += count
    return answer(position, items=sorted(items, key=itemgetter("rank")), total=total)


async def _rows(view: View, entries: list[work.Entry]) -> list[Row]:
    """Read afresh, since a waiting request's reason changes with no decision."""
    names = [entry.name for entry in entries]
    rows = {row["name"]: row for row in await view.find_work(names)} if names else {}
    return [rows[name] for name in names if name in rows]


def _state(row: Row) -> work.State:
    return "waiting" if "members" not in row else "revoking" if "deadline" in row else "running"


def _in_brief(row: Row) -> Row:
    """Only fields that every reader may see."""
    reason = {"reason": brief_reason(row["reason"])} if row.get("reason") else {}
    return (
        {field: row[field] for field in _LISTED if field in row} | {"state": _state(row)} | reason | hosts_in_brief(row)
    )


def _claims_on(host: str, row: Row) -> list[Row]:
    claims = [claim for member in row.get("members", ()) for claim in member["claims"]]
    return [claim for claim in claims if claim["provider"].partition("/")[0] == host]
