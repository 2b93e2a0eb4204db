"""From the values in a file to commands: as records to publish, or as envelopes to decide."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

from msgspec import Struct, field
from msgspec.json import encode

from allotter import limits
from allotter.commands import COMMANDS
from allotter.commands.parsing import suggestion
from allotter.envelope import Envelope, read_event, read_record
from allotter.files.exported import Record, unpack_record
from allotter.files.layouts import read_items
from allotter.files.text import TOO_LONG, FilePath, Item, open_text
from allotter.standard_types import standard_types
from allotter.times import parse_time
from allotter.topics import check_pool_name

_ATTRIBUTES = frozenset(
    {
        "specversion",
        "id",
        "source",
        "type",
        "time",
        "offset",
        "data",
        "data_base64",
        "subject",
        "datacontenttype",
        "dataschema",
    }
)
_EXTENSION = re.compile(r"[a-z0-9]+")
_OFFSET = re.compile(r"[0-9]{1,19}")


class Entry(Struct):
    """One command of a file. If it cannot be read, `fault` says why."""

    line: int
    event: dict[str, Any] = field(default_factory=dict)
    time: int | None = None
    offset: int | None = None
    exported_from: str | None = None  # a pool's name
    record: Record | None = None  # an exported record that is not a plain event
    fault: str | None = None

    def to_record(self, *, source: str, id: str) -> Record:
        """What to publish. `source` and `id` stand in for those that the file leaves out."""
        return self.record or Record(encode(self._filled(source, id)))

    def to_envelope(self, *, source: str, id: str, offset: int, time: int) -> Envelope:
        if self.record:
            return read_record(*self.record, offset, time)
        if self.fault:
            envelope = read_event(self._filled(source, id), offset, time)
            return replace(envelope, data=None, fault=f"line {self.line}: {self.fault}")
        if "data_base64" in (event := self.event):
            return read_event(self._filled(source, id), offset, time)
        return Envelope(
            offset, time, event.get("source", source), event.get("id", id), event["type"], event.get("data")
        )

    def _filled(self, source: str, id: str) -> dict[str, Any]:
        return {"specversion": "1.0", "id": id, "source": source, **self.event}


def read_entries(path: FilePath) -> Iterator[Entry]:
    """Stream a file, or standard input for `-`. A bad line is an entry with a `fault`, and reading goes on."""
    with open_text(path) as stream:
        yield from entries_in(stream)


def entries_in(stream: TextIO) -> Iterator[Entry]:
    for item in read_items(stream):
        entry = Entry(item.line, fault=item.fault)
        try:
            if not item.fault:
                _fill(entry, item)
        except ValueError as error:
            entry.fault = str(error)
        yield entry


def _fill(entry: Entry, item: Item) -> None:
    """What is read before a fault stays in the entry, so that the rejection can name the command."""
    if not isinstance(item.value, dict):
        raise ValueError(f"{encode(item.value).decode():.40} is not an object with 'type' and 'data'")
    event = entry.event = item.value
    if type(event.get("id")) is int:
        event["id"] = str(event["id"])
    if type(event.get("specversion")) is float:
        event["specversion"] = str(event["specversion"])
    entry.time, entry.offset = _time(event.get("time")), _offset(event.pop("offset", None))
    if "exportedfrom" in event:
        entry.exported_from = check_pool_name(str(event.pop("exportedfrom"))[:100])
    elif type(data := event.get("data")) is dict:
        _names_as_text(data)
    if "record" in event and "data" not in event:
        entry.record = unpack_record(event["record"])
    elif item.size > limits.RECORD_BYTES:
        raise ValueError(TOO_LONG)
    else:
        _check_attributes(event)


def _names_as_text(data: dict[str, Any]) -> None:
    """A job's number or a user's is often written bare in JSON. An export is left as the allocator saw it."""
    for name in ("name", "user", "queue"):
        if type(data.get(name)) is int:
            data[name] = str(data[name])
    if type(names := data.get("names")) is list:
        data["names"] = [str(name) if type(name) is int else name for name in names]


def _check_attributes(event: dict[str, Any]) -> None:
    if not event.keys() <= _ATTRIBUTES and "causeoffset" not in event:  # a decision is read as an entry too
        for name in sorted(event.keys() - _ATTRIBUTES):
            _check_extension(name, event)
    if fault := read_event({"specversion": "1.0", "id": "-", "source": "-", **event}, 0, 0).fault:
        raise ValueError(fault)


def _check_extension(name: str, event: dict[str, Any]) -> None:
    """A whole CloudEvent may have further attributes, but a slip of indentation must not drop a constraint."""
    if name.lower() in _ATTRIBUTES:
        raise ValueError(f"{name!r} must be written {name.lower()!r}")
    command = COMMANDS.get(str(event.get("type")))
    if command and name in command.model_fields:
        raise ValueError(f"{name!r} belongs inside 'data'")
    if any(name in (known, *kind.aliases) for known, kind in standard_types().items()):
        raise ValueError(f"{name!r} belongs inside 'data', under 'resources'")
    if "specversion" not in event or not _EXTENSION.fullmatch(name) or isinstance(event[name], dict | list):
        hint = suggestion(name, _ATTRIBUTES - event.keys()) or "; a command's fields belong inside 'data'"
        raise ValueError(f"{name!r:.60} is not an attribute of a command{hint}")


def _time(given: object) -> int | None:
    if given is None:
        return None
    if not isinstance(given, str):
        raise ValueError(f"time: {given!r:.60} is not a time such as 2026-01-01T00:00:00Z")
    try:
        return parse_time(given)
    except ValueError as error:
        raise ValueError(f"time: {error}") from None


def _offset(given: object) -> int | None:
    if given is None:
        return None
    if not _OFFSET.fullmatch(str(given)):
        raise ValueError(f"offset: {given!r:.60} is not a whole number")
    return int(str(given))
