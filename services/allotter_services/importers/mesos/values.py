"""Mesos's resources: scalars, ranges and sets, each under a stack of reservations. A bad one raises ValueError."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from allotter.amounts import THOUSANDTHS
from allotter_services.importers.conversion import number

Ranges = tuple[tuple[int, int], ...]
Value = Fraction | Ranges | frozenset[str]

UNRESERVED = "*"
DECIMAL = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,3})?", re.A)
_LAST_OF_RANGE = 2**64 - 1


class Reservation(NamedTuple):
    role: str
    dynamic: bool = False
    principal: str | None = None


@dataclass(frozen=True)
class Resource:
    place: object
    name: str
    value: Value
    stack: tuple[Reservation, ...] = ()  # the last entry is the present owner
    revocable: bool = False
    special_disk: bool = False  # a persistent volume, or a disk that is taken whole

    @property
    def owner(self) -> str | None:
        return self.stack[-1].role if self.stack else None

    @property
    def kind(self) -> str:
        return "scalar" if isinstance(self.value, Fraction) else "range" if isinstance(self.value, tuple) else "set"


def scalar(text: str) -> Fraction:
    """Held to three decimals, to the nearest."""
    if not DECIMAL.fullmatch(text):
        raise ValueError(f"{text!r:.60} is not a number, a range [1-9] or a set {{a,b}}; Mesos takes no units")
    exact = Fraction(text)
    held = Fraction(math.floor(exact * THOUSANDTHS + Fraction(1, 2)), THOUSANDTHS)
    if exact < 0:
        raise ValueError(f"{text} is negative")
    if exact and not held:
        raise ValueError(f"{text} is not zero but rounds to it")
    if held * THOUSANDTHS >= 2**63:
        raise ValueError(f"{text} is too large to hold")
    return held


def ranges(bounds: Iterable[tuple[int, int]], *, may_overlap: bool = True) -> Ranges:
    merged: list[tuple[int, int]] = []
    for begin, end in sorted(bounds):
        if not 0 <= begin <= end <= _LAST_OF_RANGE:
            raise ValueError(f"{begin}-{end} is not a range from a lower number to a higher")
        if merged and begin <= merged[-1][1] and not may_overlap:
            raise ValueError(f"the range {begin}-{end} overlaps another")
        if merged and begin <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((begin, end))
    return tuple(merged)


def item_set(items: list[str]) -> frozenset[str]:
    if len(set(items)) < len(items):
        raise ValueError("a set repeats an item")
    return frozenset(items)


def parse_value(text: str) -> Value:
    text = "".join(text.split())
    entries = [entry for entry in text[1:-1].split(",") if entry]
    if text.startswith("{") and text.endswith("}"):
        return item_set(entries)
    if text.startswith("[") and text.endswith("]"):
        if not all(re.fullmatch(r"\d{1,20}-\d{1,20}", entry, re.A) for entry in entries):
            raise ValueError(f"{text:.60} is not a list of ranges such as [80-80,31000-32000]")
        return ranges((int(begin), int(end)) for begin, end in (entry.split("-") for entry in entries))
    return scalar(text)


def check_role(role: str) -> str:
    parts = role.split("/")
    if role != UNRESERVED and any(part in ("", ".", "..", "*") or re.search(r"^-|[\s\x7f]", part) for part in parts):
        raise ValueError(f"{role!r:.60} is not a valid role")
    return role


def total(values: list[Value]) -> Value:
    """The sum or union of values of one kind."""
    if isinstance(values[0], Fraction):
        return sum((value for value in values if isinstance(value, Fraction)), Fraction(0))
    if isinstance(values[0], tuple):
        return ranges(bounds for value in values if isinstance(value, tuple) for bounds in value)
    return frozenset(item for value in values if isinstance(value, frozenset) for item in value)


def remainder(whole: Value, part: Value) -> Value:
    """What is left of `whole` without `part`."""
    if isinstance(whole, Fraction) and isinstance(part, Fraction):
        return max(whole - part, Fraction(0))
    if isinstance(whole, tuple) and isinstance(part, tuple):
        for low, high in part:
            pieces = (
                piece for begin, end in whole for piece in ((begin, min(end, low - 1)), (max(begin, high + 1), end))
            )
            whole = tuple((begin, end) for begin, end in pieces if begin <= end)
        return whole
    return whole - part if isinstance(whole, frozenset) and isinstance(part, frozenset) else whole


def written(value: Value) -> int | float | str | list[str]:
    if isinstance(value, Fraction):
        return number(value)
    return f"[{','.join(f'{begin}-{end}' for begin, end in value)}]" if isinstance(value, tuple) else sorted(value)
