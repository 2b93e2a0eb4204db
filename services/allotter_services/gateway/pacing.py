"""Letting a crowd of tasks go a few at a time, so that commands and the servers' answers get their turn between."""

import asyncio
import time
from collections import deque

from starlette.types import ASGIApp, Receive, Scope, Send

_LONGEST_REST_SECONDS = 0.005


class Pacer:
    """After each `step` of tasks it rests for `rest` times as long as they ran. A task that is alone never waits."""

    def __init__(self, step: int, rest: float) -> None:
        self._step = step
        self.rest = rest
        self._due: deque[asyncio.Future[None]] = deque()
        self._waking: asyncio.Task[None] | None = None

    def wake(self, future: asyncio.Future[None]) -> None:
        self._due.append(future)
        if self._waking is None or self._waking.done():
            self._waking = asyncio.create_task(self._wake_all())

    async def turn(self) -> None:
        self.wake(future := asyncio.get_running_loop().create_future())
        await future

    async def _wake_all(self) -> None:
        while self._due:
            began = time.perf_counter()
            for _ in range(min(self._step, len(self._due))):
                if not (future := self._due.popleft()).done():
                    future.set_result(None)
            await asyncio.sleep(0)
            if self._due and self.rest:
                await asyncio.sleep(min((time.perf_counter() - began) * self.rest, _LONGEST_REST_SECONDS))


class PacedReads:
    """Thousands of reads begun in one pass of the event loop would run every deadline out before an answer was seen."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._pacer = Pacer(step=1, rest=0)
        self._commands = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "GET" and scope["path"].startswith("/v1/pools/"):
            await self._pacer.turn()
        is_command = scope["type"] == "http" and scope["method"] == "POST"
        self._count_commands(+is_command)
        try:
            await self._app(scope, receive, send)
        finally:
            self._count_commands(-is_command)

    def _count_commands(self, change: int) -> None:
        """While a command awaits its reply, queued reads leave it most of the processor."""
        self._commands += change
        self._pacer.rest = 2 if self._commands else 0
