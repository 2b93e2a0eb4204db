"""`allotter up` and `allotter demo`."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from allotter_services.cli.options import Pool, settings_from
from allotter_services.cli.terminal import err, plain

if TYPE_CHECKING:
    from allotter_services.local.stack import Stack

app = typer.Typer()


@app.command()
def up(
    folder: Annotated[Path, typer.Option("--dir", help="Where the data and the logs are kept.")] = Path(".allotter"),
    servers_only: Annotated[bool, typer.Option("--servers-only", help="Run only Kafka and Redis.")] = False,
    pool: Pool = None,
) -> None:
    """Run Kafka, Redis and the services on this machine, until stopped."""
    from allotter_services.local.stack import running_stack

    pool = settings_from(pool=pool).pool
    with _until_stopped(), running_stack(folder, pool, _report, services=not servers_only) as stack:
        _report_parts(stack)
        _report(f"Ready. Ctrl-C stops it. In another terminal: {_load_env(stack)}")
        stack.supervise(_report)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block, and neither is a failure."""
    for cause in (signal.SIGINT, signal.SIGTERM):
        signal.signal(cause, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def _report(line: str) -> None:
    err.print(plain(line), soft_wrap=True)


def _report_parts(stack: "Stack") -> None:
    for name, part in stack.parts.items():
        _report(f"  {name:<10} pid {part.pid:<8} {part.address}")


def _load_env(stack: "Stack") -> str:
    return f"export $(cat {shlex.quote(str(stack.folder.env))})"
