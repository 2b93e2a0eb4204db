"""Kubernetes' quantities and semantic versions, for CEL.

The library has no way to add a type, so each is held as bytes: a tag, and a form in which equal values are equal.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from allotter.amounts import UNITS

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:([eE][+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?", re.A)
_FACTORS: dict[str, Fraction | int] = {
    "": 1,
    **UNITS,
    "m": Fraction(1, 10**3),
    "u": Fraction(1, 10**6),
    "n": Fraction(1, 10**9),
}
_NUMBER = r"(?:0|[1-9]\d*)"
_VERSION = re.compile(rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[0-9A-Za-z.-]+)?)(?:\+[0-9A-Za-z.-]+)?", re.A)


def quantity(text: str) -> bytes:
    if not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a quantity")
    return _from_number(Fraction(match[1] + (match[2] or "")) * _FACTORS[match[3] or ""])


def add(first: bytes, second: bytes | int) -> bytes:
    return _from_number(number_of(first) + number_of(second))


def subtract(first: bytes, second: bytes | int) -> bytes:
    return _from_number(number_of(first) - number_of(second))


def number_of(value: bytes | int) -> Fraction:
    return Fraction(value if isinstance(value, int) else _untagged(value, "q", "quantity"))


def as_integer(value: bytes) -> int:
    if not is_integer(value):
        raise ValueError("the quantity is not a 64-bit integer")
    return int(number_of(value))


def is_integer(value: bytes) -> bool:
    return (number := number_of(value)).denominator == 1 and abs(number) < 2**63


def semver(text: str, normalize: bool = False) -> bytes:
    if normalize and (loose := re.fullmatch(r"v?(\d+(?:\.\d+){0,2})([-+].*)?", text, re.A)):
        numbers = [str(int(part)) for part in loose[1].split(".")]
        text = ".".join([*numbers, "0", "0"][:3]) + (loose[2] or "")
    if not (match := _VERSION.fullmatch(text)):
        raise ValueError(f"{text!r} is not a semantic version")
    return f"v{match[1]}".encode()


def precedence(value: bytes) -> tuple[list[int], bool, list[tuple[bool, int, str]]]:
    """A version's three numbers, and then what orders a pre-release before its release."""
    numbers, _, before = _untagged(value, "v", "version").partition("-")
    parts = [(False, int(part), "") if part.isdigit() else (True, 0, part) for part in before.split(".")]
    return list(map(int, numbers.split("."))), not before, parts


def compare(first: bytes, second: bytes) -> int:
    order: Callable[[bytes], Any] = number_of if first.startswith(b"q") else precedence
    return int(order(first) > order(second)) - int(order(first) < order(second))


def accepts(parse: Callable[..., bytes]) -> Callable[..., bool]:
    def is_valid(*arguments: object) -> bool:
        try:
            return bool(parse(*arguments))
        except ValueError:
            return False

    return is_valid


def _from_number(number: Fraction) -> bytes:
    return f"q{number}".encode()


def _untagged(value: bytes, tag: str, kind: str) -> str:
    if not (text := value.decode()).startswith(tag):
        raise ValueError(f"the value is not a {kind}")
    return text[1:]
