"""The line on which a command's tree names each queue."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import yaml

from allotter.files import display_name, open_text

_MOST_LINES = 50_000


@dataclass
class Source:
    """Where a command begins."""

    path: str
    line: int

    @property
    def name(self) -> str:
        return display_name(self.path)

    def line_of(self, queue: str) -> int:
        """The command's own line if the queue comes from an alias, or from a pipe, which cannot be read again."""
        return self._lines.get(queue, self.line)

    @cached_property
    def _lines(self) -> dict[str, int]:
        lines: dict[str, int] = {}
        if self.path == "-" or not Path(self.path).is_file():
            return lines
        with open_text(self.path) as stream:
            text = "".join(islice(stream, self.line - 1, self.line - 1 + _MOST_LINES))
        with suppress(yaml.YAMLError, UnicodeError):
            for keys, line in _keys(text):
                if keys[0] == "data" and len(keys) % 2 and set(keys[1::2]) == {"queues"}:
                    lines[".".join(keys[2::2])] = self.line + line
        return lines


def _keys(text: str) -> Iterator[tuple[list[str], int]]:
    """Each key within the first mapping of YAML or JSON, after the keys above it, and its line from 0."""
    open_keys: list[str | None] = []  # for each open collection, the key whose value is being read
    is_mapping: list[bool] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping.append(isinstance(event, yaml.MappingStartEvent))
            open_keys.append(None)
        elif isinstance(event, yaml.ScalarEvent) and is_mapping[-1:] == [True] and open_keys[-1] is None:
            open_keys[-1] = event.value
            yield [key for key in open_keys if key is not None], event.start_mark.line if event.start_mark else 0
        elif isinstance(event, yaml.CollectionEndEvent | yaml.NodeEvent):
            if isinstance(event, yaml.CollectionEndEvent):
                del is_mapping[-1], open_keys[-1]
            if True not in is_mapping:
                return
            open_keys[-1] = None
