"""`allotter gateway`."""

from pathlib import Path
from typing import Annotated

import typer

from allotter.errors import AllotterError
from allotter_services.cli.options import Kafka, Pool, Redis, settings_from
from allotter_services.operations.flags import Level, LogLevel

app = typer.Typer()

Host = Annotated[str, typer.Option(envvar="ALLOTTER_GATEWAY_HOST", help="Any address but loopback needs --tokens.")]
Port = Annotated[
    int, typer.Option(envvar="ALLOTTER_GATEWAY_PORT", min=0, max=65535, help="0 takes a free one, which the log names.")
]
TokensFile = Annotated[
    Path | None,
    typer.Option(envvar="ALLOTTER_GATEWAY_TOKENS", help="A YAML file of who may call, and what they may do."),
]
Chain = Annotated[
    Path | None,
    typer.Option(envvar="ALLOTTER_GATEWAY_TLS_CERT", help="Serve HTTPS with this certificate chain, in PEM."),
]
Key = Annotated[
    Path | None, typer.Option(envvar="ALLOTTER_GATEWAY_TLS_KEY", help="Its private key, unless that file holds it too.")
]


@app.command()
def gateway(
    host: Host = "127.0.0.1",
    port: Port = 8080,
    tokens: TokensFile = None,
    tls_cert: Chain = None,
    tls_key: Key = None,
    kafka: Kafka = None,
    redis: Redis = None,
    pool: Pool = None,
    log_level: LogLevel = Level.info,
) -> None:
    """Serve every pool over HTTP, with a dashboard that opens on --pool."""
    from allotter_services.gateway.server import serve
    from allotter_services.gateway.tls import Certificate
    from allotter_services.gateway.tokens import Tokens
    from allotter_services.operations.service import run_service

    settings = settings_from(kafka=kafka, redis=redis, pool=pool)
    if tls_key and not tls_cert:
        raise AllotterError("--tls-key needs --tls-cert")
    callers = Tokens(tokens) if tokens else None
    certificate = Certificate(tls_cert, tls_key) if tls_cert else None
    run_service("gateway", settings, lambda _: serve(settings, host, port, callers, certificate), log_level=log_level)
