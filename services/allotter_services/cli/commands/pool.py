"""`allotter pool create`, `list`, `repair` and `delete`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from allotter.errors import AllotterError, Unreachable
from allotter.settings import Settings
from allotter_services.cli.options import AsJson, Kafka, Redis, settings_from
from allotter_services.cli.questions import is_agreed
from allotter_services.cli.terminal import note, print_json, say

app = typer.Typer()
pools = typer.Typer(help="Create, list, repair and delete pools.", no_args_is_help=True)
app.add_typer(pools, name="pool")


@pools.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Default: ALLOTTER_POOL, or 'default'.")] = None,
    replication_factor: Annotated[
        int | None, typer.Option(help="Copies of each topic. Default: 3, or as many as there are brokers.")
    ] = None,
    min_insync_replicas: Annotated[
        int | None, typer.Option(help="Copies that a write needs. Default: 2 if there are 3 or more, else 1.")
    ] = None,
    kafka: Kafka = None,
) -> None:
    """Create a pool's topics, or correct their settings. Running services pick it up."""
    from allotter.kafka import create_pool

    settings = settings_from(
        kafka=kafka, pool=name, replication_factor=replication_factor, min_insync_replicas=min_insync_replicas
    )
    created = asyncio.run(create_pool(settings, report=note))
    note(f"Created the pool {settings.pool}." if created else f"The pool {settings.pool} already exists.")


@pools.command(name="list")
def list_(as_json: AsJson = False, kafka: Kafka = None) -> None:
    """List the pools."""
    settings = settings_from(kafka=kafka)
    if settings.uses_gateway:
        from allotter.client.gateway.session import list_pools
    else:
        from allotter.kafka import list_pools

    names = asyncio.run(list_pools(settings))
    if as_json:
        print_json({"pools": names})
    elif names:
        print(*names, sep="\n")


@pools.command()
def repair(
    name: Annotated[str | None, typer.Argument(help="Default: ALLOTTER_POOL, or 'default'.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    kafka: Kafka = None,
    pool: Annotated[str | None, typer.Option("--pool", hidden=True)] = None,
) -> None:
    """Get a stopped pool going again from the last state that can be trusted. It shows what is lost, and asks."""
    from allotter_services.archive.repair.mending import Repair
    from allotter_services.cli.repair_report import finding_lines

    settings = settings_from(kafka=kafka, pool=name or pool)
    work = Repair(settings, Path.cwd())
    if is_resumed := work.salvaged.exists():
        work.require_resumable()
        say(f"A repair was interrupted. The pool will hold what {work.salvaged} does, and no command sent since.")
    elif (findings := work.examine()).faults:
        for line in finding_lines(findings):
            say(line)
    else:
        note(f"The log of {settings.pool} needs no repair. If the pool is stopped, an allocator's /readyz says why.")
        return
    if not (yes or is_agreed(f"Repair the pool {settings.pool}?")):
        raise AllotterError("nothing was changed; answer yes, or pass --yes")
    try:
        if not is_resumed:
            work.begin()
        work.finish()
    except OSError as error:
        raise AllotterError(f"a repair keeps its files in the present folder: {error}") from None
    if work.aside.exists():
        note(f"What was set aside is in {work.aside}.")
    note(f"Repaired the pool {settings.pool}. Allocators take it up within 30 s.")


@pools.command()
def delete(
    name: Annotated[str, typer.Argument(help="The pool.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """Delete a pool, with its allocations and its whole history. It asks first."""
    from allotter.archive.head import read_head
    from allotter.kafka.pools import delete_topics, existing_topics

    settings = settings_from(kafka=kafka, redis=redis, pool=name)
    topics = asyncio.run(existing_topics(settings))
    head = None
    with suppress(AllotterError):  # deleting needs no right to read
        head = asyncio.run(read_head(settings))
    if not yes:
        note(f"This deletes {', '.join(topics)} from Kafka at {settings.kafka}, and cannot be undone.")
        if not is_agreed(f"Delete the pool {name}?"):
            raise AllotterError("nothing was deleted; answer yes, or pass --yes")
    asyncio.run(delete_topics(settings, topics))
    note(f"Deleted the pool {name}.")
    if head:
        note(f"Its archive stays in {head.url}/{head.folder}.")
    try:
        asyncio.run(_delete_views(settings))
    except Unreachable as error:
        note(f"Its views, if it had any, are still in Redis: {error}")


async def _delete_views(settings: Settings) -> None:
    from allotter_services.views.connection import answered, connect
    from allotter_services.views.keys import Keys

    keys = Keys.of(settings.topic_prefix, settings.pool)
    async with connect(settings) as client:
        with answered(client):
            await client.unlink(keys.writer, keys.usage, keys.outlook, *keys.of_view(), *keys.draft.of_view())
