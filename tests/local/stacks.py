"""Drives `allotter up` and `allotter demo` as a user does."""

import psutil

from allotter_services.local.child import Child
from tests.support.cli import ALLOTTER, environment


def launch(log, *arguments, **variables):
    return Child(arguments[0], [*ALLOTTER, *map(str, arguments)], log, environment(**variables))


def variables_of(stack, folder):
    """The contents of `env`, once the stack has written it."""
    stack.wait_until((folder / "env").exists)
    return dict(line.split("=", 1) for line in (folder / "env").read_text().splitlines())


def descendants(stack):
    return psutil.Process(stack.pid).children(recursive=True)
