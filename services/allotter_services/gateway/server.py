"""Runs the gateway until it is cancelled."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, aclosing, nullcontext

import uvicorn

from allotter import AllotterError, Settings
from allotter_services.gateway.app import create_app
from allotter_services.gateway.guards import is_loopback
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.streams import Streams
from allotter_services.gateway.tokens import Tokens
from allotter_services.views.reader import Views

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 5


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are `run_service`'s to handle."""
        return nullcontext()


async def serve(settings: Settings, host: str, port: int, tokens: Tokens | None) -> None:
    if tokens is None and not is_loopback(host):
        raise AllotterError(f"with no tokens anyone could administer every pool, so --host {host} needs --tokens FILE")
    streams = Streams()
    async with Views(settings) as views, aclosing(Pools(settings, views)) as pools:
        await pools.check_servers()
        app = create_app(pools, streams, tokens)
        # No access log: its lines hold whole URLs, where a caller may have put a token by mistake.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", lifespan="off", timeout_graceful_shutdown=_DRAIN_SECONDS
        )
        server = _Server(config)
        listener = _listen(host, port)
        log.info("listening", extra={"host": host, "port": listener.getsockname()[1], "tokens": tokens is not None})
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            await streams.close()
            await serving


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AllotterError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # asyncio sets this only on sockets that it made itself, and without it each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
