"""Runs the `allotter` command in a process of its own."""

import functools
import json
import os
import subprocess
import sys

from pydantic import SecretStr

from allotter.settings import Settings
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.support.waiting import PATIENCE

ALLOTTER = (sys.executable, "-m", "allotter_services")


@functools.cache
def nowhere():
    """Settings whose servers refuse every connection."""
    return Settings(kafka=f"{LOOPBACK}:{claim_port()}", redis=f"redis://{LOOPBACK}:{claim_port()}")


def environment(settings=None, **variables):
    """This process's variables, with `settings` as `ALLOTTER_*`. Without settings, no server can be reached."""
    chosen = {
        f"ALLOTTER_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in settings or nowhere()
        if value is not None
    }
    return {**os.environ, **chosen, **variables}


def run_cli(*arguments, settings=None, env=None, check=True, timeout=PATIENCE, **options):
    """The finished process, with its output as text. `options` (input, cwd, text) go to `subprocess.run`."""
    result = subprocess.run(
        [*ALLOTTER, *map(str, arguments)],
        env=environment(settings, **(env or {})),
        capture_output=True,
        timeout=timeout,
        **{"text": True, **options},
    )
    assert not check or result.returncode == 0, f"allotter {arguments} exited with {result.returncode}: {result.stderr}"
    return result


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]
