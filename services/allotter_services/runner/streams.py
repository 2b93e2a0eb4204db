"""The runner's own input and output. Either may block, and the event loop, which keeps the lease, must not."""

import asyncio
import os
import select
import signal
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress

_CHUNK_BYTES = 2**16

# One thread, so that what is written keeps its order.
writer = ThreadPoolExecutor(1, "allotter-output")


async def write(descriptor: int, content: bytes) -> None:
    await asyncio.wrap_future(writer.submit(_write_all, descriptor, content))


def _write_all(descriptor: int, content: bytes) -> None:
    with suppress(OSError):  # its reader has gone
        while content:
            try:
                content = content[os.write(descriptor, content) :]
            except BlockingIOError:  # ssh makes the output that it shares with us non-blocking
                select.select([], [descriptor], [])


class Input:
    """Standard input, read only once it is asked for."""

    def __init__(self) -> None:
        self._chunks: asyncio.Queue[bytes] | None = None

    async def read(self) -> bytes:
        """The next chunk, which at the end is empty."""
        if self._chunks is None:
            self._chunks = asyncio.Queue(1)
            threading.Thread(target=_pump, args=[self._chunks, asyncio.get_running_loop()], daemon=True).start()
        chunk = await self._chunks.get()
        if not chunk:
            self._chunks.put_nowait(chunk)
        return chunk


def _pump(chunks: asyncio.Queue[bytes], loop: asyncio.AbstractEventLoop) -> None:
    # In the background, reading the terminal then fails, instead of suspending the runner.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(CancelledError, RuntimeError):  # the loop has closed
        while True:
            try:
                select.select([0], [], [])
                chunk = os.read(0, _CHUNK_BYTES)
            except OSError:
                if os.isatty(0):
                    time.sleep(0.5)
                    continue
                chunk = b""
            asyncio.run_coroutine_threadsafe(chunks.put(chunk), loop).result()
            if not chunk:
                return
