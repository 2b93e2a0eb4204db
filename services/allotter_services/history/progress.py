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


class Progress:
    """Of reads that run side by side, only the first to start is shown."""

    def __init__(self) -> None:
        self._following = False

    def of(self, items: Iterable[T], noun: str, share_read: Callable[[], float | None] = lambda: None) -> Iterator[T]:
        """`share_read` gives a fraction of the whole, or None if the end is not known."""
        if self._following:
            yield from items
            return
        self._following = True
        began = time.monotonic()
        due, shown = began + QUIET_SECONDS, False
        try:
            for count, item in enumerate(items, 1):
                yield item
                if (now := time.monotonic()) >= due:
                    share = "" if (part := share_read()) is None else f" ({part:.0%})"
                    _show(f"{count:,} {noun}{share}, {count / (now - began):,.0f}/s")
                    due, shown = now + (_TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS), True
        finally:
            self._following = False
            if shown and sys.stderr.isatty():
                _show("")


def _show(line: str) -> None:
    # On a terminal the cursor goes back to the start, so that other output takes the line over.
    print(f"{_CLEAR_LINE}{line}\r" if sys.stderr.isatty() else f"{line}\n", end="", file=sys.stderr, flush=True)
