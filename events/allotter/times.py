"""Instants and durations, held as whole milliseconds. Nothing here reads a clock."""

import math
import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache

from allotter.limits import LONGEST_DURATION_DAYS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)  # leaves room to add the longest duration
_LONGEST_TEXT = 256  # what is accepted is cached, padding and all
_SPANS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_NUMBER = r"\d{1,20}(?:\.\d{1,20})?"
_PART = re.compile(rf"({_NUMBER}) ?(ms|s|m|h|d) ?", re.A)
_DURATION = re.compile(rf"(?:{_PART.pattern}){{1,5}}", re.A)


@lru_cache(maxsize=256)
def parse_time(text: str) -> int:
    """Milliseconds since 1970 of an RFC 3339 time. One with no zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(f"{text!r:.60} is not a time such as 2026-01-01T00:00:00Z") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not _EPOCH <= moment < _LATEST:
        raise ValueError(f"{text!r} is not between the years 1970 and 9000")
    return (moment - _EPOCH) // _MILLISECOND


@lru_cache(maxsize=256)
def format_time(milliseconds: int) -> str:
    moment = _EPOCH + milliseconds * _MILLISECOND
    return moment.isoformat(timespec="milliseconds" if milliseconds % 1000 else "seconds").replace("+00:00", "Z")


@lru_cache(maxsize=1024)
def parse_duration(duration: float | str) -> int:
    """Milliseconds of "90s", "1h30m" and the like. A bare number is seconds."""
    text = f"{duration:.3f}" if isinstance(duration, float) else str(duration).strip()
    if re.fullmatch(_NUMBER, text, re.A):
        text += "s"
    if len(str(duration)) > _LONGEST_TEXT or not _DURATION.fullmatch(text):
        raise ValueError(f"{duration!r:.60} is not a duration such as 30s, 5m or 1h30m")
    milliseconds = math.ceil(sum(Fraction(number) * _SPANS[span] for number, span in _PART.findall(text)))
    if milliseconds > LONGEST_DURATION_DAYS * _SPANS["d"]:
        raise ValueError(f"{duration!r} is longer than {LONGEST_DURATION_DAYS} days")
    return milliseconds


def to_seconds(milliseconds: int) -> int | float:
    """A duration as decisions write it."""
    return milliseconds / 1000 if milliseconds % 1000 else milliseconds // 1000
