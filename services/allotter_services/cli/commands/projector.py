"""`allotter projector`."""

from functools import partial

import typer

from allotter_services.cli.options import Kafka, Redis, settings_from
from allotter_services.operations.flags import Level, LogLevel, MetricsHost, MetricsPort

app = typer.Typer()


@app.command()
def projector(
    kafka: Kafka = None,
    redis: Redis = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_level: LogLevel = Level.info,
) -> None:
    """Keep every pool's views in Redis. Several projectors share the pools."""
    from allotter_services.operations.service import run_service
    from allotter_services.projector.service import project

    settings = settings_from(kafka=kafka, redis=redis)
    main = partial(project, settings)
    run_service("projector", settings, main, metrics_port=metrics_port, metrics_host=metrics_host, log_level=log_level)
