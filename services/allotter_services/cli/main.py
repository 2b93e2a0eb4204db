"""Wires the subcommands together, and turns known failures into one line."""

import gc
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from allotter.errors import AllotterError
from allotter_services.cli.help_text import name_values_plainly

# By panel of the help, each module of `commands` and the subcommands in it.
PANELS = {
    "Run": {
        "local": "up demo",
        "pool": "pool",
        "allocator": "allocator",
        "projector": "projector",
        "gateway": "gateway",
        "agent": "agent",
        "kubernetes": "kubernetes",
    },
    "Send commands": {
        "run": "run",
        "publish": "publish",
        "send": "request release renew explain drain resume",
        "importing": "import",
    },
    "Plan": {"calendar": "book maintenance calendar"},
    "Configure": {"configure": "config apply queue"},
    "Look": {"views": "capacity queues allocations hosts reservations", "usage": "usage", "watch": "watch"},
    "Replay": {"replay": "replay what-if validate", "history": "export state history audit"},
    "Keep": {"archive": "backup restore archive"},
}


class _Subcommands(TyperGroup):
    """Imports only the module of the subcommand that is run, so that it starts sooner."""

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            self._load(cmd_name)
        if cmd_name not in self.commands:
            self._load()  # so that the nearest can be suggested
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: Any) -> list[str]:
        self._load()
        return super().list_commands(ctx)

    def _load(self, only: str | None = None) -> None:
        for panel, modules in PANELS.items():
            for module in (module for module, names in modules.items() if only in (None, *names.split())):
                group = get_group(import_module(f"allotter_services.cli.commands.{module}").app)
                for name, command in group.commands.items():
                    command.rich_help_panel = panel  # type: ignore[attr-defined]
                    self.add_command(command, name)


name_values_plainly()
app = typer.Typer(
    cls=_Subcommands,
    help="An event-sourced allocator for clusters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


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
    gc.set_threshold(50_000, 2, 10)  # imports make many objects and no garbage
    # httpx would import its own command line, with Click, Rich and Pygments. It does without if that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        app(prog_name="allotter")
    except AllotterError as error:
        from allotter_services.cli.terminal import plain

        sys.exit(f"allotter: {plain(error)}")
    finally:
        gc.freeze()  # or the interpreter, as it exits, would search every module for garbage
