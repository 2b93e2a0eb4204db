"""Reading a request's body. Routes do it themselves, so that nothing is read for a caller with no token."""

from typing import Any

from fastapi import Request
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from allotter import limits
from allotter.commands import Command, parse_command
from allotter_services.gateway.problems import Refused

BODY_BYTES = 2**20
# A form can send none of these, and a script on another origin must ask first.
_MEDIA_TYPES = ("application/json", "application/cloudevents+json")
_EVENT_FIELDS = ("type", "data", "id", "specversion")


async def read_object(request: Request) -> dict[str, Any]:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() not in _MEDIA_TYPES:
        raise Refused(415, "not_json", "send the header `Content-Type: application/json`")
    try:
        document = from_json((await _read_bounded(request)).decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        raise Refused(400, "unreadable", f"the body is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise Refused(422, "invalid", "the body should be one JSON object")
    return document


async def read_command(request: Request) -> tuple[Command, str | None]:
    """The command in an event, and the id that the caller gave it."""
    event = await read_object(request)
    kind, identifier = event.get("type"), event.get("id")
    if "source" in event:
        raise Refused(422, "invalid", "source: leave it out; the gateway records the caller there")
    if unknown := [field for field in event if field not in _EVENT_FIELDS]:
        raise Refused(422, "invalid", f"{unknown[0]!r:.60}: unknown field; an event has type, data and id")
    if not isinstance(kind, str):
        raise Refused(422, "invalid", "type: is required, such as allotter.allocation.request")
    if event.get("specversion", "1.0") != "1.0":
        raise Refused(422, "invalid", 'specversion: should be "1.0"')
    if identifier is not None and not (isinstance(identifier, str) and 0 < len(identifier) <= limits.NAME_LENGTH):
        raise Refused(422, "invalid", f"id: should be text of 1 to {limits.NAME_LENGTH} characters")
    return parse_command(kind, event.get("data")), identifier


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
