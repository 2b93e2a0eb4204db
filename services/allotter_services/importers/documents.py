"""Reads JSON and YAML into typed models, and finds the line of whatever is wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import msgspec
import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from allotter.files.json_items import json_fault
from allotter.files.yaml_values import check_keys, expanded_size
from allotter_services.importers.sources import BadSource, Source

Path = tuple[int | str, ...]

_ALIAS_GROWTH, _ALIAS_BYTES = 20, 2**20
# A string, or the end of a value that another follows with no comma, which happens only outside every bracket.
_JOINT = re.compile(rb'"(?:[^"\\]++|\\.)*+"|([}\]])\s*+(?=[{\[])')


class Foreign(BaseModel):
    """Another system's object. Only the fields that matter here are declared, and null is the same as absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: object) -> object:
        return {key: value for key, value in fields.items() if value is not None} if type(fields) is dict else fields


Model = TypeVar("Model", bound=Foreign)


class _TextLoader(yaml.CSafeLoader):
    """Leaves every scalar but null as text, so that the label 1.10 does not become 1.1."""

    yaml_implicit_resolvers: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Two files that are joined with no `---` repeat their keys, and the first would be lost."""
        if not any(key.tag.endswith(":merge") for key, _ in node.value):
            check_keys(node)
        return super().construct_mapping(node, deep)


@dataclass(frozen=True)
class Part:
    """A value within a file. As text it is the file and line, which are worked out only when asked for."""

    source: Source
    path: Path  # starts with the number of the document in the file
    value: Any

    def __str__(self) -> str:
        return self.source.at(_line_of(self.source, self.path))

    def get(self, key: str) -> "Part":
        return Part(self.source, (*self.path, key), self.value.get(key) if isinstance(self.value, dict) else None)

    def items(self) -> list["Part"]:
        if not isinstance(self.value, list | None):
            raise BadSource(self, f"{self.path[-1]} should be a list")
        return [Part(self.source, (*self.path, index), item) for index, item in enumerate(self.value or ())]

    def read(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            location, cause = first_fault(error)
            raise BadSource(Part(self.source, (*self.path, *location), None), cause) from None


def first_fault(error: ValidationError) -> tuple[Path, str]:
    fault = error.errors()[0]
    cause = "should be an object" if fault["type"] == "model_type" else fault["msg"].removeprefix("Value error, ")
    field = ".".join(map(str, fault["loc"]))
    return fault["loc"], f"{field}: {cause}" if field else cause


def is_json(source: Source) -> bool:
    return source.text().lstrip().startswith(("{", "["))


def read_documents(source: Source) -> list[Part]:
    try:
        values = list(_json_values(source) if is_json(source) else _yaml_values(source))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise BadSource(source.at(line), f"is not valid YAML: {error.problem}") from None
    except RecursionError:
        raise BadSource(source.name, "is nested too deep") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadSource(source.name, f"is not valid JSON or YAML: {error}") from None
    return [Part(source, (index,), value) for index, value in enumerate(values) if value is not None]


def _json_values(source: Source) -> Iterator[object]:
    """Several may follow each other, as when the output of two commands is joined."""
    text, start = source.text().encode(), 0
    joints = _JOINT.finditer(text) if re.search(rb"[}\]]\s*+[{\[]", text) else ()
    for end in [*(joint.end() for joint in joints if joint[1]), len(text)]:
        try:
            yield msgspec.json.decode(text[start:end])
        except msgspec.DecodeError as error:
            lines_down, fault = json_fault(error, text[start:end])
            raise BadSource(source.at(text.count(b"\n", 0, start) + lines_down + 1), f"is {fault}") from None
        start = end


def _yaml_values(source: Source) -> Iterator[object]:
    loader, left = _TextLoader(source.text()), _ALIAS_BYTES + _ALIAS_GROWTH * len(source.content)
    while loader.check_node() and (node := loader.get_node()):
        if (left := left - expanded_size(node, left)) < 0:
            raise BadSource(source.name, f"its aliases make it over {_ALIAS_GROWTH} times as long")
        yield loader.construct_document(node)


def _line_of(source: Source, path: Path) -> int | None:
    """JSON is read as the YAML that it also is, because only that parser keeps positions."""
    try:
        documents = yaml.compose_all(source.text().replace("\t", " "), _TextLoader)
        node = next(document for index, document in enumerate(documents) if index == path[0])
    except yaml.YAMLError:
        return None
    for step in path[1:]:
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == step), node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
    return int(node.start_mark.line) + 1
