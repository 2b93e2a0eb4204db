"""Runs a service until a signal stops it."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from importlib.metadata import version

from prometheus_client import Gauge

from allotter.errors import AllotterError
from allotter.kafka import auto_creation
from allotter.settings import Settings
from allotter_services.operations.endpoint import Probe, serving
from allotter_services.operations.logs import configure_logs
from allotter_services.operations.metrics import READY

log = logging.getLogger(__name__)

_BUILD = Gauge("allotter_build_info", "Always 1. Its labels say what runs.", ["service", "version"])
_STALLED_AFTER_SECONDS = 60
_SHUTDOWN_SECONDS = 10


class Service:
    """A service sets `readiness` once it can tell. It is called from another thread, so it should only read."""

    def __init__(self) -> None:
        self.readiness: Probe = lambda: "starting"
        self._last_beat = time.monotonic()

    def health(self) -> str | None:
        """Only a stuck process is unhealthy: restarting one does not bring a lost server back."""
        stalled = time.monotonic() - self._last_beat
        return f"the event loop has stalled for {stalled:.0f} s" if stalled > _STALLED_AFTER_SECONDS else None

    async def beat(self) -> None:
        while True:
            self._last_beat = time.monotonic()
            await asyncio.sleep(1)


Main = Callable[[Service], Coroutine[object, object, None]]


def run_service(
    name: str,
    settings: Settings,
    main: Main,
    *,
    metrics_port: int | None = None,
    metrics_host: str = "127.0.0.1",
    log_level: str = "info",
) -> None:
    """Run `main`, and on SIGINT or SIGTERM cancel it, so that its `finally` blocks are its shutdown."""
    configure_logs(name, settings, log_level)
    auto_creation.forbid_in_process()
    _BUILD.labels(name, version("allotter")).set(1)
    service = Service()
    with ExitStack() as stack:
        if metrics_port is not None:
            READY.labels(name).set_function(lambda: service.readiness() is None)
            endpoint = serving(metrics_host, metrics_port, health=service.health, readiness=lambda: service.readiness())
            log.info("serving metrics", extra={"host": metrics_host, "port": stack.enter_context(endpoint)})
        try:
            asyncio.run(_until_signalled(service, main))
        except AllotterError:
            raise
        except Exception:
            log.exception("crashed")
            raise SystemExit(1) from None


async def _until_signalled(service: Service, main: Main) -> None:
    running = asyncio.create_task(main(service))
    beating = asyncio.create_task(service.beat())

    def stop(cause: signal.Signals) -> None:
        log.info("stopping", extra={"signal": cause.name})
        service.readiness = lambda: "stopping"
        running.cancel()
        # A client that waits for a lost server must not hold the process: the alarm's default action ends it.
        signal.alarm(_SHUTDOWN_SECONDS)

    for cause in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(cause, stop, cause)
    await asyncio.wait([running])
    beating.cancel()
    if running.cancelled():
        log.info("stopped")
        sys.stdout.flush()
        os._exit(0)  # all is closed; an ordinary exit would wait for a compiling thread, and free a huge state
    running.result()
