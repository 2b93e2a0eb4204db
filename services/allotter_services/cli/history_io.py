"""What the commands about a pool's past share: opening its log, and printing."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from allotter.decisions import Decision
from allotter_services.cli.decision_lines import decision_line
from allotter_services.cli.options import settings_from
from allotter_services.cli.terminal import print_json

if TYPE_CHECKING:
    from allotter_services.history.log import Log

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="A file of commands, one of decisions, or both; - is standard input. Default: the live pool.",
    ),
]


def open_log(files: list[str] | None, kafka: str | None, pool: str | None) -> "Log":
    """A pool that is named by the flag wins over one named in the files, and that over ALLOTTER_POOL."""
    settings = settings_from(kafka=kafka, pool=pool)
    if not files:
        from allotter_services.history.pool_log import PoolLog

        return PoolLog(settings)
    from allotter_services.history.file_log import FileLog

    log = FileLog(files, settings.pool)
    log.pool = pool or log.pool
    return log


def print_decisions(decisions: Iterable[Decision], *, as_json: bool) -> int:
    count = 0
    for decision in decisions:
        if as_json:
            print_json(decision)
        else:
            print(decision_line(decision))
        count += 1
    return count
