"""Selectors and taints, as Python tests them. `placement.kernels.tags` is the kernels' copy."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, Literal

from msgspec import Struct

# The parts of `allotter.commands.Where`, with empty ones left out.
Selector = dict[str, Any]

_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,19}", re.A)


class Mismatch(Struct, frozen=True):
    """A clause that a host fails. `found` is the value that it has for a label."""

    part: Literal["hosts", "without_hosts", "traits", "without", "labels", "taints"]
    key: str
    found: str | None = None


def mismatch(selector: Selector, name: str, traits: frozenset[str], labels: dict[str, str]) -> Mismatch | None:
    """The first clause that a host with this name and these tags fails."""
    if name not in selector.get("hosts", (name,)):
        return Mismatch("hosts", name)
    if name in selector.get("without_hosts", ()):
        return Mismatch("without_hosts", name)
    for trait in selector.get("traits", ()):
        if trait not in traits:
            return Mismatch("traits", trait)
    for trait in selector.get("without", ()):
        if trait in traits:
            return Mismatch("without", trait)
    for key, condition in selector.get("labels", {}).items():
        if not _passes(labels.get(key), as_test(condition)):
            return Mismatch("labels", key, labels.get(key))
    misses = [mismatch(term, name, traits, labels) for term in selector.get("any_of", ())]
    return misses[0] if misses and None not in misses else None


def as_test(condition: list[str] | dict[str, Any]) -> dict[str, Any]:
    return {"in": condition} if isinstance(condition, list) else condition


def whole_number(value: str | None) -> int | None:
    """A label's value, if it is an integer of 64 bits."""
    is_number = value is not None and _WHOLE_NUMBER.fullmatch(value) and abs(int(value)) < 2**63
    return int(value or 0) if is_number else None


def untolerated(taints: Iterable[str], patterns: Iterable[str]) -> Mismatch | None:
    literal = [re.sub(r"[?[]", r"[\g<0>]", pattern) for pattern in patterns]  # only * is special
    return next((Mismatch("taints", it) for it in taints if not any(fnmatchcase(it, p) for p in literal)), None)


def _passes(value: str | None, test: dict[str, Any]) -> bool:
    if value not in test.get("in", (value,)) or value in test.get("not_in", ()):
        return False
    if "above" in test or "below" in test:
        number = whole_number(value)
        if number is None or not test.get("above", number - 1) < number < test.get("below", number + 1):
            return False
    return bool(test.get("exists", value is not None) == (value is not None))
