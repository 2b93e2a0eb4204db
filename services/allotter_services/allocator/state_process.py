"""Keeps a pool's state in a process of its own.

The rules hold the interpreter's lock for as long as a command takes. Apart from them, heartbeats, commits and the other
pools go on. The process has no connection to Kafka, so one that outlives its allocator can write nothing.
"""

import asyncio
import os
import pickle
import signal
import socket
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from allotter.errors import AllotterError
from allotter_services.allocator.state import PoolState
from allotter_services.operations.forking import fork

P = ParamSpec("P")
T = TypeVar("T")

_LENGTH_BYTES = 8
_BUFFER_BYTES = 4 * 2**20


class StateFailed(Exception):
    """The process ended, or raised what it should not."""


class StateProcess:
    """Calls are answered in turn. Making the next before the last is answered keeps the process busy."""

    def __init__(self, pool: str) -> None:
        self._pool = pool
        self._calls: deque[asyncio.Future[Any]] = deque()
        self._busy_since = 0.0

    async def __aenter__(self) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            self._reader, self._writer = await asyncio.open_unix_connection(sock=ours, limit=_BUFFER_BYTES)
            try:
                self._pid = fork(lambda: _serve(PoolState(self._pool), theirs), keep=theirs.fileno())
            except OSError:
                self._writer.close()
                raise
        self._listening = asyncio.create_task(self._listen())
        return self

    async def __aexit__(self, *_: object) -> None:
        os.kill(self._pid, signal.SIGKILL)
        self._listening.cancel()
        self._writer.transport.abort()
        await asyncio.to_thread(os.waitpid, self._pid, 0)

    @property
    def busy_seconds(self) -> float:
        """How long the present call has taken so far."""
        return time.monotonic() - self._busy_since if self._calls else 0.0

    def call(
        self, method: Callable[Concatenate[PoolState, P], T], *arguments: P.args, **named: P.kwargs
    ) -> "asyncio.Future[T]":
        self.check()
        if not self._calls:
            self._busy_since = time.monotonic()
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        # When several calls fail together, the caller raises at the first and never awaits the rest.
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        self._calls.append(answer)
        self._writer.write(_framed((method, arguments, named)))
        return answer

    def check(self) -> None:
        if self._listening.done():
            raise _ended()

    async def _listen(self) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                    self._answer(*pickle.loads(await self._reader.readexactly(length)))
        finally:
            while self._calls:
                self._answer(None, _ended())

    def _answer(self, result: object, error: Exception | None) -> None:
        answer, self._busy_since = self._calls.popleft(), time.monotonic()
        if answer.cancelled():
            return
        if error:
            answer.set_exception(error)
        else:
            answer.set_result(result)


def _ended() -> StateFailed:
    return StateFailed("the process that holds the pool's state has ended; it may have run out of memory")


def _serve(state: PoolState, connection: socket.socket) -> None:
    with connection.makefile("rb") as calls:
        while length := int.from_bytes(calls.read(_LENGTH_BYTES)):
            method, arguments, named = pickle.loads(calls.read(length))
            try:
                answer = _framed((method(state, *arguments, **named), None))
            except AllotterError as error:
                answer = _framed((None, error))
            except Exception:
                answer = _framed((None, StateFailed(traceback.format_exc())))
            connection.sendall(answer)


def _framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_LENGTH_BYTES) + body
