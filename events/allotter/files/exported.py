"""The exported form of a commands topic: one line for each record, from which it is decided just as it was.

A command is its CloudEvent, with the record's `offset`, the broker's append time as `time`, and the pool as
`exportedfrom`. A record that cannot be written so is kept byte for byte under `record`.
"""

from base64 import b64decode, b64encode
from typing import Any, NamedTuple

from allotter import limits
from allotter.envelope import Headers, encode, read_record
from allotter.files.json_items import json_item
from allotter.times import format_time


class Record(NamedTuple):
    """What a Kafka record holds."""

    value: bytes | None
    headers: Headers = ()


def export_record(pool: str, value: bytes | None, headers: Headers, offset: int, time: int) -> bytes:
    """One line of JSON, without its line end."""
    envelope = read_record(value, headers, offset, time)
    place = {"time": format_time(time), "offset": str(offset), "exportedfrom": pool}
    named = {name: text for name in ("id", "source", "type") if (text := getattr(envelope, name))}
    if envelope.fault is None:
        line = encode({"specversion": "1.0", **named, **place, "data": envelope.data})
        if _reads_back(line, envelope.data):
            return line
    record = {"value": _pack(value), "headers": [[name, _pack(text)] for name, text in headers]}
    return encode({**named, **place, "record": record})


def unpack_record(record: Any) -> Record:
    try:
        headers = [(str(name), _unpack(text)) for name, text in record.get("headers", [])]
        return Record(_unpack(record["value"]), headers)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("'record' is not as `allotter export commands` writes it") from None


def _reads_back(line: bytes, data: object) -> bool:
    """It does not if it holds a number such as 1e999, or if the envelope takes it past a limit of size or depth."""
    item = json_item(line.decode(), 1)
    return item.size <= limits.RECORD_BYTES and isinstance(item.value, dict) and item.value["data"] == data


def _pack(content: bytes | None) -> str | dict[str, str] | None:
    if content is None:
        return None
    text = content.decode(errors="surrogateescape")
    return text if text.isprintable() else {"base64": b64encode(content).decode()}


def _unpack(packed: Any) -> bytes | None:
    if packed is None:
        return None
    return packed.encode() if isinstance(packed, str) else b64decode(packed["base64"], validate=True)
