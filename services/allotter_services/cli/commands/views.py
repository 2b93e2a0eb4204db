"""The commands that read a pool's view, from Redis or through the gateway."""

import sys
from typing import Annotated

import typer

from allotter.envelope import encode
from allotter.errors import AllotterError
from allotter_services.cli import view_tables
from allotter_services.cli.consoles import err, out
from allotter_services.cli.options import AsJson, Pool, Redis
from allotter_services.cli.tables import draw
from allotter_services.cli.terminal import print_json
from allotter_services.cli.view_filters import Hosts, Labels, Queues, Users, filter_from
from allotter_services.cli.viewing import read_view, report_position
from allotter_services.views.filters import EVERY_ROW, Filter
from allotter_services.views.keys import Table
from allotter_services.views.opening import AnyView
from allotter_services.views.results import Contents, Page, Position, Row

app = typer.Typer()

Limit = Annotated[int, typer.Option(min=1, max=10_000, help="The most rows to draw. JSON always has them all.")]
Name = Annotated[str | None, typer.Argument(help="Show only this one.")]


@app.command()
def capacity(as_json: AsJson = False, redis: Redis = None, pool: Pool = None) -> None:
    """Show how much of each resource is used, and what is reserved for each role."""
    position, row = read_view(redis, pool, lambda view: view.capacity())
    if as_json:
        print_json(position.as_json() | row)
    else:
        draw(view_tables.capacity_bars(row))
        out.print(f"hosts: {row['hosts']}, allocations: {row['allocations']}, waiting: {row['waiting']}")
    report_position(position, as_json)


@app.command()
def queues(as_json: AsJson = False, redis: Redis = None, pool: Pool = None) -> None:
    """Draw the queue tree, with each queue's guarantee, use, borrowing and backlog."""
    contents = read_view(redis, pool, lambda view: view.contents())
    if as_json:
        print_json(contents.position.as_json() | {"queues": contents.queues})
    else:
        draw(view_tables.queue_tree(contents.queues, contents.capacity["resources"]))
    report_position(contents.position, as_json)


@app.command()
def allocations(
    waiting: Annotated[bool, typer.Option("--waiting", help="List the requests that wait instead.")] = False,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    limit: Limit = 100,
    as_json: AsJson = False,
    redis: Redis = None,
    pool: Pool = None,
) -> None:
    """List the live allocations, all as of one position."""
    table = Table.WAITING if waiting else Table.ALLOCATIONS
    only = filter_from(user, queue, host, label)
    if as_json:
        _print_whole(read_view(redis, pool, lambda view: view.contents(table, only=only)), table)
        return
    page, summary = read_view(redis, pool, lambda view: _first_page(view, table, limit, only))
    if waiting:
        draw(view_tables.waiting_table(page.rows))
    else:
        draw(view_tables.allocation_table(page.rows, summary["resources"]))
    _report_page(page)


@app.command()
def hosts(
    name: Name = None,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    limit: Limit = 100,
    as_json: AsJson = False,
    redis: Redis = None,
    pool: Pool = None,
) -> None:
    """List the hosts, or draw one host's tree of providers. A user or a queue chooses the hosts that run its work."""
    only = filter_from(user, queue, host, label)
    if name is not None and only:
        raise AllotterError(f"a filter chooses among hosts; write --host {name} to add this one to it")
    if name is not None:
        position, row, summary = read_view(redis, pool, lambda view: _host(view, name))
        if as_json:
            print_json(position.as_json() | {"hosts": [row]})
        else:
            draw(view_tables.provider_tree(row, summary["resources"]))
        report_position(position, as_json)
    elif as_json:
        _print_whole(read_view(redis, pool, lambda view: view.contents(Table.HOSTS, only=only)), Table.HOSTS)
    else:
        page, summary = read_view(redis, pool, lambda view: _first_page(view, Table.HOSTS, limit, only))
        draw(view_tables.host_table(page.rows, summary["resources"]))
        _report_page(page)


@app.command()
def reservations(limit: Limit = 100, as_json: AsJson = False, redis: Redis = None, pool: Pool = None) -> None:
    """Show what is reserved for each role, statically and dynamically, and list the dynamic reservations."""
    if as_json:
        contents = read_view(redis, pool, lambda view: view.contents(Table.RESERVATIONS))
        _print_whole(contents, Table.RESERVATIONS, roles=contents.capacity["roles"])
    else:
        page, summary = read_view(redis, pool, lambda view: _first_page(view, Table.RESERVATIONS, limit))
        draw(view_tables.role_table(summary))
        out.print()
        draw(view_tables.reservation_table(page.rows, summary["resources"]))
        _report_page(page)


async def _first_page(view: AnyView, table: Table, limit: int, only: Filter = EVERY_ROW) -> tuple[Page, Row]:
    """With the capacity row, which has the units."""
    _, summary = await view.capacity()
    return await view.page(table, limit=limit, only=only), summary


async def _host(view: AnyView, name: str) -> tuple[Position, Row, Row]:
    _, summary = await view.capacity()
    position, host = await view.find(Table.HOSTS, name)
    if host is None:
        raise AllotterError(f"pool {view.pool!r} has no host {name!r} as of decision {position.sequence}")
    return position, host, summary


def _print_whole(contents: Contents, table: Table, **more: Row) -> None:
    """The rows are JSON already, and go out as they are."""
    opening = encode(contents.position.as_json() | more | {table.value: []}).removesuffix(b"]}")
    sys.stdout.buffer.writelines([opening, b",".join(contents.encoded[table]), b"]}\n"])
    report_position(contents.position, as_json=True)


def _report_page(page: Page) -> None:
    if page.after is not None:
        err.print(f"The first {len(page.rows)} of {page.total}. Raise --limit, or use --json for all.", soft_wrap=True)
    report_position(page.position, as_json=False)
