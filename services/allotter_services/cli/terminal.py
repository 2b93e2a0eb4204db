"""Where output goes: data to standard output, progress and logs to standard error. Users' text stays text."""

import sys
from collections.abc import Mapping
from typing import Any

from allotter.envelope import encode


def plain(value: object) -> str:
    """Text with its control characters spelt out, so that a terminal cannot act on them."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: object) -> None:
    print(plain(line))


def note(line: object) -> None:
    print(plain(line), file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    sys.stdout.buffer.write(encode(document) + b"\n")
