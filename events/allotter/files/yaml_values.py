"""PyYAML's loader, held to what JSON can say.

Its own rules read `no` as false, `1:30` as 90 and `010` as 8, keep the last of two equal keys, and let aliases multiply
without bound. Here an unquoted word is text unless it is true, false, null or a plain decimal number.
"""

import re
from itertools import pairwise
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import BaseResolver

from allotter.amounts import comma_fault
from allotter.files.text import DEEPEST

_TAG = "tag:yaml.org,2002:"
_WORD = re.compile(  # each group is named after its tag
    r"(?P<null>|~|null|Null|NULL)|(?P<bool>true|True|TRUE|false|False|FALSE)|(?P<merge><<)|(?P<int>0|-?[1-9][0-9]{0,99})"
    r"|(?P<float>-?(?:0|[1-9][0-9]{0,99})?\.[0-9]+(?:[eE][-+][0-9]{1,2})?)"
)
_NAME_FIELDS = frozenset({
    "id", "source", "name", "user", "queue", "role", "from_role", "principal", "profile", "function", "host",
    "provider", "colocate", "device", "booking",
})  # fmt: skip
_NAME_LISTS = frozenset({"names", "hosts", "traits", "without", "align", "aliases"})


def unreadable(place: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


class Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """`anchors` outlives the loader, so that a file can be read a piece at a time."""

    def __init__(self, text: str, anchors: dict[str, yaml.Node]) -> None:
        CParser.__init__(self, text.encode())
        SafeConstructor.__init__(self)
        BaseResolver.__init__(self)
        self.anchors = anchors

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            return super().compose_node(parent, index)
        if event.tag not in (None, f"{_TAG}str"):
            raise unreadable(event, f"the tag {event.tag!r:.60} has no meaning in a command")
        # An anchor is set once its node is whole, so that no alias names a broken node, or one that holds it.
        anchor, event.anchor = event.anchor, None
        node: Any = super().compose_node(parent, index)
        if isinstance(node, yaml.MappingNode):
            check_keys(node)
            _check_commas(node)
        if anchor:
            self.anchors[anchor] = node
        return node

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        word = kind is yaml.ScalarNode and implicit[0] and _WORD.fullmatch(value)
        return f"{_TAG}{word.lastgroup if word else 'str'}"

    def value_of(self, node: yaml.Node, path: tuple[str, ...] = ()) -> Any:
        """`path` is the keys above the node, with "-" for an item of a list."""
        if isinstance(node, yaml.SequenceNode):
            return [self.value_of(item, (*path, "-")) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            self.flatten_mapping(node)
            return {key.value: self.value_of(value, (*path, key.value)) for key, value in node.value}
        if node.tag.endswith((":str", ":merge")) or (node.tag.endswith((":int", ":float")) and _holds_text(path)):
            return node.value
        return self.construct_object(node)


def expanded_size(node: yaml.Node, most: int) -> int:
    """About its length as JSON, with aliases written out. Counting stops once it is past `most`."""
    size, level = 0, [node]
    for _ in range(DEEPEST + 1):
        size += sum(len(one.value) + 1 for one in level)
        if size > most:
            return size
        mappings = (pair for one in level if isinstance(one, yaml.MappingNode) for pair in one.value)
        lists = (one.value for one in level if isinstance(one, yaml.SequenceNode))
        level = [child for group in (*mappings, *lists) for child in group]
        if not level:
            return size
    raise RecursionError


def check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise unreadable(key, "a key must be plain text")
        if key.value in seen:
            raise unreadable(key, f"the key {key.value!r:.60} is given twice")
        seen.add(key.value)


def _check_commas(mapping: yaml.MappingNode) -> None:
    """Within braces, `{gpu: 0,5}` has a key 5 with no value, and `{cpu:2}` has a key `cpu:2` with none."""
    pairs: list[Any] = [(None, None), *mapping.value]
    for (_, before), (key, value) in pairwise(pairs):
        if value.value or not value.tag.endswith(":null") or key.style or not mapping.flow_style:
            continue
        follows_comma = isinstance(before, yaml.ScalarNode) and before.end_mark.index + 1 == key.start_mark.index
        if follows_comma and (fault := comma_fault(f"{before.value},{key.value}")):
            raise unreadable(key, fault)
        if ":" in key.value and key.end_mark.index == value.start_mark.index:
            raise unreadable(key, f"a space must follow the colon: write {key.value.replace(':', ': ', 1)!r:.60}")


def _holds_text(path: tuple[str, ...]) -> bool:
    """Whether a command has a name or a label there, which is kept as it is written: 12.10 is not 12.1."""
    great, parent, key = ("", "", "", *path)[-3:]
    if key == "-":
        is_text = parent in _NAME_LISTS or great in ("labels", "resources") or parent == "total"
    else:
        is_text = parent == "labels" or (key in _NAME_FIELDS and parent != "resources")
    return is_text and "metadata" not in path[:-1]
