"""`allotter agent`: reports this machine to a pool."""

import socket
import sys
from contextlib import aclosing, closing
from pathlib import Path
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter.times import parse_duration, to_seconds
from allotter_services.cli.options import Kafka, Pool, settings_from
from allotter_services.cli.terminal import print_json
from allotter_services.importers.conversion import Event
from allotter_services.operations.flags import Level, LogLevel, MetricsHost, MetricsPort

app = typer.Typer()

DEFAULT_HEARTBEAT = "5m"
# A host falls silent once its heartbeat is late by two more, or by this long.
_LATEST_MILLISECONDS = 120_000
_REPLY_SECONDS = 5


@app.command()
def agent(
    host: Annotated[str | None, typer.Option(help="The host's name. Default: this machine's.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="NAME=VALUE. May be repeated.")] = None,
    trait: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    reserve: Annotated[list[str] | None, typer.Option(help="Kept for the system: cpu=2, memory=4Gi.")] = None,
    disk: Annotated[Path | None, typer.Option(help="Report the file system that holds this path as disk.")] = None,
    no_gpus: Annotated[bool, typer.Option("--no-gpus", help="Report no GPUs, and do not ask NVML.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace another's description of the host even if that revokes work.")
    ] = False,
    interval: Annotated[str, typer.Option(help="How often to look for a change.")] = "10s",
    heartbeat: Annotated[str, typer.Option(help="How often to report when nothing has changed.")] = DEFAULT_HEARTBEAT,
    once: Annotated[bool, typer.Option("--once", help="Report once, with no ttl, and exit.")] = False,
    print_only: Annotated[bool, typer.Option("--print", help="Print the reports instead of publishing them.")] = False,
    kafka: Kafka = None,
    pool: Pool = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_level: LogLevel = Level.info,
) -> None:
    """Report this machine's CPUs, memory and NVIDIA GPUs: at start, on change and as a heartbeat."""
    from allotter_services.agent.delivery import Delivery
    from allotter_services.agent.gpus import Gpus
    from allotter_services.agent.machine import Machine
    from allotter_services.agent.nvml import Surveyor
    from allotter_services.agent.reporter import Reporter
    from allotter_services.operations.service import Service, run_service

    settings = settings_from(kafka=kafka, pool=pool)
    pause, beat = _milliseconds("--interval", interval), _milliseconds("--heartbeat", heartbeat)
    gpus, surveyor = Gpus(), Surveyor()
    machine = Machine(
        name=host or socket.gethostname(),
        ttl=None if once else f"{to_seconds(beat + min(2 * beat, _LATEST_MILLISECONDS))}s",
        labels=_pairs("--label", label),
        traits=trait or [],
        reserved=_pairs("--reserve", reserve),
        disk=disk,
        replace=replace,
        gpus=lambda: [] if no_gpus else gpus.providers(surveyor.survey()),
    )
    machine.check()

    async def report(service: Service) -> None:
        async with aclosing(Delivery(settings, f"/agent/{machine.name}", min(_REPLY_SECONDS, beat / 1000))) as delivery:
            reporter = Reporter(machine.report, _print if print_only else delivery.send, beat / 1000)
            service.readiness = lambda: reporter.trouble
            with closing(surveyor):
                await (reporter.report_if_due(0) if once else reporter.run(pause / 1000))

    run_service("agent", settings, report, metrics_port=metrics_port, metrics_host=metrics_host, log_level=log_level)


async def _print(command: Event, changed: bool, confirm: bool) -> None:
    print_json(command)
    sys.stdout.flush()


def _milliseconds(flag: str, duration: str) -> int:
    try:
        milliseconds = parse_duration(duration)
    except ValueError as error:
        raise AllotterError(f"{flag}: {error}") from None
    if not milliseconds:
        raise AllotterError(f"{flag} must be longer than 0")
    return milliseconds


def _pairs(flag: str, words: list[str] | None) -> dict[str, str]:
    if odd := [word for word in words or () if "=" not in word]:
        raise AllotterError(f"{flag} takes NAME=VALUE, not {odd[0]!r}")
    return {name: value for name, _, value in (word.partition("=") for word in words or ())}
