"""Reading a request's body. Routes do it themselves, so that nothing is read for a caller with no token."""

import re
from codecs import BOM_UTF8
from typing import Any
from urllib.parse import unquote

from fastapi import Request
from starlette.requests import ClientDisconnect

from allotter import limits
from allotter.client.gateway.limits import BATCH_COMMANDS, BODY_BYTES
from allotter.commands import Command, parse_command
from allotter.envelope import parse_json, read_event
from allotter_services.gateway.problems import Refused

STRUCTURED = "application/cloudevents+json"
_EVENT_FIELDS = ("type", "data", "id", "specversion")
_ATTRIBUTES = ("specversion", "type", "source", "id")


async def read_object(request: Request) -> dict[str, Any]:
    if not isinstance(document := await _read_json(request), dict):
        raise Refused(422, "invalid", "the body should be one JSON object")
    return document


async def read_batch(request: Request) -> list[object]:
    if not isinstance(document := await _read_json(request), list):
        raise Refused(422, "invalid", "the body should be a JSON list of events")
    if len(document) > BATCH_COMMANDS:
        raise Refused(413, "too_large", f"the batch has {len(document)} events, and the limit is {BATCH_COMMANDS}")
    return document


async def read_command(request: Request) -> tuple[Command, str | None]:
    """The command in a body, and the id that it is to have in the log. The media type decides the mode."""
    media_type = _media_type(request)
    if media_type == STRUCTURED:
        return command_in(await read_object(request))
    if media_type.startswith("application/cloudevents"):
        raise Refused(415, "not_json", f"send each event by itself, as {STRUCTURED}, or a list of them to /batch")
    if any(name.startswith("ce-") for name in request.headers):
        return _read_cloud_event(await _binary_event(request))
    return _read_short_event(await read_object(request))


def command_in(event: object) -> tuple[Command, str | None]:
    """An event that has a `source` is a whole CloudEvent."""
    if not isinstance(event, dict):
        raise Refused(422, "invalid", "an event should be a JSON object")
    return _read_cloud_event(event) if "source" in event else _read_short_event(event)


def _read_short_event(event: dict[str, Any]) -> tuple[Command, str | None]:
    kind, identifier = event.get("type"), event.get("id")
    if "source" in event:
        raise Refused(422, "invalid", f"source: leave it out, or send a whole CloudEvent as {STRUCTURED}")
    if unknown := [field for field in event if field not in _EVENT_FIELDS]:
        raise Refused(422, "invalid", f"{unknown[0]!r:.60}: unknown field; an event has type, data and id")
    if not isinstance(kind, str):
        raise Refused(422, "invalid", "type: is required, such as allotter.allocation.request")
    if event.get("specversion", "1.0") != "1.0":
        raise Refused(422, "invalid", 'specversion: should be "1.0"')
    if identifier is not None and not (isinstance(identifier, str) and 0 < len(identifier) <= limits.NAME_LENGTH):
        raise Refused(422, "invalid", f"id: should be text of 1 to {limits.NAME_LENGTH} characters")
    return parse_command(kind, event.get("data")), identifier


def _read_cloud_event(event: dict[str, Any]) -> tuple[Command, str]:
    """The log's `source` must be the caller, so the event's own goes into the id, to keep two sources' ids apart."""
    envelope = read_event(event, 0, 0)
    if envelope.fault:
        raise Refused(422, "invalid", envelope.fault)
    if " " in envelope.source:
        raise Refused(422, "invalid", "source: should be a URI reference, which has no spaces")
    if len(envelope.source) > limits.NAME_LENGTH or len(envelope.id) > limits.NAME_LENGTH:
        raise Refused(422, "invalid", f"source and id: each should be at most {limits.NAME_LENGTH} characters")
    return parse_command(envelope.type, envelope.data), f"{envelope.source} {envelope.id}"


async def _binary_event(request: Request) -> dict[str, Any]:
    headers = request.headers
    try:
        event = {name: _header_value(headers[f"ce-{name}"]) for name in _ATTRIBUTES if f"ce-{name}" in headers}
    except UnicodeDecodeError:
        raise Refused(400, "unreadable", "a ce- header is not percent-encoded UTF-8") from None
    has_body = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > 0
    return {**event, "data": await read_object(request) if has_body else None}


def _header_value(text: str) -> str:
    """As CloudEvents' HTTP binding asks: undo any double quotes, and then the percent-encoding."""
    if quoted := re.fullmatch(r'"(.*)"', text):
        text = re.sub(r"\\(.)", r"\1", quoted[1])
    return unquote(text, errors="strict")


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _read_json(request: Request) -> object:
    # A form can send no JSON type, and a script on another origin must ask first.
    if not (_media_type(request) == "application/json" or _media_type(request).endswith("+json")):
        raise Refused(415, "not_json", "send the header `Content-Type: application/json`")
    try:
        return parse_json(bytes(await _read_bounded(request)).removeprefix(BOM_UTF8), "the body")
    except ValueError as error:
        raise Refused(400, "unreadable", str(error)) from None


async def _read_bounded(request: Request) -> bytearray:
    too_large = Refused(413, "too_large", f"the body is over the limit of {BODY_BYTES} bytes")
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise Refused(400, "unreadable", "the connection closed before the body ended") from None
    return body
