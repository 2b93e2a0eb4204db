"""`allotter publish`."""

from typing import Annotated

import typer

from allotter.client.outgoing import CLI_SOURCE
from allotter_services.cli.options import Kafka, Pool, settings_from

app = typer.Typer()


@app.command()
def publish(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="JSON Lines or a YAML list of commands; - is standard input.")
    ],
    wait: Annotated[
        bool, typer.Option("--wait", help="Return when all are decided; exit 1 if any was rejected.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="With --wait, fail after this long.")
    ] = None,
    source: Annotated[str, typer.Option(help="For the commands that name no source.")] = CLI_SOURCE,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Send files of commands. They are read through first, and a bad line means that nothing is sent."""
    from allotter_services.cli.publishing import publish_files

    if not publish_files(settings_from(kafka=kafka, pool=pool), files, source, wait=wait, timeout=timeout):
        raise typer.Exit(1)
