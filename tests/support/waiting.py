"""Waits on a condition. An AssertionError in it counts as 'not yet', and is shown if time runs out."""

import asyncio
import inspect
import time

PATIENCE = 120  # seconds; only a failing test waits this long
_PAUSE = 0.05


def wait_until(condition, timeout=PATIENCE, what="the condition"):
    """The first true value of `condition()`."""
    deadline, failure = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except AssertionError as error:
            failure = error
        time.sleep(_PAUSE)
    raise AssertionError(f"waited {timeout} s for {what}") from failure


async def eventually(condition, timeout=PATIENCE, what="the condition"):
    """As `wait_until`, without blocking the event loop. `condition()` may be awaitable."""
    deadline, failure = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            value = condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
        except AssertionError as error:
            failure = error
        await asyncio.sleep(_PAUSE)
    raise AssertionError(f"waited {timeout} s for {what}") from failure
