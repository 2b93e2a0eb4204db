"""Streams the values of JSON Lines, of a JSON array, or of indented JSON objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec

from allotter.envelope import JSON_DEPTH, nests_too_deep
from allotter.files.text import COMMENTS, LONGEST_ITEM, NOT_UTF8, TOO_LONG, Item

_POSITION = re.compile(r" \(byte (\d+)\)$")
# A string (which ends with its line at the latest), a bracket, a comma, or a run of anything else.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{},]|[^][{},"]++')

_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


def json_lines(pieces: Iterable[str]) -> Iterator[Item]:
    """`pieces` are lines; one longer than LONGEST_ITEM comes in several."""
    line, continued = 0, False
    for piece in pieces:
        cut = len(piece) == LONGEST_ITEM and not piece.endswith("\n")
        if not continued:
            line += 1
            if cut:
                yield Item(line, fault=TOO_LONG)
            elif (text := piece.lstrip()) and not text.startswith(COMMENTS):
                yield json_item(piece.rstrip(), line)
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
        for token in _TOKEN.findall("\n" if piece.lstrip().startswith(COMMENTS) else piece):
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
                yield json_item("".join(tokens), start)
                tokens, depth = [], 0
        line += 1
    if tokens or in_array:
        yield Item(start if tokens else line - 1, fault="the file ends before a bracket is closed")


def json_item(text: str, line: int) -> Item:
    try:
        encoded = text.encode()
        if len(encoded) > 2 * JSON_DEPTH and nests_too_deep(encoded):
            return Item(line, fault=f"the command is nested more than {JSON_DEPTH} deep")
        value = _decode(encoded)
        # The decoder keeps the last of two equal keys, and then the value has fewer colons than its text.
        if _encode(value).count(b":") != encoded.count(b":") or "\\u003" in text:
            _check_keys(text)
        return Item(line, value, len(encoded))
    except UnicodeEncodeError:
        return Item(line, fault=NOT_UTF8)
    except msgspec.DecodeError as error:
        lines_down, fault = json_fault(error, encoded)
        return Item(line + lines_down, fault=fault)
    except ValueError as error:
        return Item(line, fault=str(error))


def json_fault(error: msgspec.DecodeError, encoded: bytes) -> tuple[int, str]:
    """How many lines down the text the fault is, and what it is. A text that is cut short is at fault at its end."""
    cause = f"not valid JSON: {_POSITION.sub('', str(error)).removeprefix('JSON is malformed: '):.300}"
    if not (position := _POSITION.search(str(error))):
        return encoded.rstrip().count(b"\n"), cause
    before, rest = encoded[: int(position[1])], encoded[int(position[1]) :][:24].partition(b"\n")[0]
    column = len(before.rpartition(b"\n")[2].decode(errors="ignore")) + 1
    return before.count(b"\n"), f"{cause} at column {column}: {rest.decode(errors='ignore')!r}"


def _check_keys(text: str) -> None:
    objects: list[set[str]] = []
    for token, following in pairwise(_TOKEN.findall(text)):
        if token == "{":
            objects.append(set())
        elif token == "}":
            objects.pop()
        elif following.lstrip().startswith(":"):
            if (key := _decode(token)) in objects[-1]:
                raise ValueError(f"the key {key!r:.60} is given twice")
            objects[-1].add(key)
