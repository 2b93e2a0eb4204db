"""What the readers of JSON and YAML share."""

import sys
from collections.abc import Callable
from io import TextIOWrapper
from os import PathLike, fspath
from typing import BinaryIO, TextIO

from msgspec import Struct

from allotter import limits
from allotter.errors import AllotterError

FilePath = str | PathLike[str]

# In characters. The exported form of an unreadable record is longer than the record.
LONGEST_ITEM = 3 * limits.RECORD_BYTES
DEEPEST = 100
TOO_DEEP = f"the command is nested more than {DEEPEST} deep"
TOO_LONG = f"the command is longer than the limit of {limits.RECORD_BYTES} bytes"
COMMENTS = ("#", "//", "```")  # the last is left by a copy from Markdown
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"


class Item(Struct):
    """A value of a file and the line it starts on, or why there is none. `size` is about its length as JSON."""

    line: int
    value: object = None
    size: int = 0
    fault: str | None = None


def open_text(path: FilePath, watch: Callable[[BinaryIO], BinaryIO] = lambda file: file) -> TextIO:
    """Open a file, or standard input for `-`. Bytes that are not UTF-8 are kept, so that they spoil only their line.

    `watch` may wrap the file, to show how much of it is read.
    """
    piped = fspath(path) == "-"
    try:
        file = open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped)  # noqa: SIM115
    except OSError as error:
        raise AllotterError(f"cannot read {display_name(path)}: {error.strerror}") from None
    return TextIOWrapper(watch(file), encoding="utf-8-sig", errors="surrogateescape")


def display_name(path: FilePath) -> str:
    return "standard input" if fspath(path) == "-" else fspath(path)
