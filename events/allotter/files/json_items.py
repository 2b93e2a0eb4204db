"""Streams the values of JSON Lines, of a JSON array, or of indented JSON objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import msgspec

from allotter.files.text import LONGEST_ITEM, NOT_UTF8, TOO_LONG, Item

_DEEPEST = 200
_TOO_DEEP = f"the command is nested more than {_DEEPEST} deep"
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
            elif piece.lstrip()[:1] not in ("", "#"):
                yield parse_json(piece.rstrip(), line)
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
                yield parse_json("".join(tokens), start)
                tokens, depth = [], 0
        line += 1
    if tokens or in_array:
        yield Item(start if tokens else line - 1, fault="the file ends before a bracket is closed")


def parse_json(text: str, line: int) -> Item:
    try:
        encoded = text.encode()
        value = _decode(encoded)
        if len(encoded) > 2 * _DEEPEST and encoded.count(b"{") + encoded.count(b"[") > _DEEPEST:
            _check_depth(value)
        # The decoder keeps the last of two equal keys, and then the value has fewer colons than its text.
        if _encode(value).count(b":") != encoded.count(b":") or "\\u003" in text:
            _check_keys(text)
        return Item(line, value, len(encoded))
    except UnicodeEncodeError:
        return Item(line, fault=NOT_UTF8)
    except RecursionError:
        return Item(line, fault=_TOO_DEEP)
    except msgspec.DecodeError as error:
        position = _POSITION.search(str(error))
        at = int(position[1]) if position else len(encoded)
        before = encoded[:at].decode(errors="ignore").split("\n")
        cause = _POSITION.sub("", str(error)).removeprefix("JSON is malformed: ")
        rest = encoded[at : at + 24].decode(errors="ignore").partition("\n")[0]
        where = f" at column {len(before[-1]) + 1}: {rest!r}" if position else ""
        return Item(line + (len(before) - 1 if position else 0), fault=f"not valid JSON: {cause:.300}{where}")
    except ValueError as error:
        return Item(line, fault=str(error))


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(_DEEPEST):
        held = (one.values() if type(one) is dict else one for one in level if type(one) in (dict, list))
        if not (level := [child for children in held for child in children]):
            return
    raise ValueError(_TOO_DEEP)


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
