"""The CloudEvents envelope: reading commands in structured or binary mode, and writing events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jiter
import orjson
from pydantic_core import from_json, to_json

from allotter import limits
from allotter.commands import Command
from allotter.decisions import Decision

Headers = Sequence[tuple[str, bytes | None]]
_LONGEST_ATTRIBUTE = 4 * limits.NAME_LENGTH


@dataclass(slots=True)
class Envelope:
    """One record of a command log. If it could not be read, `fault` says why, and what is missing is empty."""

    offset: int
    time: int  # milliseconds since 1970
    source: str = ""
    id: str = ""
    type: str = ""
    data: object = None
    fault: str | None = None


def read_record(value: bytes | None, headers: Headers, offset: int, time: int) -> Envelope:
    """Read a record of a commands topic. Never raises: every record gets a decision."""
    attributes: dict[str, Any] = {}
    try:
        if headers:
            attributes = {key[3:]: (text or b"").decode() for key, text in headers if key.startswith("ce_")}
        if value is None and not attributes:
            raise ValueError("the record's value is null")
        if value and len(value) > limits.RECORD_BYTES:
            raise ValueError(f"the record is {len(value)} bytes, and the limit is {limits.RECORD_BYTES}")
        if "specversion" in attributes or "type" in attributes:
            attributes["data"] = _parse_json(value) if value else None
            return read_event(attributes, offset, time)
        return read_event(_parse_json(value or b""), offset, time)
    except UnicodeDecodeError:
        return _faulty({}, offset, time, "a ce_ header is not UTF-8")
    except ValueError as error:
        return _faulty(attributes, offset, time, str(error))


def read_event(event: object, offset: int, time: int) -> Envelope:
    """Read a command event that is already parsed from JSON."""
    if not isinstance(event, dict):
        return Envelope(offset, time, fault=f"the record is {to_json(event).decode():.40}, not a JSON object")
    source, identifier, kind = event.get("source", ""), event.get("id", ""), event.get("type", "")
    are_text, most = type(source) is type(identifier) is type(kind) is str, _LONGEST_ATTRIBUTE
    if not (are_text and 0 < len(source) <= most and 0 < len(identifier) <= most and 0 < len(kind) <= most):
        name = next(name for name in ("type", "id", "source") if not _is_attribute(event.get(name)))
        return _faulty(event, offset, time, f"the event needs {name!r}: 1 to {most} characters of text")
    if event.get("specversion") != "1.0":
        return _faulty(event, offset, time, "the event needs 'specversion' to be \"1.0\"")
    return Envelope(offset, time, source, identifier, kind, event.get("data"))


def command_event(command: Command, *, source: str, id: str) -> dict[str, Any]:
    data = command.model_dump(mode="json", exclude_unset=True)
    return {"specversion": "1.0", "id": id, "source": source, "type": command.TYPE, "data": data}


def encode(event: Mapping[str, Any]) -> bytes:
    try:
        return orjson.dumps(event)
    except TypeError:  # a caller's metadata may hold integers beyond 64 bits, which orjson refuses
        return to_json(event)


def decode_decision(value: bytes | str) -> Decision:
    decision: Decision = from_json(value)
    return decision


def _parse_json(value: bytes) -> object:
    try:
        return jiter.from_json(value, allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"the record is not valid JSON: {error}") from None


def _is_attribute(value: object) -> bool:
    return type(value) is str and 0 < len(value) <= _LONGEST_ATTRIBUTE


def _faulty(event: Mapping[str, Any], offset: int, time: int, fault: str) -> Envelope:
    """Keep what can be read, so that the sender can find the rejection."""
    source, identifier, kind = (
        event[name] if _is_attribute(event.get(name)) else "" for name in ("source", "id", "type")
    )
    return Envelope(offset, time, source, identifier, kind, fault=fault)
