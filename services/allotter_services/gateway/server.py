"""Runs the gateway until it is cancelled."""

import asyncio
import logging
import resource
import socket
from contextlib import AbstractContextManager, aclosing, nullcontext, suppress

import uvicorn

from allotter import AllotterError, Settings
from allotter_services.gateway.app import create_app
from allotter_services.gateway.guards import is_loopback
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.reloading import Reloader
from allotter_services.gateway.streaming.streams import MOST_STREAMS
from allotter_services.gateway.tls import Certificate
from allotter_services.gateway.tokens import Tokens
from allotter_services.views.reader import Views

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 5
_BACKLOG = 4096
_OPEN_FILES = 65_536


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are `run_service`'s to handle."""
        return nullcontext()


async def serve(
    settings: Settings, host: str, port: int, tokens: Tokens | None, certificate: Certificate | None
) -> None:
    if tokens is None and not is_loopback(host):
        raise AllotterError(f"with no tokens anyone could administer every pool, so --host {host} needs --tokens FILE")
    reloaders = [Reloader("tokens", [tokens.path], tokens.load)] if tokens else []
    reloaders += [Reloader("certificate", certificate.paths, certificate.load)] if certificate else []
    most_streams = min(MOST_STREAMS, _allow_more_connections() * 3 // 4)  # the rest are for commands and reads
    async with Views(settings) as views, aclosing(Pools(settings, views, most_streams)) as pools:
        await pools.check_servers()
        app = create_app(pools, tokens)
        # No access log: its lines hold whole URLs, where a caller may have put a token by mistake.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ws="none",
            lifespan="off",
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        config.load()
        config.ssl = certificate.context if certificate else None
        server = _Server(config)
        listener = _listen(host, port)
        facts = {"host": host, "port": listener.getsockname()[1], "tokens": bool(tokens), "tls": bool(certificate)}
        log.info("listening", extra=facts)
        reloading = [asyncio.create_task(reloader.run()) for reloader in reloaders]
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            for task in reloading:
                task.cancel()
            await pools.streams.aclose()
            await serving


def _allow_more_connections() -> int:
    """Each takes a file descriptor, and a process usually starts with room for 1,024. Returns the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):  # some systems allow less than their hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AllotterError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # asyncio sets this only on sockets that it made itself, and without it each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
