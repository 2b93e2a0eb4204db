"""Streams the values of JSON Lines, of a JSON array, or of indented JSON objects."""

import re
from collections.abc import Iterable, Iterator

from jiter import from_json

from allotter.files.text import LONGEST_ITEM, NOT_UTF8, TOO_LONG, Item

_POSITION = re.compile(r" at line (\d+) column (\d+)$")
# A string (which ends with its line at the latest), a bracket, a comma, or a run of anything else.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{},]|[^][{},"]++')


def json_lines(pieces: Iterable[str]) -> Iterator[Item]:
    """`pieces` are lines; one longer than LONGEST_ITEM comes in several."""
    line, continued = 0, False
    for piece in pieces:
        cut = len(piece) == LONGEST_ITEM and not piece.endswith("\n")
        if not continued:
            line += 1
            if cut:
                yield Item(line, fault=TOO_LONG)
            elif (text := piece.strip()) and not text.startswith("#"):
                yield _parse(piece.rstrip(), line)
        continued = cut


def json_values(pieces: Iterable[str]) -> Iterator[Item]:
    """Finds where each value ends by its brackets, so that an array is never held whole."""
    line = start = 1
    depth = size = 0
    in_array = False
    tokens: list[str] = []
    for piece in pieces:
        if len(piece) == LONGEST_ITEM:
            yield Item(line, fault=f"the line is over {LONGEST_ITEM} characters, so reading stops; use JSON Lines")
            return
        for token in _TOKEN.findall(piece):
            if not tokens:
                if token == ("]" if in_array else "["):
                    in_array = not in_array
                    continue
                if token == "," or token.isspace():
                    continue
                start, size = line, 0
            tokens.append(token)
            size += len(token)
            depth += (token in "[{") - (token in "]}")
            if size > LONGEST_ITEM:
                yield Item(start, fault=f"{TOO_LONG}, so reading stops")
                return
            if depth <= 0:
                yield _parse("".join(tokens), start)
                tokens, depth = [], 0
        line += 1
    if tokens or in_array:
        yield Item(start if tokens else line - 1, fault="the file ends before a bracket is closed")


def _parse(text: str, line: int) -> Item:
    try:
        encoded = text.encode()
        return Item(line, from_json(encoded, allow_inf_nan=False, catch_duplicate_keys=True), len(encoded))
    except UnicodeEncodeError:
        return Item(line, fault=NOT_UTF8)
    except ValueError as error:
        cause, position = _POSITION.sub("", str(error)), _POSITION.search(str(error))
        lines_down, column = (int(position[1]) - 1, int(position[2]) - 1) if position else (0, 0)
        rest = encoded.split(b"\n")[lines_down][max(column, 0) :].decode(errors="ignore")
        return Item(line + lines_down, fault=f"not valid JSON: {cause:.300} at column {column + 1}: {rest[:24]!r}")
