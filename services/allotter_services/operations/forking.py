"""Runs a function on an image of this process, which goes on working meanwhile."""

import gc
import os
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from allotter.errors import AllotterError


def fork(function: Callable[[], int | None], keep: int) -> int:
    """The id of a process that exits with what `function` returns. Pages are copied only as either writes to them."""
    if child := os.fork():
        return child
    status = 1
    try:
        gc.freeze()  # collecting the parent's objects would copy their pages, and close their files' numbers again
        # Ctrl-C and service managers signal every process, but the parent needs this one for its last commit.
        signal.set_wakeup_fd(-1)
        for cause in (signal.SIGINT, signal.SIGTERM):
            signal.signal(cause, signal.SIG_IGN)
        # Keep no other socket, so that the parent's connections and port end with the parent.
        os.closerange(3, keep)
        os.closerange(keep + 1, os.sysconf("SC_OPEN_MAX"))
        status = function() or 0
    finally:
        os._exit(status)


def call_in_fork(function: Callable[[], bytes]) -> Future[bytes]:
    """The image is taken before this returns."""
    reading, writing = os.pipe()
    try:
        child = fork(partial(_write_result, function, writing), keep=writing)
    except OSError:
        os.close(reading)
        raise
    finally:
        os.close(writing)
    collector = ThreadPoolExecutor(1)
    result = collector.submit(_collect, child, reading)
    collector.shutdown(wait=False)
    return result


def _write_result(function: Callable[[], bytes], pipe: int) -> int:
    gc.disable()
    os.nice(5)
    with open(pipe, "wb") as output:
        try:
            output.write(function())
        except Exception:
            output.write(traceback.format_exc().encode())
            return 1
    return 0


def _collect(child: int, pipe: int) -> bytes:
    with open(pipe, "rb") as output:
        data = output.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        cause = f": {data.decode(errors='replace')}" if status == 1 else ""
        raise AllotterError(f"the forked process ended with status {status}{cause}")
    return data
