"""Tells JSON Lines, other JSON and YAML apart by how a file starts, since a pipe has no name to go by."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TextIO

from allotter.files.json_items import json_lines, json_values
from allotter.files.text import COMMENTS, LONGEST_ITEM, Item
from allotter.files.yaml_items import yaml_items

_HEAD_LINES = 20
_JSON_LINE = re.compile(r'^\{ ?".*\}\s*$', re.M)
_JSON_OVER_LINES = re.compile(r'\s*(\[\s*\{\s*"|\{[ \t]*\n\s*")')
_YAML = re.compile(r"^(\s*-\s|---|[\w\"']+:(\s|$))|\A\s*[\[{]\s*[\[{\]a-z]", re.M)


def read_items(stream: TextIO) -> Iterator[Item]:
    pieces = iter(partial(stream.readline, LONGEST_ITEM), "")
    head: list[str] = []
    content: list[str] = []
    for piece in pieces:
        head.append(piece)
        if piece.strip() and not piece.lstrip().startswith(COMMENTS):
            content.append(piece)
            # A producer on a pipe may pause after any line of JSON, so that line is not kept waiting.
            if _JSON_LINE.match(piece) or len(content) == _HEAD_LINES or len(piece) == LONGEST_ITEM:
                break
    return _reader_for("".join(content))(chain(head, pieces))


def _reader_for(start: str) -> Callable[[Iterable[str]], Iterator[Item]]:
    if _JSON_OVER_LINES.match(start):
        return json_values
    if start.startswith("---") or (_YAML.search(start) and not _JSON_LINE.search(start)):
        return yaml_items
    return json_lines
