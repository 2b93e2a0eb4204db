"""Wires the subcommands together, and turns known failures into one line."""

import sys
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.commands import (
    agent,
    allocator,
    configure,
    gateway,
    history,
    importing,
    local,
    pool,
    projector,
    publish,
    replay,
    run,
    send,
    views,
    watch,
)
from allotter_services.cli.terminal import plain

_PANELS = {
    "Run": (local, pool, allocator, projector, gateway, agent),
    "Send commands": (run, publish, send, importing),
    "Configure": (configure,),
    "Look": (views, watch),
    "Replay": (replay, history),
}

app = typer.Typer(
    help="An event-sourced allocator for clusters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, modules in _PANELS.items():
    for module in modules:
        for command in (*module.app.registered_commands, *module.app.registered_groups):
            command.rich_help_panel = panel
        app.add_typer(module.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"allotter {version('allotter')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="allotter")
    except AllotterError as error:
        sys.exit(f"allotter: {plain(error)}")
