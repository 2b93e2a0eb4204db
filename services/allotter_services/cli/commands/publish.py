"""`allotter publish`."""

import asyncio
from typing import Annotated

import typer

from allotter_services.cli.options import Kafka, Pool, settings_from
from allotter_services.cli.replies import SOURCE

app = typer.Typer()


@app.command()
def publish(
    file: Annotated[str, typer.Argument(help="JSON Lines or a YAML list of commands; - is standard input.")],
    wait: Annotated[bool, typer.Option("--wait", help="Return when all are decided, and sum up how.")] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="With --wait, fail after this long.")
    ] = None,
    source: Annotated[str, typer.Option(help="For the commands that name no source.")] = SOURCE,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Send a file of commands. A bad line is reported and skipped, and makes the exit status 1."""
    from allotter_services.cli.publishing import publish_file

    if not asyncio.run(publish_file(settings_from(kafka=kafka, pool=pool), file, source, wait=wait, timeout=timeout)):
        raise typer.Exit(1)
