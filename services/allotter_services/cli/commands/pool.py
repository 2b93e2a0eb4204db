"""`allotter pool create` and `allotter pool list`."""

import asyncio
from typing import Annotated

import typer

from allotter_services.cli.options import AsJson, Kafka, settings_from
from allotter_services.cli.terminal import err, print_json

app = typer.Typer()
pools = typer.Typer(help="Create and list pools.", no_args_is_help=True)
app.add_typer(pools, name="pool")


@pools.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Default: ALLOTTER_POOL, or 'default'.")] = None,
    replication_factor: Annotated[int | None, typer.Option(help="Copies of each topic. Default: 1.")] = None,
    min_insync_replicas: Annotated[int | None, typer.Option(help="Copies that a write needs. Default: 1.")] = None,
    kafka: Kafka = None,
) -> None:
    """Create a pool's topics. Running services pick it up."""
    from allotter.kafka import create_pool

    settings = settings_from(
        kafka=kafka, pool=name, replication_factor=replication_factor, min_insync_replicas=min_insync_replicas
    )
    created = asyncio.run(create_pool(settings))
    err.print(f"Created the pool {settings.pool}." if created else f"The pool {settings.pool} already exists.")


@pools.command(name="list")
def list_(as_json: AsJson = False, kafka: Kafka = None) -> None:
    """List the pools."""
    from allotter.kafka import list_pools

    names = asyncio.run(list_pools(settings_from(kafka=kafka)))
    if as_json:
        print_json({"pools": names})
    elif names:
        print(*names, sep="\n")
