"""What the commands about a pool's past share: opening its log, and printing."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from allotter.decisions import Decision
from allotter_services.cli.consoles import err
from allotter_services.cli.decision_lines import decision_line
from allotter_services.cli.options import settings_from
from allotter_services.cli.terminal import plain, print_json

if TYPE_CHECKING:
    from rich.progress import Progress

    from allotter_services.history.log import Log

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="Files of commands, of decisions or both, each kind in turn; - is standard input. Default: the live pool.",
    ),
]


@contextmanager
def progress_bars(*, printing: bool) -> Iterator["Progress"]:
    """Bars on a terminal. A command that is `printing` to it as it reads gets none, since they would mix."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    hidden = not sys.stderr.isatty() or (printing and sys.stdout.isatty())
    progress = Progress(*columns, console=err, transient=True, redirect_stdout=False, disable=hidden)
    with nullcontext(progress) if hidden else progress:  # some versions of Rich end even a disabled one with a line
        yield progress


@contextmanager
def open_log(
    files: list[str] | None, kafka: str | None, pool: str | None, *, printing: bool = False
) -> Iterator["Log"]:
    """A pool that is named by the flag wins over one named in the files, and that over ALLOTTER_POOL."""
    settings = settings_from(kafka=kafka, pool=pool)
    with progress_bars(printing=printing) as progress:
        if files:
            from allotter_services.history.file_log import FileLog

            log: Log = FileLog(files, settings.pool, progress)
            log.pool = pool or log.pool
        elif settings.uses_gateway:
            from allotter_services.history.gateway_log import GatewayLog

            log = GatewayLog(settings, progress)
        else:
            from allotter_services.history.pool_log import PoolLog

            log = PoolLog(settings, progress)
        with log:
            yield log


def print_decisions(decisions: Iterable[Decision], *, as_json: bool, with_holders: bool = False) -> int:
    count = 0
    for decision in decisions:
        if as_json:
            print_json(decision)
        else:
            print(decision_line(decision) + (_holder(decision) if with_holders else ""))
        count += 1
    return count


def _holder(decision: Decision) -> str:
    data = decision["data"]
    if "allocation_id" not in data or "queue" not in data:
        return ""
    user = data.get("user") or data.get("request", {}).get("user")  # the first engine had it only in the request
    return plain(f"  (user {user}, queue {data['queue']})" if user else f"  (queue {data['queue']})")
