"""An example of each event: the commands of a short story, and what the rules really decide on them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from allotter.files import read_entries, read_envelopes
from allotter_services.codec.engine import Engine


def events_of(story: Path) -> Iterator[Mapping[str, Any]]:
    """Each command of the file, followed by its decisions."""
    engine = Engine("default")
    for _, command in read_envelopes(read_entries(story)):
        # No command makes a timer fail, so the story says where one is to have failed.
        failures = [("ALLOCATION", command.id.removeprefix("fails:"))] if command.id.startswith("fails:") else []
        command.source, command.id = "/ci", f"r-{command.offset + 1}"
        yield {"specversion": "1.0", "id": command.id, "source": "/ci", "type": command.type, "data": command.data}
        yield from engine.decide(command, failures)


def first_of_each_type(story: Path) -> dict[str, Mapping[str, Any]]:
    examples: dict[str, Mapping[str, Any]] = {}
    for event in events_of(story):
        examples.setdefault(event["type"], event)
    return examples
