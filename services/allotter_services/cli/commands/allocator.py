"""`allotter allocator`."""

from typing import Annotated

import typer

from allotter_services.allocator.options import Options
from allotter_services.cli.options import Kafka, settings_from
from allotter_services.operations.flags import Level, LogLevel, MetricsHost, MetricsPort

app = typer.Typer()

_DEFAULT = Options()
SessionTimeout = Annotated[
    float,
    typer.Option(
        envvar="ALLOTTER_SESSION_TIMEOUT", min=1, max=300, help="Seconds of silence after which its pools move on."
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
    session_timeout: SessionTimeout = _DEFAULT.session_seconds,
    snapshot_interval: SnapshotInterval = _DEFAULT.snapshot_seconds,
    standby: Standby = _DEFAULT.standby,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_level: LogLevel = Level.info,
) -> None:
    """Decide the commands of every pool. Run several, and they share the pools and stand by for each other."""
    from allotter_services.allocator.service import run_allocator
    from allotter_services.operations.service import run_service

    settings, options = settings_from(kafka=kafka), Options(session_timeout, snapshot_interval, standby)
    run_service(
        "allocator",
        settings,
        lambda service: run_allocator(service, settings, options),
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        log_level=log_level,
    )
