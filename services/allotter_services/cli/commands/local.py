"""`allotter up` and `allotter demo`."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.consoles import err
from allotter_services.cli.options import Pool, settings_from
from allotter_services.cli.terminal import plain

if TYPE_CHECKING:
    from allotter_services.local.stack import Stack

app = typer.Typer()


@app.command()
def up(
    folder: Annotated[Path, typer.Option("--dir", help="Where the data and the logs are kept.")] = Path(".allotter"),
    servers_only: Annotated[bool, typer.Option("--servers-only", help="Run only Kafka and Redis.")] = False,
    agent: Annotated[bool, typer.Option("--agent", help="Also offer this machine's CPUs, memory and GPUs.")] = False,
    pool: Pool = None,
) -> None:
    """Run Kafka, Redis and the services on this machine, until stopped."""
    from allotter_services.local.stack import running_stack

    if agent and servers_only:
        raise AllotterError("--agent needs the allocator, which --servers-only leaves out")
    topics = settings_from(pool=pool).topics()
    with _until_stopped(), running_stack(folder, topics, _report, services=not servers_only, agent=agent) as stack:
        _report_parts(stack)
        _report(f"Ready. Ctrl-C stops it. In another terminal: {stack.folder.load_env_command}")
        stack.supervise(_report)


@app.command()
def demo(
    stay: Annotated[bool | None, typer.Option(help="Keep running afterwards. Default: only on a terminal.")] = None,
    folder: Annotated[Path | None, typer.Option("--dir", help="Keep the data here. Default: keep nothing.")] = None,
    kubernetes: Annotated[
        bool, typer.Option("--kubernetes", help="Bind pods in a real Kubernetes API server instead.")
    ] = False,
) -> None:
    """Start a local stack, stream a sample cluster and workload through it, and show the result."""
    from allotter_services.cli import demo_report, pods_demo_report
    from allotter_services.cli.commands.kubernetes import require_extra
    from allotter_services.local.stack import running_stack

    if kubernetes:
        require_extra()
    if stay is None:
        stay = sys.stdin.isatty() and sys.stdout.isatty()
    topics = settings_from().topics()
    path = folder or Path(tempfile.mkdtemp(prefix="allotter-demo-"))
    with _until_stopped(), running_stack(path, topics, _report) as stack:
        _report_parts(stack)
        if kubernetes:
            pods_demo_report.show_pods(stack, _report, stay=stay)
        else:
            demo_report.show_sample(stack)
            if stay:
                demo_report.suggest_while_up(stack)
                stack.supervise(_report)
            demo_report.suggest_after_exit(stack)
    if not folder:  # not after a failure, whose message names a log in it
        shutil.rmtree(path)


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
