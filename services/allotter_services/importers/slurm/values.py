"""Slurm's ways of writing lists of names, amounts and spans of time. Each raises ValueError with a sentence."""

import re
from fractions import Fraction
from itertools import product
from math import prod

from allotter import limits

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.A)
_AMOUNT = re.compile(r"(\d{1,18}(?:\.\d{1,9})?)([KMGTP]?)", re.A | re.I)
_SPAN = re.compile(r"(?:(\d{1,5})-)?(\d{1,9})(?::(\d{1,2}))?(?::(\d{1,2}))?", re.A)
_ITEM = re.compile(r"(?:[^,\[(]|\[[^\[\]]*+\]|\([^()]*+\))++|[\[(]")


def items(text: str) -> list[str]:
    """Split at the commas outside brackets. `(null)` has none."""
    return [item for item in map(str.strip, _ITEM.findall(text)) if item not in ("", "(null)")]


def names(hostlist: str) -> list[str]:
    """`g[01-02,7],c1` is g01, g02, g7 and c1."""
    found: list[str] = []
    for item in items(hostlist):
        parts = _BRACKETS.split(item)
        if any(mark in part for part in parts[::2] for mark in "[]("):
            raise ValueError(f"{hostlist!r:.80} has a bracket that is not closed")
        ranges = [[_range(text) for text in part.split(",")] for part in parts[1::2]]
        if len(found) + prod(sum(len(numbers) for numbers, _ in group) for group in ranges) > limits.SLURM_NODES:
            raise ValueError(f"{hostlist!r:.80} has more than {limits.SLURM_NODES:,} names")
        choices = [[part] for part in parts]
        choices[1::2] = [[f"{at:0{width}}" for numbers, width in group for at in numbers] for group in ranges]
        found += map("".join, product(*choices))
    return found


def _range(text: str) -> tuple[range, int]:
    match = _RANGE.fullmatch(text.strip())
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise ValueError(f"[{text:.40}] is not a rising range of numbers, such as [01-04]")
    return range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])


def is_count(text: str) -> bool:
    return _AMOUNT.fullmatch(text) is not None


def count(text: str) -> int:
    """A suffix is a power of 1024."""
    number, power = _amount(text)
    if (exact := number * 1024**power).denominator != 1 or ("." in text and not power):
        raise ValueError(f"{text!r} is not a whole number")
    return int(exact)


def mebibytes(text: str) -> Fraction:
    """A bare number is in MiB."""
    number, power = _amount(text)
    return number * Fraction(1024) ** (power - 2 if power else 0)


def _amount(text: str) -> tuple[Fraction, int]:
    if not (match := _AMOUNT.fullmatch(text)):
        raise ValueError(f"{text!r:.60} is not an amount such as 8 or 64G")
    return Fraction(match[1]), " KMGTP".index(match[2].upper() or " ")


def seconds(text: str) -> int | None:
    """Of M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. None is no limit."""
    if text.upper() in ("UNLIMITED", "INFINITE", "NONE", "-1"):
        return None
    if not (match := _SPAN.fullmatch(text)):
        raise ValueError(f"{text!r:.60} is not a span of time such as 90, 1:30:00 or 2-00:00:00")
    days, *fields = match.groups()
    units = (3600, 60, 1) if days or fields[2] else (60, 1, 0)
    return 86_400 * int(days or 0) + sum(int(field or 0) * unit for field, unit in zip(fields, units, strict=True))
