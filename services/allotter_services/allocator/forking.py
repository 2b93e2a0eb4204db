"""Runs a function on a frozen image of this process, which goes on working meanwhile."""

import asyncio
import gc
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from allotter.errors import AllotterError


def call_in_fork(function: Callable[[], bytes]) -> "asyncio.Future[bytes]":
    """The image is taken before this returns. Pages are copied only as either process writes to them."""
    reading, writing = os.pipe()
    try:
        child = os.fork()
        if child == 0:
            _run_child(function, writing)
    except OSError:
        os.close(reading)
        raise
    finally:
        os.close(writing)
    result = asyncio.get_running_loop().run_in_executor(None, _collect, child, reading)
    result.add_done_callback(lambda _: _end_if_cancelled(result, child))
    return result


def _run_child(function: Callable[[], bytes], pipe: int) -> NoReturn:
    status = 1
    try:
        # Keep no socket, so that the parent's connections and port end with the parent.
        signal.set_wakeup_fd(-1)
        os.closerange(3, pipe)
        os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.disable()  # a collection would write to every page
        os.nice(5)
        with open(pipe, "wb") as output:
            try:
                output.write(function())
                status = 0
            except Exception:
                output.write(traceback.format_exc().encode())
    finally:
        os._exit(status)


def _collect(child: int, pipe: int) -> bytes:
    with open(pipe, "rb") as output:
        data = output.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        cause = f": {data.decode(errors='replace')}" if status == 1 else ""
        raise AllotterError(f"the forked process ended with status {status}{cause}")
    return data


def _end_if_cancelled(result: "asyncio.Future[bytes]", child: int) -> None:
    if result.cancelled():
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
