"""When a waiting request is expected to start: by the allocator's reply or, if that cannot tell, by the view."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from allotter.commands import Explain
from allotter.decisions import EXPLAINED, Decision
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter.times import parse_time
from allotter_services.cli.spelling import coming_text
from allotter_services.views.keys import Table
from allotter_services.views.opening import open_view

if TYPE_CHECKING:
    from allotter import Client

Row = Mapping[str, Any]

_VIEW_SECONDS = 2
_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 60


def with_expected_start(settings: Settings, reply: Decision) -> Decision:
    """An explanation, with the view's estimate if it has none of its own."""
    data = reply["data"]
    if reply["type"] != EXPLAINED or data["state"] != "waiting" or "expected_start" in data:
        return reply
    start = (asyncio.run(_in_view(settings, data)) or {}).get("expected_start")
    return {**reply, "data": data | {"expected_start": start, "estimated_by": "view"}} if start else reply


async def tell_of_wait(settings: Settings, client: "Client", say: Callable[[str], object], queued: Decision) -> None:
    """Until cancelled, say when it is to start, and again whenever that or its reason changes."""
    name, code, start = queued["data"]["name"], queued["data"]["reason"]["code"], None
    async for row in _outlooks(settings, client, queued["data"]):
        if "reason" in row and row["reason"]["code"] != code:
            code = row["reason"]["code"]
            say(f"{name}: waiting: {row['reason']['message']}")
        if row.get("expected_start") != start:
            start = row.get("expected_start")
            outlook = f"expected to start {coming_text(parse_time(start))}" if start else "its start cannot be told now"
            say(f"{name}: {outlook}")


async def _outlooks(settings: Settings, client: "Client", waiter: Row) -> AsyncIterator[Row]:
    """An estimate takes the allocator's time, so that is asked only if there is no view, and only once."""
    pause, has_asked = _FIRST_PAUSE_SECONDS, False
    while True:
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        row = await _in_view(settings, waiter)
        if row is None and not has_asked:
            has_asked = True
            with suppress(AllotterError):
                if (told := (await client.submit(Explain(name=waiter["name"])))["data"]).get("state") == "waiting":
                    yield told
        elif row and "queued_reason" in row:  # or else it has no outlook yet
            yield row


async def _in_view(settings: Settings, waiter: Row) -> Row | None:
    """Its row if it has one, and None if there is no current view. An estimate is no reason to need Redis."""
    with suppress(AllotterError, TimeoutError):
        async with asyncio.timeout(_VIEW_SECONDS), open_view(settings) as view:
            position, row = await view.find(Table.WAITING, waiter["name"])
            if not position.stale:
                return row if row and row["allocation_id"] == waiter["allocation_id"] else {}
    return None
