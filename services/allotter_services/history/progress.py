"""Says on standard error how far a long read has come. A short one says nothing."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2.0
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 5.0
_CLEAR_LINE = "\r\x1b[K"


def with_progress(items: Iterable[T], noun: str, share_read: Callable[[], float | None]) -> Iterator[T]:
    """`share_read` gives a fraction of the whole, or None if the end is not known."""
    on_terminal = sys.stderr.isatty()
    began = time.monotonic()
    due = began + QUIET_SECONDS
    shown = False
    try:
        for count, item in enumerate(items, 1):
            yield item
            if (now := time.monotonic()) >= due:
                share = share_read()
                line = f"{count:,} {noun}{'' if share is None else f' ({share:.0%})'}, {count / (now - began):,.0f}/s"
                # The cursor goes back to the start, so that other output takes the line over.
                print(f"{_CLEAR_LINE}{line}\r" if on_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
                due, shown = now + (_TERMINAL_SECONDS if on_terminal else _LOG_SECONDS), True
    finally:
        if shown and on_terminal:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
