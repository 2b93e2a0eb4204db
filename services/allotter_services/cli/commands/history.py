"""Commands that read a pool's recorded past: export, state, history and audit."""

import sys
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.history_io import Files, open_log, print_decisions, progress_bars
from allotter_services.cli.history_reports import audit_lines, state_lines
from allotter_services.cli.options import AsJson, Kafka, Pool, Redis, settings_from
from allotter_services.cli.terminal import print_json, say
from allotter_services.cli.view_filters import Hosts, Labels, Queues, Users, filter_from

app = typer.Typer()


class Topic(StrEnum):
    commands = "commands"
    decisions = "decisions"


@app.command()
def export(
    topic: Topic,
    _: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Print the pool's commands or decisions so far, as JSON Lines."""
    from allotter_services.history.pool_log import PoolLog

    with progress_bars(printing=True) as progress, PoolLog(settings_from(kafka=kafka, pool=pool), progress) as log:
        for line in log.exported_commands() if topic is Topic.commands else log.exported_decisions():
            sys.stdout.buffer.write(line + b"\n")


@app.command()
def state(
    files: Files = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME|SEQUENCE", help="A time, or a decision's id. Default: the log's end.")
    ] = None,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    as_json: AsJson = False,
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Show who held what, and who waited, at a moment of the past."""
    from allotter_services.history.past import Moment, describe_state, state_at

    moment, only = Moment() if at is None else Moment.parse(at), filter_from(user, queue, host, label)
    if not files and (settings := settings_from(kafka=kafka, pool=pool)).uses_gateway:
        from allotter_services.history.gateway_log import GatewayLog

        rows = GatewayLog(settings).described_at(at, only)
    else:
        with open_log(files, kafka, pool) as log:
            rows = describe_state(state_at(log, moment), only)
    if as_json:
        print_json(rows)
    else:
        for line in state_lines(rows):
            say(line)


@app.command()
def history(
    name: Annotated[str, typer.Argument(help="An allocation, a host, a provider's path or a reservation.")],
    files: Files = None,
    as_json: AsJson = False,
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Show every decision about an allocation, or about a host or a device and the work that was there."""
    from allotter_services.history.past import life_of

    with open_log(files, kafka, pool, printing=True) as log:
        if not print_decisions(life_of(name, log), as_json=as_json, with_holders=True):
            raise AllotterError(f"no decision of pool {log.pool!r} is about {name!r}")


@app.command()
def audit(
    files: Files = None,
    views: Annotated[bool, typer.Option(help="On a live pool, also compare the views in Redis with the log.")] = True,
    as_json: AsJson = False,
    kafka: Kafka = None,
    redis: Redis = None,
    pool: Pool = None,
) -> None:
    """Check a log's invariants, and the views against it."""
    from allotter_services.history.audit import audit_log, audit_pool

    if files:
        with open_log(files, kafka, pool) as log:
            report = audit_log(log)
    else:
        with progress_bars(printing=False) as progress:
            report = audit_pool(settings_from(kafka=kafka, redis=redis, pool=pool), views=views, progress=progress)
    if as_json:
        print_json({"sound": not report.faults} | asdict(report))
    else:
        for line in audit_lines(report):
            say(line)
    if report.faults:
        raise typer.Exit(1)
