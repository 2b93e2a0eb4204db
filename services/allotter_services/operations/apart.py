"""Runs a function in a new process, which yields the processor to the services and never outlives its caller."""

import asyncio
import logging
import os
import pickle
import signal
import sys
import threading
from asyncio.subprocess import PIPE
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

from allotter.errors import AllotterError

T = TypeVar("T")


async def call_apart(function: Callable[[], T], niceness: int) -> T:
    """The function, and its result or error, are pickled."""
    command = (sys.executable, "-P", "-m", __name__, str(niceness))
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
    assert process.stdin and process.stdout
    try:
        process.stdin.write(pickle.dumps(function))
        answer = await process.stdout.read()
        if status := await process.wait():
            raise AllotterError(f"a child process ended with status {status}; it may have run out of memory")
    finally:
        process.stdin.close()
        with suppress(ProcessLookupError):
            process.kill()
    result: T
    result, error = pickle.loads(answer)
    if error:
        raise error
    return result


def _end_with_caller() -> NoReturn:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _serve() -> NoReturn:
    function = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_caller, daemon=True).start()
    try:
        answer = pickle.dumps((function(), None))
    except Exception as error:
        answer = pickle.dumps((None, error if isinstance(error, AllotterError) else AllotterError(repr(error))))
    sys.stdout.buffer.write(answer)
    sys.stdout.flush()
    os._exit(0)  # freeing a large state takes long


if __name__ == "__main__":
    # Ctrl-C and service managers signal every process, and it is for the caller to end this one.
    for cause in (signal.SIGINT, signal.SIGTERM):
        signal.signal(cause, signal.SIG_IGN)
    os.nice(int(sys.argv[1]))
    logging.disable()  # standard error is the service's, whose every line is JSON
    _serve()
