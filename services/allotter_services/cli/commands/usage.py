"""`allotter usage`."""

import sys
import time
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.accounts.question import Question, fields_from, zone_named
from allotter_services.cli.history_io import Files, open_log
from allotter_services.cli.options import AsJson, Pool, Redis
from allotter_services.cli.spelling import time_text
from allotter_services.cli.tables import draw
from allotter_services.cli.terminal import note, print_json
from allotter_services.cli.typed_times import time_from
from allotter_services.cli.usage_reports import usage_table, write_csv
from allotter_services.cli.view_filters import Queues, Users
from allotter_services.cli.viewing import read_view, report_position
from allotter_services.views.results import Row

app = typer.Typer()


@app.command()
def usage(
    files: Files = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD,...", help="Of queue, user, host, model, label:NAME, hour, day and month. Default: queue."
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Such as 2026-03-01, monday or '7d ago'.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The period stops just before it.")] = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of days and typed times, such as UTC. Default: this machine's.")
    ] = None,
    user: Users = None,
    queue: Queues = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    redis: Redis = None,
    pool: Pool = None,
) -> None:
    """Show who used what: resource-hours, waits and work lost to eviction, over any period."""
    if as_json and as_csv:
        raise AllotterError("give --json or --csv, not both")
    now, local = int(time.time() * 1000), None if zone is None else zone_named(zone)
    first = None if start is None else time_from("--from", start, now, zone=local, past=True)
    last = None if end is None else time_from("--to", end, now, zone=local, past=True, after=first)
    question = Question(fields_from(by or ["queue"]), first, last, local, users=user or (), queues=queue or ())
    if files:
        position, answer = None, _of_files(files, pool, question)
    else:
        position, answer = read_view(redis, pool, lambda view: view.usage(question))
        answer = position.as_json() | answer
    if as_json:
        print_json(answer)
    elif as_csv:
        write_csv(answer, sys.stdout)
    else:
        draw(usage_table(answer))
        note(f"From {time_text(parse_time(answer['from']), local)} to {time_text(parse_time(answer['to']), local)}.")
    if lost := answer.get("lost_before"):
        note(f"allotter: the log before {time_text(parse_time(lost), local)} is lost, so that use is left out")
    if position:
        report_position(position, as_json or as_csv)


def _of_files(files: list[str], pool: str | None, question: Question) -> Row:
    from allotter_services.history.past import decisions_of
    from allotter_services.history.usage import usage_in

    with open_log(files, None, pool) as log:
        return usage_in(decisions_of(log), question)
