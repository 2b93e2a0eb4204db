"""Exact amounts: numbers and quantity strings, held as integers."""

import math
import re
from fractions import Fraction
from functools import lru_cache

THOUSANDTHS = 1000
TOO_LARGE = 2**63
# From here up a double no longer tells neighbouring held units apart once it is divided by the type's unit.
COARSE = 2**51

UNITS: dict[str, int] = {
    **{suffix: 1000**power for power, suffix in enumerate(["k", "M", "G", "T", "P", "E"], 1)},
    **{suffix: 1024**power for power, suffix in enumerate(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1)},
}
_FRACTIONS = {"m": Fraction(1, 10**3), "u": Fraction(1, 10**6), "n": Fraction(1, 10**9)}
_NUMBER = r"[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][+-]?\d{1,3})?"
# Every part is bounded, or a long run of spaces would take quadratic time to refuse.
_QUANTITY = re.compile(rf"\s{{0,40}}({_NUMBER})\s{{0,40}}([A-Za-z]{{0,40}})\s{{0,40}}", re.A)


class AmountError(ValueError):
    """An amount that cannot be held."""


def scale_of(unit: str | None) -> int:
    """How many held units make one of a type's own: base units if it has a unit, else thousandths."""
    return UNITS[unit] if unit else THOUSANDTHS


def to_held(amount: float | str, unit: str | None = None, *, round_up: bool) -> int:
    """The integer that holds an amount. Requests round up, and capacities down."""
    scale = scale_of(unit)
    exact = _quantity(amount, unit) if isinstance(amount, str) else _number(amount, scale)
    if exact < 0:
        raise AmountError(f"{amount!r} is negative")
    held = round_held(exact, scale, round_up=round_up)
    if held >= TOO_LARGE:
        raise AmountError(f"{amount!r:.60} is too large to hold")
    return held


def round_held(exact: Fraction | int, scale: int, *, round_up: bool) -> int:
    """Round to a held amount that survives JSON."""
    held = math.ceil(exact) if round_up else math.floor(exact)
    if held < COARSE:
        return held
    return held + -held % scale if round_up else held - held % scale


def to_number(held: int, scale: int) -> int | float:
    """A held amount as decisions write it: a plain number in the type's unit."""
    return held / scale if held % scale else held // scale


def from_number(number: float, scale: int) -> int:
    """The inverse of `to_number`."""
    return round(number * scale)


def _number(amount: float, scale: int) -> Fraction | int:
    if isinstance(amount, int):
        return amount * scale
    if not math.isfinite(amount):
        raise AmountError(f"{amount!r} is not a finite number")
    # A number copied from a decision means the amount it was written from.
    if 0 < amount * scale < COARSE and (nearest := from_number(amount, scale)) / scale == amount:
        return nearest
    return Fraction(repr(amount)) * scale


@lru_cache(maxsize=1024)
def _quantity(text: str, unit: str | None) -> Fraction:
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise AmountError(f"{text!r:.60} is not a number or a quantity such as 500m, 1.5G or 32Gi")
    number, suffix = Fraction(match[1]), str(match[2])
    if not suffix:
        return number * scale_of(unit)
    if suffix in UNITS:
        return number * UNITS[suffix] * (1 if unit else THOUSANDTHS)
    if suffix not in _FRACTIONS:
        raise AmountError(f"{text!r:.60} has an unknown suffix; the suffixes are m, {', '.join(UNITS)}")
    if unit:
        raise AmountError(f"{text!r} is in fractions of a base unit; the suffixes for millions are M and Mi")
    return number * _FRACTIONS[suffix] * THOUSANDTHS
