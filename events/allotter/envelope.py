"""The CloudEvents envelope: reading commands in structured or binary mode, and writing events.

A replay must give each fault word for word, so none quotes a library or depends on the depth of the stack.
"""

from array import array
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import msgspec

from allotter import limits
from allotter.decisions import Decision

if TYPE_CHECKING:
    from allotter.commands import Command

Headers = Sequence[tuple[str, bytes | None]]

# For every record whose value is a whole event.
STRUCTURED_HEADERS: Headers = (("content-type", b"application/cloudevents+json"),)
JSON_DEPTH = 200
# No one waits for a renewal or an unchanged report whose id ends with this, so its decision may come this much later.
UNHURRIED, UNHURRIED_SECONDS = "~", 5

_LONGEST_ATTRIBUTE = 4 * limits.NAME_LENGTH
_TOO_SHORT_TO_NEST = 2 * JSON_DEPTH
_JSON_FORMATS = (b"application/cloudevents+json", b"application/cloudevents")
_JSON_KINDS = {list: "a list", str: "a string", bool: "true or false", type(None): "null"}
_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NEITHER_BRACKET_NOR_QUOTE = bytes(set(range(256)) - set(b'[{]}"'))

_decode = msgspec.json.Decoder().decode
# Slower, but it reads 1e999 as infinity, so that the rejection can name the field and reach its sender.
_decode_overflowing = msgspec.json.Decoder(float_hook=float).decode
_encode = msgspec.json.Encoder().encode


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
    try:
        if not headers or headers == STRUCTURED_HEADERS or not _is_binary(headers):
            if value is None:
                raise ValueError("the record's value is null")
            return read_event(parse_json(value), offset, time)
        if not all(_is_utf8(text) for key, text in headers if key.startswith("ce_")):
            raise ValueError("a ce_ header is not UTF-8")
        data = parse_json(value) if value else None
        return read_event(_header_attributes(headers) | {"data": data}, offset, time)
    except ValueError as error:
        return _faulty(_header_attributes(headers), offset, time, str(error))


def read_event(event: object, offset: int, time: int) -> Envelope:
    """Read a command event that is already parsed from JSON."""
    if not isinstance(event, dict):
        kind = _JSON_KINDS.get(type(event), "a number")
        return Envelope(offset, time, fault=f"the record is {kind}, not a JSON object")
    source, identifier, kind = event.get("source", ""), event.get("id", ""), event.get("type", "")
    are_text, most = type(source) is type(identifier) is type(kind) is str, _LONGEST_ATTRIBUTE
    if not (are_text and 0 < len(source) <= most and 0 < len(identifier) <= most and 0 < len(kind) <= most):
        name = next(name for name in ("type", "id", "source") if not _is_attribute(event.get(name)))
        return _faulty(event, offset, time, f"the event needs {name!r}: 1 to {most} characters of text")
    if event.get("specversion") != "1.0":
        return _faulty(event, offset, time, "the event needs 'specversion' to be \"1.0\"")
    if "data_base64" not in event:
        return Envelope(offset, time, source, identifier, kind, event.get("data"))
    try:
        return Envelope(offset, time, source, identifier, kind, _unpack_data(event))
    except ValueError as error:
        return _faulty(event, offset, time, str(error))


def parse_json(value: bytes, what: str = "the record") -> object:
    """JSON from outside, within the limits of size and depth. Raises ValueError with a sentence about `what`."""
    if len(value) > _TOO_SHORT_TO_NEST:
        if len(value) > limits.RECORD_BYTES:
            raise ValueError(f"{what} is {len(value)} bytes, and the limit is {limits.RECORD_BYTES}")
        if nests_too_deep(value):
            raise ValueError(f"{what} nests deeper than the limit of {JSON_DEPTH} levels")
    try:
        try:
            return _decode(value)
        except msgspec.ValidationError:
            return _decode_overflowing(value)
    except ValueError:
        raise ValueError(f"{what} is not valid JSON") from None


def command_event(command: "Command", *, source: str, id: str) -> dict[str, Any]:
    data = command.model_dump(mode="json", exclude_unset=True)
    return {"specversion": "1.0", "id": id, "source": source, "type": command.TYPE, "data": data}


def encode(event: Mapping[str, Any]) -> bytes:
    return _encode(event)


def decode_decision(value: bytes | str) -> Decision:
    decision: Decision = _decode(value)
    return decision


def _is_binary(headers: Headers) -> bool:
    """A CloudEvents `content-type` means structured mode, even beside `ce_` headers. So does the lack of those."""
    by_name = {key.lower(): text for key, text in headers}
    media_type = (by_name.get("content-type") or b"").partition(b";")[0].strip().lower()
    if not media_type.startswith(b"application/cloudevents"):
        return any(key in ("ce_specversion", "ce_type") for key, _ in headers)
    if media_type not in _JSON_FORMATS:
        given = media_type.decode("ascii", "replace")
        raise ValueError(f"content-type is {given!r:.100}; send each event by itself, as application/cloudevents+json")
    return False


def _header_attributes(headers: Headers) -> dict[str, Any]:
    named = ("ce_specversion", "ce_id", "ce_source", "ce_type")
    return {key[3:]: text.decode() for key, text in headers if key in named and text and _is_utf8(text)}


def _is_utf8(text: bytes | None) -> bool:
    return not text or text.isascii() or text.decode(errors="ignore").encode() == text


def _unpack_data(event: Mapping[str, Any]) -> object:
    if event["data_base64"] is None:
        return event.get("data")
    if event.get("data") is not None:
        raise ValueError("the event has both 'data' and 'data_base64'")
    try:
        content = b64decode(event["data_base64"], validate=True)
    except (TypeError, ValueError):
        raise ValueError("'data_base64' is not Base64") from None
    return parse_json(content, "what 'data_base64' holds") if content else None


def nests_too_deep(value: bytes) -> bool:
    if value.count(b"[") + value.count(b"{") <= JSON_DEPTH:
        return False
    unescaped = value.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_BRACKETS_AS_STEPS, _NEITHER_BRACKET_NOR_QUOTE).replace(b'""', b"")
    outside_strings = b"".join(marks.split(b'"')[::2])
    return max(accumulate(array("b", outside_strings)), default=0) > JSON_DEPTH


def _is_attribute(value: object) -> bool:
    return type(value) is str and 0 < len(value) <= _LONGEST_ATTRIBUTE


def _faulty(event: Mapping[str, Any], offset: int, time: int, fault: str) -> Envelope:
    """Keep what can be read, so that the sender can find the rejection."""
    source, identifier, kind = (
        event[name] if _is_attribute(event.get(name)) else "" for name in ("source", "id", "type")
    )
    return Envelope(offset, time, source, identifier, kind, fault=fault)
