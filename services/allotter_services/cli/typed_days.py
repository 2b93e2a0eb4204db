"""Days as people type them. One that could be read in two ways is refused, with both readings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NEAR = {"yesterday": -1, "today": 0, "tomorrow": 1}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d{4})(\d\d)(\d\d)", re.A)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d)?)?", re.A)
_NUMBER = re.compile(r"(\d\d?)(?:st|nd|rd|th|\.)?|(\d{4})", re.A)


def days_named(text: str, today: date, around: date, past: bool) -> list[date] | None:
    """The days that it may mean, nearest first, from `around` on or back from it. None if it is not a day."""
    first, *rest = text.replace(",", " ").split() or [""]
    sign = -1 if past else 1
    if not first:
        return [around, around + timedelta(sign)]
    if text in _NEAR:
        return [today + timedelta(_NEAR[text])]
    if first in ("next", "last") and len(rest) == 1 and (weekday := _index(rest[0], _WEEKDAYS)) is not None:
        return [_next_or_last(weekday, today, 1 if first == "next" else -1)]
    if (weekday := _index(first, _WEEKDAYS)) is not None and not rest:
        nearest = around + timedelta(sign * (sign * (weekday - around.weekday()) % 7))
        return [nearest, nearest + timedelta(7 * sign)]
    day = _date(" ".join(rest) if weekday is not None else " ".join([first, *rest]), around, sign)
    if day and weekday not in (None, day.weekday()):
        raise ValueError(f"{day} is a {_WEEKDAYS[day.weekday()].title()}")
    return [day] if day else None


def _next_or_last(weekday: int, today: date, sign: int) -> date:
    """To some it is the nearest such day, and to others that of the neighbouring week."""
    nearest = today + timedelta(sign * (sign * (weekday - today.weekday()) % 7 or 7))
    by_week = today + timedelta(weekday - today.weekday() + 7 * sign)
    if nearest != by_week:
        raise ValueError(f"it is ambiguous, since it may be of this week or another; write {nearest} or {by_week}")
    return nearest


def _date(text: str, around: date, sign: int) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part or 1) for part in match.groups()[3 if match[4] else 0 :][:3])
        readings = list(_existing(year, month, day, around, sign))
    elif match := _YEAR_LAST.fullmatch(text):
        if len(match[3] or "") == 2:
            raise ValueError("it is ambiguous which number is the year; write it in full and first, as in 2026-03-02")
        one, other, given = int(match[1]), int(match[2]), int(match[3]) if match[3] else None
        readings = [*_existing(given, other, one, around, sign), *_existing(given, one, other, around, sign)]
    elif spelt := _spelt(re.split("[ -]", text)):
        readings = list(_existing(*spelt, around, sign))
    else:
        return None
    if not readings:
        raise ValueError("there is no such date")
    if len(set(readings)) > 1:
        choices = " or ".join(f"{it} ({it.day} {_MONTHS[it.month - 1].title()})" for it in readings)
        raise ValueError(f"it is ambiguous whether the day or the month comes first; write {choices}")
    return readings[0]


def _spelt(words: list[str]) -> tuple[int | None, int, int] | None:
    """The year, month and day of `2 March`, `Mar 2nd 2026` or `March 2026`."""
    months = [index + 1 for word in words if (index := _index(word, _MONTHS)) is not None]
    numbers = [match for word in words if (match := _NUMBER.fullmatch(word))]
    days, years = ([int(match[group]) for match in numbers if match[group]] for group in (1, 2))
    if len(months) != 1 or len(numbers) != len(words) - 1 or len(days) > 1 or len(years) > 1:
        return None
    return years[0] if years else None, months[0], days[0] if days else 1


def _existing(year: int | None, month: int, day: int, around: date, sign: int) -> Iterator[date]:
    """The date, if there is one. With no year, it is the nearest in the direction of `sign`."""
    for each in range(around.year, around.year + 9 * sign, sign) if year is None else [year]:
        with suppress(ValueError):
            if sign * ((found := date(each, month, day)) - around).days >= 0 or year is not None:
                yield found
                return


def _index(word: str, names: Sequence[str]) -> int | None:
    stem = word.removesuffix(".")
    return next((at for at, name in enumerate(names) if len(stem) >= 3 and name.startswith(stem)), None)
