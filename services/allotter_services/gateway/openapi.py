"""The part of the OpenAPI document that FastAPI cannot infer: the bodies that routes read themselves."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from allotter import limits
from allotter.client.gateway.limits import BATCH_COMMANDS
from allotter.commands import COMMANDS, Command, Tick

ANY_COMMAND = "CommandEvent"
_REFERENCE = "#/components/schemas/{model}"


def json_body(schema: str) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": _reference(schema)}}}}


def json_list_body(schema: str) -> dict[str, Any]:
    items = {"type": "array", "items": _reference(schema), "maxItems": BATCH_COMMANDS}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": items}}}}


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        schemas = document["components"]["schemas"]
        if ANY_COMMAND not in schemas:
            _, found = models_json_schema(
                [(model, "validation") for model in COMMANDS.values()], ref_template=_REFERENCE
            )
            schemas.update(found["$defs"], **{ANY_COMMAND: {"oneOf": [_event(model) for model in COMMANDS.values()]}})
        return document


def _event(model: type[Command]) -> dict[str, Any]:
    identifier = {"type": "string", "minLength": 1, "maxLength": limits.NAME_LENGTH}
    return {
        "title": model.TYPE,
        "type": "object",
        "required": ["type"] if model is Tick else ["type", "data"],
        "additionalProperties": False,
        "properties": {
            "type": {"const": model.TYPE},
            "data": _reference(model.__name__),
            "id": identifier | {"description": "Makes a retry safe. Each caller's ids are its own."},
            "specversion": {"const": "1.0"},
        },
    }


def _reference(schema: str) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=schema)}
