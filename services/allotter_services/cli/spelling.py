"""The one way that amounts, devices and times are written for people."""

import re
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from fractions import Fraction
from itertools import groupby
from typing import Any

from allotter.amounts import UNITS

Types = Mapping[str, Mapping[str, Any]]  # the `resources` of a capacity row, which give each type's unit

_NUMBERED = re.compile(r"(.*/[A-Za-z_]+)(0|[1-9]\d{0,8})", re.A | re.S)
_MOST_EXACT = 100_000
_SPANS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def amount_text(name: str, amount: float | str | list[str], types: Types | None = None) -> str:
    """As a request would write it: 2048 of a type in Mi is 2Gi, and 1500 is 1500Mi. Only a long figure is rounded."""
    if not isinstance(amount, int | float):
        return amount if isinstance(amount, str) else f"[{','.join(amount)}]"
    unit = _unit_of(name, types or {})
    if not unit or not amount:
        return _figure(amount)
    base = Fraction(round(Fraction(amount) * UNITS[unit]))
    filled = [other for other, size in UNITS.items() if other.endswith("i") == unit.endswith("i") and size <= base]
    for shown in reversed(filled):
        if (figure := base / UNITS[shown]) < _MOST_EXACT and (figure * 10).denominator == 1:
            return f"{_figure(float(figure))}{shown}"
    shown = filled[-1] if filled else unit
    return f"{float(base / UNITS[shown]):.4g}{shown}"


def amounts_text(amounts: Mapping[str, Any], types: Types | None = None) -> list[str]:
    return [f"{name}={amount_text(name, amount, types)}" for name, amount in amounts.items()]


def stem_of(path: str) -> str | None:
    """`n1/gpu` of `n1/gpu3`. None unless it is a numbered device."""
    match = _NUMBERED.fullmatch(path)
    return match[1] if match else None


def paths_text(paths: Iterable[str]) -> list[str]:
    """Numbered devices go together, as `n1/gpu0-3,5`."""
    numbers: dict[tuple[str, bool], set[int]] = {}
    for path in paths:
        stem = stem_of(path)
        numbers.setdefault((stem or path, bool(stem)), set()).update([int(path[len(stem) :])] if stem else [])
    return [stem + _ranges(sorted(found)) for (stem, _), found in numbers.items()]


def span_text(seconds: float) -> str:
    """Its two largest units, such as 3h12m."""
    left = max(round(seconds), 0)
    parts: list[str] = []
    for suffix, size in _SPANS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{suffix}" if count else "")
    return "".join(parts[:2]) or "0s"


def time_text(milliseconds: int, zone: tzinfo | None = None) -> str:
    """Such as `Mon 2026-03-02 09:00 CET`, with seconds only if there are any."""
    moment = datetime.fromtimestamp(milliseconds // 1000, UTC).astimezone(zone)
    return f"{moment:%a %Y-%m-%d %H:%M}{f':{moment:%S}' if moment.second else ''} {moment:%Z}"


def coming_text(milliseconds: int) -> str:
    """A local time, and how far off it is."""
    left = milliseconds / 1000 - time.time()
    return f"{time_text(milliseconds)} ({f'in {span_text(left)}' if left >= 1 else 'now'})"


def _unit_of(name: str, types: Types) -> str | None:
    if name in types:
        return types[name].get("unit")
    from allotter.standard_types import standard_types  # loads YAML and every command's model

    return standard.unit if (standard := standard_types().get(name)) else None


def _figure(number: float) -> str:
    return f"{number:.3f}".rstrip("0").removesuffix(".") if isinstance(number, float) else str(number)


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
