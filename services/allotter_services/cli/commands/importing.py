"""`allotter import`: another system's description of a cluster, as commands."""

import importlib
from enum import StrEnum
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.consoles import err
from allotter_services.cli.terminal import plain, print_json
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import Source

app = typer.Typer()


class Kind(StrEnum):
    """Each is read by the importer of its name."""

    openb = "openb"
    yarn = "yarn"
    mesos = "mesos"
    boinc = "boinc"
    placement = "placement"
    cyborg = "cyborg"
    kubernetes = "kubernetes"
    nvidia_smi = "nvidia-smi"
    slurm = "slurm"


class Queues(StrEnum):
    partitions = "partitions"
    accounts = "accounts"


@app.command("import")
def import_(
    kind: Annotated[Kind, typer.Argument(help="The system that the input comes from.", case_sensitive=False)],
    files: Annotated[list[str], typer.Argument(help="Its files (- is standard input), or a Placement's URL.")],
    host: Annotated[str | None, typer.Option(help="The host's name, for a source that has none.")] = None,
    token: Annotated[str | None, typer.Option(envvar="OS_TOKEN", help="The token for Placement.")] = None,
    queues: Annotated[Queues, typer.Option(help="What becomes a queue, for Slurm.")] = Queues.partitions,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if a setting does not carry over.")] = False,
) -> None:
    """Print an existing cluster's hosts, queues and work as commands, in JSON Lines."""
    conversion = Conversion(host)
    importer = importlib.import_module(f"allotter_services.importers.{kind.name}")
    options = {"by_account": True} if queues is Queues.accounts else {}
    if options and kind is not Kind.slurm:
        raise AllotterError("--queues is only for slurm")
    if kind is not Kind.placement:
        importer.convert([Source.read(file) for file in files], conversion, **options)
    elif len(files) == 1:
        importer.convert(files[0], token, conversion)
    else:
        raise AllotterError("import placement takes one URL")
    events = conversion.events()

    for severity, messages in (("note", conversion.notes), ("error" if strict else "warning", conversion.warnings)):
        for message in dict.fromkeys(messages):
            err.print(f"{severity}: {plain(message)}", soft_wrap=True)
    if strict and conversion.warnings:
        raise AllotterError("nothing was imported, because --strict allows no setting to be lost")
    if not events:
        raise AllotterError(f"{', '.join(files)}: found nothing to import")
    for event in events:
        print_json(event)
