"""Label selectors and node selectors, and what they match."""

import re
from collections.abc import Mapping

from msgspec import Struct, field

NODE_NAME = ""  # stands for the field metadata.name, among label keys, which are never empty
HOSTNAME = "kubernetes.io/hostname"

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Fields(Struct, frozen=True, rename="camel"):
    """Part of an API object. Only the fields that matter here are declared."""


class Requirement(Fields, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def is_met_by(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In" | "NotIn":
                return (value in self.values) == (self.operator == "In")
            case "Exists" | "DoesNotExist":
                return (value is not None) == (self.operator == "Exists")
        if self.bound is None or not _INTEGER.fullmatch(value or ""):
            return False
        return int(value or "") > self.bound if self.operator == "Gt" else int(value or "") < self.bound

    @property
    def bound(self) -> int | None:
        """The number that Gt or Lt compares with. Without one they match nothing."""
        is_valid = self.operator in ("Gt", "Lt") and len(self.values) == 1 and _INTEGER.fullmatch(self.values[0])
        return int(self.values[0]) if is_valid else None


AllOf = tuple[Requirement, ...]
AnyOf = tuple[AllOf, ...]


def equal_to(labels: Mapping[str, str]) -> AllOf:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def meets(labels: Mapping[str, str], requirements: AllOf) -> bool:
    return all(it.is_met_by(labels) for it in requirements)


class LabelSelector(Fields, frozen=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: AllOf = ()

    def requirements(self) -> AllOf:
        return equal_to(self.match_labels) + self.match_expressions


class _NodeTerm(Fields, frozen=True):
    match_expressions: AllOf = ()
    match_fields: AllOf = ()


class NodeSelector(Fields, frozen=True):
    node_selector_terms: tuple[_NodeTerm, ...] = ()

    def any_of(self) -> AnyOf:
        """An empty term matches no node."""
        terms = (
            term.match_expressions + tuple(Requirement(NODE_NAME, it.operator, it.values) for it in term.match_fields)
            for term in self.node_selector_terms
        )
        return tuple(filter(None, terms))
