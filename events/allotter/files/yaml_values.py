"""Builds JSON values from YAML, more warily than PyYAML's loaders do.

Those read `no` as false, `1:30` as 90 and `010` as 8, keep the last of two equal keys, and let aliases multiply without
bound. Here an unquoted word is text unless it is true, false, null or a plain decimal number.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from allotter.files.text import Item

DEEPEST = 100
# Aliases may add this many bytes to a file, and so many more for each byte of it.
ALIAS_BYTES = 2**20
ALIAS_BYTES_PER_BYTE = 200

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,99})?\.[0-9]+([eE][-+][0-9]{1,2})?")
_TEXT_TAG = "tag:yaml.org,2002:str"


class Unreadable(ValueError):
    def __init__(self, event: yaml.Event, message: str) -> None:
        super().__init__(message)
        self.lines_down = _lines_down(event)


class Node(NamedTuple):
    """`size` and `height` are those of the value with its aliases written out."""

    value: object
    size: int
    height: int = 0


class ValueBuilder:
    """Keeps a file's anchors from one block of text to the next."""

    def __init__(self) -> None:
        self._anchors: dict[str, Node] = {}
        self._alias_bytes_left = ALIAS_BYTES
        self._events: Iterator[yaml.Event] = iter(())

    def items(self, text: str, line: int) -> list[Item]:
        """The items of a list, or a lone value. The text is read whole first: half a command must not be sent."""
        self._alias_bytes_left += ALIAS_BYTES_PER_BYTE * len(text)
        self._events = yaml.parse(text.encode(), Loader=yaml.CBaseLoader)
        items = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                is_list = isinstance(event, yaml.SequenceStartEvent)
                for first in self._until_closed() if is_list else [event]:
                    node = self._node(first, depth=0)
                    items.append(Item(line + _lines_down(first), node.value, node.size))
        return items

    def _until_closed(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _node(self, event: yaml.Event, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        _check_depth(event, depth)
        if event.tag not in (None, _TEXT_TAG):
            raise Unreadable(event, f"the tag {event.tag!r:.60} has no meaning in a command")
        if isinstance(event, yaml.ScalarEvent):
            node = Node(_scalar(event), len(event.value) + 2)
        elif isinstance(event, yaml.SequenceStartEvent):
            children = [self._node(child, depth + 1) for child in self._until_closed()]
            node = _holding([child.value for child in children], children)
        else:
            node = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Node:
        node = self._anchors.get(event.anchor or "")
        if node is None:
            raise Unreadable(event, f"*{event.anchor:.60} names no anchor that ends before it")
        _check_depth(event, depth + node.height)
        if node.size > self._alias_bytes_left:
            raise Unreadable(event, f"aliases make the file over {ALIAS_BYTES_PER_BYTE} times as long")
        self._alias_bytes_left -= node.size
        return node

    def _mapping(self, depth: int) -> Node:
        fields: dict[str, object] = {}
        merged: dict[str, object] = {}
        children = []
        for key in self._until_closed():
            if not isinstance(key, yaml.ScalarEvent):
                raise Unreadable(key, "a key must be plain text")
            if key.value in fields:
                raise Unreadable(key, f"the key {key.value!r:.60} is given twice")
            child = self._node(next(self._events), depth + 1)
            children.append(child._replace(size=child.size + len(key.value)))
            if key.value == "<<" and not key.style:
                merged = _merge(key, child.value) | merged
            else:
                fields[key.value] = child.value
        return _holding(merged | fields, children)


def _scalar(event: yaml.ScalarEvent) -> object:
    text = event.value
    if event.style or event.tag:
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text, text)


def _merge(key: yaml.Event, value: object) -> dict[str, object]:
    """The fields that `<<` brings in. Of several mappings, the first wins."""
    mappings = value if isinstance(value, list) else [value]
    if not all(isinstance(mapping, dict) for mapping in mappings):
        raise Unreadable(key, "<< takes a mapping, or a list of them")
    return {name: field for mapping in reversed(mappings) for name, field in mapping.items()}


def _holding(value: object, children: list[Node]) -> Node:
    height = 1 + max((child.height for child in children), default=0)
    return Node(value, 2 + sum(child.size for child in children), height)


def _check_depth(event: yaml.Event, depth: int) -> None:
    if depth > DEEPEST:
        raise Unreadable(event, f"the command is nested more than {DEEPEST} deep")


def _lines_down(event: yaml.Event) -> int:
    return event.start_mark.line if event.start_mark else 0
