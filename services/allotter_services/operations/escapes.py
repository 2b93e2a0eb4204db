"""JSON in ASCII, for readers that are not UTF-8 or that act on control characters."""

import re

import msgspec


def ascii_json(value: object) -> str:
    return re.sub(r"[^ -~]+", _escaped, msgspec.json.encode(value).decode())


def _escaped(text: re.Match[str]) -> str:
    return "".join(f"\\u{unit}" for unit in text[0].encode("utf-16-be").hex(" ", 2).split())
