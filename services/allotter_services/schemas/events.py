"""The JSON Schema of each whole event. Draft 7, which AsyncAPI and most code generators read."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from allotter import decisions, limits
from allotter.commands import COMMANDS, Tick

Schema = dict[str, Any]

_ATTRIBUTE = {"type": "string", "minLength": 1, "maxLength": 4 * limits.NAME_LENGTH}
_COMMAND_ATTRIBUTES = {
    "id": _ATTRIBUTE | {"description": "With `source`, it identifies the command. A duplicate has no second effect."},
    "source": _ATTRIBUTE | {"description": "Names the sender, as a URI reference such as /ci."},
}
_DECISION_ATTRIBUTES: dict[str, Schema] = {
    "id": {"pattern": "^[1-9][0-9]*$", "description": "Its place in the pool's log: from 1, with no gap."},
    "source": {"pattern": "^/allotter/", "description": "/allotter/ and the pool's name."},
    "subject": {"description": "The name that it concerns."},
    "time": {"format": "date-time", "description": "When the broker appended its command. It never runs backwards."},
    "causeid": {"description": "The `id` of the command that led to it; empty if that could not be read."},
    "causesource": {"description": "The `source` of that command; empty if that could not be read."},
    "causeoffset": {"pattern": "^[0-9]+$", "description": "That command's offset in the commands topic."},
    "reply": {"description": "True on the one decision that answers the command itself."},
    "causelast": {"description": "True on the last decision that the command led to."},
    "engine": {"description": "The version of the rules that decided it."},
}


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def short_name(kind: str) -> str:
    return kind.removeprefix("allotter.")


def command_schemas() -> dict[str, Schema]:
    """By the event's type."""
    attributes = {"specversion": {"type": "string", "const": "1.0"}, **_COMMAND_ATTRIBUTES}
    return {
        kind: _event(kind, attributes, [*attributes, "type", *(() if model is Tick else ("data",))], model)
        for kind, model in COMMANDS.items()
    }


def decision_schemas() -> dict[str, Schema]:
    """By the event's type. They allow further fields, since readers ignore what they do not know."""
    envelope = _schema_of(decisions.Decision)
    attributes = {name: schema | _DECISION_ATTRIBUTES.get(name, {}) for name, schema in envelope["properties"].items()}
    return {kind: _event(kind, attributes, envelope["required"], data) for kind, data in decisions.DATA.items()}


def _event(kind: str, attributes: Schema, required: list[str], data_type: type) -> Schema:
    data = _schema_of(data_type)
    definitions = data.pop("$defs", None)
    data.pop("title", None)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": kind,
        "description": data.pop("description", f"The CloudEvent {kind}."),
        "type": "object",
        "required": required,
        "properties": {**attributes, "type": {"type": "string", "const": kind}, "data": data},
        **({"definitions": definitions} if definitions else {}),
    }


def _schema_of(model: type) -> Schema:
    return TypeAdapter(model).json_schema(ref_template="#/definitions/{model}", schema_generator=_WithoutFieldTitles)
