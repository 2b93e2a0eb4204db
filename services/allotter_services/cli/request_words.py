"""The `NAME=VALUE` words of `allotter request`, as fields of the command."""

import re
from collections.abc import Iterator
from typing import Any

from allotter.envelope import parse_json
from allotter.errors import AllotterError

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?", re.A)
_RANGES = re.compile(r"\[[\d\s,-]*\]", re.A)


def resources_from(words: list[str]) -> dict[str, Any]:
    return {kind: _amount(text) for kind, text in _pairs(words, "an amount such as gpu=0.5")}


def labels_from(words: list[str]) -> dict[str, list[str]]:
    return {
        label: [value.strip() for value in text.split(",")]
        for label, text in _pairs(words, "a label such as rack=r1,r2")
    }


def names_from(words: list[str]) -> list[str]:
    """A flag may be repeated, or given names with commas between."""
    names = [name.strip() for word in words for name in word.split(",")]
    if "" in names:
        raise AllotterError(f"{','.join(words)!r} has an empty name")
    return names


def fields_from(words: list[str]) -> dict[str, Any]:
    fields = {}
    for name, text in _pairs(words, "a field such as isolate=true"):
        try:
            fields[name] = parse_json(text.encode(errors="surrogateescape"), "the value")
        except ValueError as error:
            raise AllotterError(f"--set {name}: {error}; text needs double quotes, as in '\"text\"'") from None
    return fields


def _amount(text: str) -> object:
    if _NUMBER.fullmatch(text):
        return parse_json(text.encode())
    if text.startswith("[") and text.endswith("]") and not _RANGES.fullmatch(text):
        return [item.strip() for item in text[1:-1].split(",")]
    return text


def _pairs(words: list[str], wanted: str) -> Iterator[tuple[str, str]]:
    seen = set()
    for word in words:
        name, _, text = (part.strip() for part in word.partition("="))
        if not (name and text):
            raise AllotterError(f"{word!r} is not {wanted}")
        if name in seen:
            raise AllotterError(f"{name!r} is given twice")
        seen.add(name)
        yield name, text
