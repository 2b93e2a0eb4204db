"""Streams the items of YAML lists. Each is parsed alone, so a broken one spoils no other."""

import re
from collections.abc import Iterable, Iterator

import yaml

from allotter import limits
from allotter.files.text import COMMENTS, LONGEST_ITEM, NOT_UTF8, TOO_DEEP, TOO_LONG, Item
from allotter.files.yaml_values import Loader, expanded_size

# With its aliases written out, a file may be this many bytes, and so many more for each byte of it.
_ALIAS_BYTES = 2**20
_ALIAS_BYTES_PER_BYTE = 200

_DOCUMENT_MARK = re.compile(r"(---|\.\.\.)\s*(#.*)?$|--- ")
_DASH = re.compile(r"( *)-(\s|$)")
_NO_CONTENT = re.compile(r"\s*(#.*)?$|%YAML ")


def yaml_items(pieces: Iterable[str]) -> Iterator[Item]:
    reader = _Reader()
    for line, text in _blocks(pieces):
        try:
            # A block is read to its end first: half a command must not be sent.
            yield from list(reader.items(text, line)) if len(text) < LONGEST_ITEM else [Item(line, fault=TOO_LONG)]
        except RecursionError:
            yield Item(line, fault=TOO_DEEP)
        except yaml.MarkedYAMLError as error:
            lines = text.rstrip().split("\n")
            lines_down = min(error.problem_mark.line, len(lines) - 1) if error.problem_mark else 0
            hint = "; it has a no-break space, which is no space to YAML" if "\xa0" in text else ""
            quoted = lines[lines_down].strip()[:60]
            yield Item(line + lines_down, fault=f"not valid YAML: {error.problem:.200} in {quoted!r}{hint}")
        except yaml.reader.ReaderError as error:
            yield Item(line + text.encode().count(b"\n", 0, error.position), fault=f"not valid YAML: {error.reason}")
        except UnicodeEncodeError as error:
            yield Item(line + text.count("\n", 0, error.start), fault=NOT_UTF8)


class _Reader:
    def __init__(self) -> None:
        self._anchors: dict[str, yaml.Node] = {}
        self._bytes_left = _ALIAS_BYTES

    def items(self, text: str, line: int) -> Iterator[Item]:
        """The items of a list, or a lone value."""
        self._bytes_left += _ALIAS_BYTES_PER_BYTE * len(text)
        loader, in_list = Loader(text, self._anchors), False
        while event := loader.peek_event():
            if isinstance(event, yaml.NodeEvent) and (in_list or not isinstance(event, yaml.SequenceStartEvent)):
                yield self._item(loader, line + (event.start_mark.line if event.start_mark else 0))
            else:
                in_list = isinstance(loader.get_event(), yaml.SequenceStartEvent)

    def _item(self, loader: Loader, line: int) -> Item:
        node = loader.compose_node(None, None)
        most = min(self._bytes_left, LONGEST_ITEM)
        size = expanded_size(node, most)
        self._bytes_left -= min(size, most)
        if size <= most:
            return Item(line, loader.value_of(node), size)
        too_many = f"aliases make the file over {_ALIAS_BYTES_PER_BYTE} times as long"
        return Item(line, fault=TOO_LONG if most > limits.RECORD_BYTES else too_many)


def _blocks(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Cuts before each document, and before each dash of a document's outermost list."""
    block: list[str] = []
    line = start = 1
    size = 0
    list_indent: str | None = None
    for piece in pieces:
        if piece.startswith(COMMENTS[1:]):
            piece = f"#{piece}"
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
