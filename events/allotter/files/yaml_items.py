"""Streams the items of YAML lists. Each is parsed alone, so a broken one spoils no other."""

import re
from collections.abc import Iterable, Iterator

import yaml

from allotter.files.text import LONGEST_ITEM, NOT_UTF8, TOO_LONG, Item
from allotter.files.yaml_values import Unreadable, ValueBuilder

_DOCUMENT_MARK = re.compile(r"(---|\.\.\.)\s*(#.*)?$|--- ")
_DASH = re.compile(r"( *)-(\s|$)")
_NO_CONTENT = re.compile(r"\s*(#.*)?$|%YAML ")


def yaml_items(pieces: Iterable[str]) -> Iterator[Item]:
    builder = ValueBuilder()
    for line, text in _blocks(pieces):
        if len(text) >= LONGEST_ITEM:
            yield Item(line, fault=TOO_LONG)
            continue
        try:
            yield from builder.items(text, line)
        except Unreadable as error:
            yield Item(line + error.lines_down, fault=str(error))
        except yaml.MarkedYAMLError as error:
            lines = text.rstrip().split("\n")
            lines_down = min(error.problem_mark.line, len(lines) - 1) if error.problem_mark else 0
            yield Item(
                line + lines_down, fault=f"not valid YAML: {error.problem} in {lines[lines_down].strip()[:60]!r}"
            )
        except yaml.reader.ReaderError as error:
            yield Item(line + text.encode().count(b"\n", 0, error.position), fault=f"not valid YAML: {error.reason}")
        except UnicodeEncodeError as error:
            yield Item(line + text.count("\n", 0, error.start), fault=NOT_UTF8)


def _blocks(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Cuts before each document, and before each dash of a document's outermost list."""
    block: list[str] = []
    line = start = 1
    size = 0
    list_indent: str | None = None
    for piece in pieces:
        mark, dash = _DOCUMENT_MARK.match(piece), _DASH.match(piece)
        if block and (mark or (dash and dash[1] == list_indent)):
            yield start, "".join(block)
            block = []
        if not block and not _NO_CONTENT.match(piece, mark.end() if mark else 0):
            block, start, size, list_indent = [piece], line, len(piece), dash[1] if dash else None
        elif block and size < LONGEST_ITEM:
            block.append(piece)
            size += len(piece)
        line += piece.endswith("\n")
    if block:
        yield start, "".join(block)
