"""From a command, or a partial event, to the record that is sent."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from pydantic_core import to_jsonable_python

from allotter import limits
from allotter.commands import Command
from allotter.envelope import UNHURRIED, Headers, command_event, read_event
from allotter.errors import AllotterError

# A model of `allotter.commands`, or an event with at least `type` and `data`.
Sendable = Command | Mapping[str, Any]
Record = tuple[bytes | None, Headers]

DEFAULT_SOURCE = "/python"
CLI_SOURCE = "/cli"


class Outgoing(NamedTuple):
    source: str
    id: str
    value: bytes


def fresh_id() -> str:
    return secrets.token_hex(12)


def unhurried_id() -> str:
    """For a heartbeat that no one waits for. It is as random as any other, in fewer characters."""
    return secrets.token_urlsafe(12) + UNHURRIED


def prepare(command: Sendable, source: str, id: str | None = None) -> Outgoing:
    """Fill in what the event lacks. Its `data` is for the allocator to judge."""
    id = fresh_id() if id is None else id
    if isinstance(command, Command):
        event = command_event(command, source=source, id=id)
    else:
        event = {"specversion": "1.0", "id": id, "source": source, **command}
    # The rejection of an event with a faulty id or source could not be told from anyone else's.
    if fault := read_event(event, 0, 0).fault:
        raise AllotterError(fault)
    try:
        value = msgspec.json.encode(event, enc_hook=to_jsonable_python)  # a dictionary may hold models or paths
    except (TypeError, ValueError, RecursionError) as error:
        raise AllotterError(f"the command cannot be written as JSON: {error}") from None
    if len(value) > limits.RECORD_BYTES:
        raise AllotterError(f"the command is {len(value)} bytes, and the limit is {limits.RECORD_BYTES}")
    return Outgoing(event["source"], event["id"], value)
