"""The AsyncAPI 3 document: a pool's topics, and the events on each."""

from importlib.metadata import version
from typing import Any

from allotter.topics import Topics
from allotter_services.schemas.events import Schema, short_name

_ABOUT = """\
An event-sourced allocator for clusters. Each pool has its own topics, of one partition each, and every record is one \
CloudEvents 1.0 event in JSON, of up to 8 MiB. The operations are the allocator's: it receives commands, and sends \
decisions. The codes of a decision's `reason` are in reason-codes.json.
"""
_ABOUT_COMMANDS = """\
Any producer may write here; keys are not read. A command may also come in binary mode, with its attributes in `ce_` \
headers and its `data` as the value. An unknown field in `data` is an error. Every record gets exactly one decision \
with `reply: true`, whose `causesource` and `causeid` are the command's `source` and `id`. A duplicate's reply is \
`command.ignored`, with the id of the first reply in `reason.first_reply`.
"""
_ABOUT_DECISIONS = """\
The source of truth. Read it with `isolation.level=read_committed`, and ignore the fields, types and reason codes that \
you do not know. A position is a decision's `id`, which is not a Kafka offset.
"""


def asyncapi_document(commands: dict[str, Schema], decisions: dict[str, Schema]) -> dict[str, Any]:
    topics = Topics("{pool}")
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "allotter",
            "version": version("allotter"),
            "description": _ABOUT.strip(),
            "license": {"name": "Apache-2.0"},
        },
        "defaultContentType": "application/cloudevents+json",
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": {
            "commands": _channel(topics.commands, _ABOUT_COMMANDS, commands),
            "decisions": _channel(topics.decisions, _ABOUT_DECISIONS, decisions),
        },
        "operations": {
            "receiveCommands": {
                "action": "receive",
                "channel": {"$ref": "#/channels/commands"},
                "reply": {"channel": {"$ref": "#/channels/decisions"}},
            },
            "sendDecisions": {"action": "send", "channel": {"$ref": "#/channels/decisions"}},
        },
    }


def _channel(address: str, about: str, schemas: dict[str, Schema]) -> dict[str, Any]:
    return {
        "address": address,
        "description": about.strip(),
        "parameters": {"pool": {"description": "The pool's name.", "default": "default"}},
        "bindings": {"kafka": {"partitions": 1}},
        "messages": {short_name(kind): _message(kind, schema) for kind, schema in schemas.items()},
    }


def _message(kind: str, schema: Schema) -> dict[str, Any]:
    correlated_by = "causeid" if "causeid" in schema["properties"] else "id"
    return {
        "name": kind,
        "summary": schema["description"],
        "correlationId": {"location": f"$message.payload#/{correlated_by}"},
        "payload": {"$ref": f"./{short_name(kind)}.schema.json"},
    }
