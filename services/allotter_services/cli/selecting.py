"""The allocations or hosts that a filter selects, from a view that holds every decision made so far."""

from allotter import Client
from allotter.settings import Settings
from allotter_services.views.filters import Filter, is_within
from allotter_services.views.keys import Table
from allotter_services.views.opening import open_view
from allotter_services.views.results import Row

_CATCH_UP_SECONDS = 10


async def select_allocations(settings: Settings, only: Filter) -> list[str]:
    """Waiting requests first, so that none starts if the names take more than one release."""
    return [row["name"] for row in await _read(settings, only, Table.WAITING, Table.ALLOCATIONS)]


async def select_paths(settings: Settings, only: Filter) -> list[str]:
    """Whole hosts, or their devices where only those are named or have the labels."""
    paths = []
    for host in await _read(settings, only, Table.HOSTS):
        chosen = [path for path in only._labelled(host) if not only.hosts or is_within(path, only.hosts, "/")]
        paths += [path for path in chosen if path.rpartition("/")[0] not in chosen]
    return paths


async def _read(settings: Settings, only: Filter, *tables: Table) -> list[Row]:
    async with Client(settings) as client, open_view(settings) as view:
        await view.reach(await client.position(), _CATCH_UP_SECONDS)
        contents = await view.contents(*tables, only=only)
    return [row for table in tables for row in contents.rows(table)]
