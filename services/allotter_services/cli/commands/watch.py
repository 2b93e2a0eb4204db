"""`allotter watch`."""

import asyncio
import sys
from typing import Annotated

import typer

from allotter.settings import Settings
from allotter_services.cli.decision_lines import decision_line
from allotter_services.cli.options import AsJson, Kafka, Pool, settings_from
from allotter_services.cli.terminal import note, print_json

app = typer.Typer()


@app.command()
def watch(
    start: Annotated[
        int | None, typer.Option("--from", min=0, metavar="N", help="The id of the first decision. Default: the next.")
    ] = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Follow a pool's decisions, one to a line, until stopped."""
    asyncio.run(_watch(settings_from(kafka=kafka, pool=pool), start, as_json))


async def _watch(settings: Settings, start: int | None, as_json: bool) -> None:
    from allotter import Client

    async with Client(settings) as client:
        if start is None:
            start = await client.position() + 1
            note(f"Following {settings.pool} from decision {start}; --from 1 shows its history.")
        async for decision in client.follow(start):
            if as_json:
                print_json(decision)
            else:
                print(decision_line(decision))
            sys.stdout.flush()
