"""The resource types that every pool starts with."""

from functools import cache
from importlib.resources import files

import yaml

from allotter.commands import ResourceType


@cache
def standard_types() -> dict[str, ResourceType]:
    declared = yaml.safe_load(files("allotter").joinpath("resource_types.yaml").read_text(encoding="utf-8"))
    return {name: ResourceType.model_validate(fields) for name, fields in declared.items()}
