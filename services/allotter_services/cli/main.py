"""Wires the subcommands together, and turns known failures into one line."""

import importlib
import pkgutil
import sys

import typer

from allotter.errors import AllotterError
from allotter_services.cli import commands
from allotter_services.cli.terminal import plain

app = typer.Typer(help="An event-sourced allocator for clusters.", no_args_is_help=True, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def main() -> None:
    try:
        app(prog_name="allotter")
    except AllotterError as error:
        sys.exit(f"allotter: {plain(error)}")
