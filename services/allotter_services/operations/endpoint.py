"""/metrics, /healthz and /readyz, served from a thread so that they answer while the service is busy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST

from allotter.errors import AllotterError
from allotter_services.operations.metrics import render

# Says what is wrong, or None if nothing is.
Probe = Callable[[], str | None]
_TEXT = "text/plain; charset=utf-8"


@contextmanager
def serving(host: str, port: int, *, health: Probe, readiness: Probe) -> Iterator[int]:
    """Serve until the block ends. Yields the port, which the system chooses if `port` is 0."""
    try:
        server = ThreadingHTTPServer((host, port), _handler({"/healthz": health, "/readyz": readiness}))
    except OSError as error:
        raise AllotterError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()


def _handler(probes: dict[str, Probe]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(HTTPStatus.OK, render(), CONTENT_TYPE_LATEST)
            elif path not in probes:
                self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")
            elif fault := probes[path]():
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, f"{fault}\n".encode())
            else:
                self._answer(HTTPStatus.OK, b"ok\n")

        def _answer(self, status: HTTPStatus, body: bytes, content_type: str = _TEXT) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Scrapes would drown the log."""

    return Handler
