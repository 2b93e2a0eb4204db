"""The gateway's metrics. A label is a route's name and never a path, so callers cannot make series."""

import time

from prometheus_client import Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

REQUESTS = Counter("allotter_gateway_requests", "Requests answered.", ["route", "status"])
LATENCY = Histogram("allotter_gateway_request_seconds", "From a request to the start of its answer.", ["route"])
STREAMS = Gauge("allotter_gateway_streams", "Open streams of decisions.")
FAULTY_FILES = Gauge("allotter_gateway_faulty_file", "1 while a changed file cannot be loaded.", ["file"])


class Measured:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "other"
                REQUESTS.labels(route, message["status"]).inc()
                LATENCY.labels(route).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, send_and_count)
