"""Selectors, as Python tests them. `placement.kernels.tags` is the kernels' copy."""

from typing import Any, Literal

from msgspec import Struct

# The parts of `allotter.commands.Where`, with empty ones left out.
Selector = dict[str, Any]


class Mismatch(Struct, frozen=True):
    """A clause that a host fails. `found` is the value that it has for a label."""

    part: Literal["hosts", "traits", "without", "labels"]
    key: str
    found: str | None = None


def mismatch(selector: Selector, name: str, traits: frozenset[str], labels: dict[str, str]) -> Mismatch | None:
    """The first clause that a host with this name and these tags fails."""
    if name not in selector.get("hosts", (name,)):
        return Mismatch("hosts", name)
    for trait in selector.get("traits", ()):
        if trait not in traits:
            return Mismatch("traits", trait)
    for trait in selector.get("without", ()):
        if trait in traits:
            return Mismatch("without", trait)
    for key, values in selector.get("labels", {}).items():
        if labels.get(key) not in values:
            return Mismatch("labels", key, labels.get(key))
    return None
