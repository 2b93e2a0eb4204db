"""Waits on a condition. An AssertionError in it counts as 'not yet', and is shown if time runs out."""

import asyncio
import inspect
import time

PATIENCE = 120  # seconds; only a failing test waits this long


def _pause(waited):
    """Most looks open a connection, so a long wait takes fewer of them."""
    return min(max(waited / 10, 0.02), 0.15)


def wait_until(condition, timeout=PATIENCE, what="the condition"):
    """The first true value of `condition()`."""
    start, failure = time.monotonic(), None
    while (waited := time.monotonic() - start) < timeout:
        try:
            if value := condition():
                return value
        except AssertionError as error:
            failure = error
        time.sleep(_pause(waited))
    raise AssertionError(f"waited {timeout} s for {what}") from failure


async def eventually(condition, timeout=PATIENCE, what="the condition"):
    """As `wait_until`, without blocking the event loop. `condition()` may be awaitable."""
    start, failure = time.monotonic(), None
    while (waited := time.monotonic() - start) < timeout:
        try:
            value = condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
        except AssertionError as error:
            failure = error
        await asyncio.sleep(_pause(waited))
    raise AssertionError(f"waited {timeout} s for {what}") from failure
