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
_SPACE = r"[\s\xa0\u202f]{0,40}"  # every part is bounded, or a long run of spaces would take quadratic time to refuse
_QUANTITY = re.compile(rf"{_SPACE}({_NUMBER}){_SPACE}([A-Za-z]{{0,40}}){_SPACE}", re.A)
_WITH_COMMA = re.compile(r"(\d{1,40}),(\d{1,40})((?:,\d{3}){0,9})( ?[A-Za-z%]{0,40})", re.A)
_BYTES = {"B": 1, "KB": 1000} | {f"{suffix}B": factor for suffix, factor in UNITS.items()}


class AmountError(ValueError):
    """An amount that cannot be held."""


def scale_of(unit: str | None) -> int:
    """How many held units make one of a type's own: base units if it has a unit, else thousandths."""
    return UNITS[unit] if unit else THOUSANDTHS


def to_held(amount: float | str, unit: str | None = None, *, round_up: bool) -> int:
    """The integer that holds an amount. Requests round up, and capacities down."""
    scale = scale_of(unit)
    if type(amount) is int and 0 <= amount * scale < COARSE:
        return amount * scale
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


def comma_fault(text: str) -> str | None:
    """What to write for a number with a comma, which is a decimal point to some and marks thousands to others."""
    if not (match := _WITH_COMMA.fullmatch(text)):
        return None
    whole, after, more, unit = match.groups()
    meanings = [] if more else [f"{whole}.{after}{unit}"]
    if more or (len(after) == 3 and int(whole)):
        meanings.insert(0, text.replace(",", ""))
    return f"{text!r} has a comma; write {' or '.join(meanings)}"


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
        raise AmountError(comma_fault(text) or f"{text!r:.60} is not a number or a quantity such as 500m, 1.5G or 32Gi")
    number, suffix = Fraction(match[1]), str(match[2])
    if not suffix:
        return number * scale_of(unit)
    if suffix in UNITS:
        return number * UNITS[suffix] * (1 if unit else THOUSANDTHS)
    if suffix in _BYTES and unit:
        return number * _BYTES[suffix]
    if suffix in _FRACTIONS and not unit:
        return number * _FRACTIONS[suffix] * THOUSANDTHS
    raise AmountError(f"{text!r:.60} {_suffix_fault(match[1], suffix, unit)}")


def _suffix_fault(number: str, suffix: str, unit: str | None) -> str:
    if suffix in _BYTES:
        return "is in bytes, and this type has no unit"
    # Each of 16g and 16gb is 16G to some tools and 16Gi to others, and 16Gb may be bits.
    stem = suffix.lower().removesuffix("b")
    meant = " or ".join(number + known for known in UNITS if known.lower() in (stem, f"{stem}i"))
    cause = "is in fractions of a base unit" if suffix in _FRACTIONS else "has an unknown suffix"
    return f"{cause}; did you mean {meant}?" if meant else f"{cause}; the suffixes are m, {', '.join(UNITS)}"
