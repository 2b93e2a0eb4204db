"""`allotter allocator`."""

from typing import Annotated

import typer

from allotter_services.allocator.options import Options
from allotter_services.cli.options import Kafka, settings_from
from allotter_services.operations.flags import Level, LogLevel, MetricsHost, MetricsPort

app = typer.Typer()

_DEFAULT = Options()
TakeoverAfter = Annotated[
    float | None,
    typer.Option(
        envvar="ALLOTTER_TAKEOVER_AFTER",
        min=0.5,
        max=300,
        help="Seconds of silence after which other allocators take its pools. "
        f"Default: {_DEFAULT.silence_seconds:g}, or --session-timeout if that is given.",
    ),
]
SessionTimeout = Annotated[
    float | None,
    typer.Option(
        envvar="ALLOTTER_SESSION_TIMEOUT",
        min=1,
        max=300,
        help=f"Seconds of silence after which Kafka moves its pools on. Default: {_DEFAULT.session_seconds:g}.",
    ),
]
SnapshotInterval = Annotated[
    float,
    typer.Option(
        envvar="ALLOTTER_SNAPSHOT_INTERVAL",
        min=0,
        help="Seconds between snapshots of a small pool that changes slowly.",
    ),
]
Standby = Annotated[
    bool, typer.Option(envvar="ALLOTTER_STANDBY", help="Keep the state of other allocators' pools, to take over fast.")
]


@app.command()
def allocator(
    kafka: Kafka = None,
    takeover_after: TakeoverAfter = None,
    session_timeout: SessionTimeout = None,
    snapshot_interval: SnapshotInterval = _DEFAULT.snapshot_seconds,
    standby: Standby = _DEFAULT.standby,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_level: LogLevel = Level.info,
) -> None:
    """Decide the commands of every pool. Run several, and they share the pools and stand by for each other."""
    from allotter_services.allocator.service import run_allocator
    from allotter_services.operations.service import run_service

    settings = settings_from(kafka=kafka)
    options = Options(
        session_seconds=session_timeout or _DEFAULT.session_seconds,
        silence_seconds=takeover_after or session_timeout or _DEFAULT.silence_seconds,
        snapshot_seconds=snapshot_interval,
        standby=standby,
    )
    run_service(
        "allocator",
        settings,
        lambda service: run_allocator(service, settings, options),
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        log_level=log_level,
    )
