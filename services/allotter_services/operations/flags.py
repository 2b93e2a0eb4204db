"""The command-line flags that the services share. Importing them loads nothing heavy."""

from enum import StrEnum
from typing import Annotated

import typer


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


MetricsPort = Annotated[
    int | None,
    typer.Option(
        envvar="ALLOTTER_METRICS_PORT",
        min=0,
        max=65535,
        help="Serve /metrics, /healthz and /readyz on this port. 0 takes a free one, which the log names.",
    ),
]
MetricsHost = Annotated[str, typer.Option(envvar="ALLOTTER_METRICS_HOST", help="The address to serve them on.")]
LogLevel = Annotated[Level, typer.Option(envvar="ALLOTTER_LOG_LEVEL", case_sensitive=False, help="How much to log.")]
