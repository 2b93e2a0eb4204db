"""`allotter kubernetes`: schedules a cluster's pods."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.options import Kafka, Pool, Redis, settings_from
from allotter_services.operations.flags import Level, LogLevel, MetricsHost, MetricsPort

app = typer.Typer()


def require_extra() -> None:
    if not all(map(find_spec, ("lightkube", "cel_expr_python"))):
        raise AllotterError("scheduling pods needs the extra: pip install 'allotter[kubernetes]'")


@app.command()
def kubernetes(
    kubeconfig: Annotated[
        Path | None, typer.Option(help="Default: the pod's service account, else KUBECONFIG or ~/.kube/config.")
    ] = None,
    lease: Annotated[int, typer.Option(min=2, help="Seconds until a replica replaces a leader that is silent.")] = 15,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take over a pool that holds another cluster's nodes, and remove those.")
    ] = False,
    kafka: Kafka = None,
    redis: Redis = None,
    pool: Pool = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
    log_level: LogLevel = Level.info,
) -> None:
    """Schedule the Kubernetes pods whose schedulerName is allotter."""
    require_extra()
    from allotter_services.kubernetes.api.access import Access
    from allotter_services.kubernetes.service import Scheduler
    from allotter_services.operations.service import Service, run_service

    settings = settings_from(kafka=kafka, redis=redis, pool=pool)
    scheduler = Scheduler(settings, Access(kubeconfig), lease_seconds=lease, replace=replace)

    async def run(service: Service) -> None:
        service.readiness = scheduler.trouble
        await scheduler.run()

    run_service("kubernetes", settings, run, metrics_port=metrics_port, metrics_host=metrics_host, log_level=log_level)
