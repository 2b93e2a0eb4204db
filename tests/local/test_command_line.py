"""What every subcommand shares: its help, and a quick start."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_group
from typer.testing import CliRunner

from allotter_services.cli import commands
from allotter_services.cli.main import PANELS, app
from allotter_services.local.ports import LOOPBACK
from tests.support.cli import environment, nowhere

MODULES = {module: names.split() for modules in PANELS.values() for module, names in modules.items()}
# Runs a command, and then lists what it has imported.
LISTING = """
import atexit, sys
from allotter_services.cli.main import main
atexit.register(lambda: print(*(name for name, module in sys.modules.items() if module)))
main()
"""
FOR_SERVICES = {"numba", "numpy", "faust", "fastapi", "prometheus_client", "lxml", "psutil", "click", "pygments"}
FOR_SERVICES |= {f"allotter_services.{name}" for name in ("core", "codec", "importers", "local", "gateway")}


def commands_in(module):
    return get_group(import_module(f"{commands.__name__}.{module}").app).commands


def test_the_table_of_subcommands_is_whole():
    modules = {file.stem for file in Path(commands.__file__).parent.glob("[a-z]*.py")}
    assert {module: list(commands_in(module)) for module in modules} == MODULES


def test_no_help_shows_a_python_type():
    paths = [[]]
    for module in MODULES:
        for name, command in commands_in(module).items():
            paths += [[name], *([name, inner] for inner in getattr(command, "commands", ()))]
    for path in paths:
        shown = CliRunner().invoke(app, [*path, "--help"], env={"COLUMNS": "200"}).stdout
        assert "--help" in shown and not re.search(r"<\w.*>|list\[", shown), shown


def test_a_misspelt_subcommand_gets_the_nearest():
    assert "'hosts'" in CliRunner().invoke(app, ["hots"]).output


@pytest.mark.parametrize(
    "arguments, by_gateway, used, unused",
    [
        ("request a gpu=1", False, "aiokafka", "redis httpx rich"),
        ("queue set a --limit gpu=1", False, "aiokafka", "redis httpx rich"),
        ("allocations", False, "redis", "aiokafka httpx yaml allotter.commands"),
        ("release a", True, "httpx", "aiokafka redis rich"),
        ("capacity", True, "httpx", "aiokafka redis yaml allotter.commands"),
        ("config", True, "httpx", "aiokafka redis rich"),
    ],
)
def test_a_command_that_sends_or_reads_imports_only_the_client_that_it_uses(arguments, by_gateway, used, unused):
    gateway = {"ALLOTTER_GATEWAY": f"http://{nowhere().kafka}", "ALLOTTER_TOKEN": "secret-for-tests"}
    variables = environment(**(gateway if by_gateway else {}))
    done = subprocess.run(
        [sys.executable, "-c", LISTING, *arguments.split()], env=variables, capture_output=True, text=True
    )

    imported = set(done.stdout.split())
    assert LOOPBACK in done.stderr and used in imported, "it got as far as connecting"
    assert imported & {*FOR_SERVICES, *unused.split()} == set()
    assert len([name for name in imported if name.startswith(f"{commands.__name__}.")]) == 1
