"""Instants and durations, held as whole milliseconds. Nothing here reads a clock."""

import math
import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache

from allotter.amounts import comma_fault
from allotter.limits import LONGEST_DURATION_DAYS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)  # leaves room to add the longest duration
_LONGEST_TEXT = 256  # what is accepted is cached, padding and all
_SECONDS = [f"{second:02}" for second in range(60)]
_FRACTIONS = ["Z", *(f".{millisecond:03}Z" for millisecond in range(1, 1000))]
DAY = 86_400_000
_SPANS = {
    word: milliseconds
    for milliseconds, words in {
        1: "ms msec millisecond milliseconds",
        1000: "s sec secs second seconds",
        60_000: "m min mins minute minutes",
        3_600_000: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for word in words.split()
}
_NUMBER = r"(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})"
_PART = re.compile(rf"({_NUMBER}) ?([a-z]++)(?:, | )?", re.A)
_DURATION = re.compile(rf"(?:{_PART.pattern}){{1,6}}", re.A)
# Other ways to write a duration, whose groups are days, hours, minutes and seconds.
_FORMS = [
    re.compile(rf"()()()({_NUMBER})", re.A),
    re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", re.A),
    re.compile(r"(\d+)-([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.A),  # Slurm's
    re.compile(rf"P(?=.*\d)(?:(\d+)D)?(?:T(?:({_NUMBER})H)?(?:({_NUMBER})M)?(?:({_NUMBER})S)?)?", re.A),  # ISO 8601
]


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


def format_time(milliseconds: int) -> str:
    """With a fraction of a second only if there is one."""
    minutes, rest = divmod(milliseconds, 60_000)
    return _format_minute(minutes) + _SECONDS[rest // 1000] + _FRACTIONS[rest % 1000]


@lru_cache(maxsize=4096)
def _format_minute(minutes: int) -> str:
    return (_EPOCH + timedelta(minutes=minutes)).isoformat()[:17]


@lru_cache(maxsize=1024)
def parse_duration(duration: float | str) -> int:
    """Milliseconds of "90s", "1h30m", "2 hours", "1-12:00:00" and the like. A bare number is seconds."""
    text = f"{duration:.3f}" if isinstance(duration, float) else str(duration)
    parts = _parts(" ".join(text.split())) if len(text) <= _LONGEST_TEXT else []
    if not parts:
        raise ValueError(_fault(duration))
    milliseconds = math.ceil(sum(Fraction(number or 0) * _SPANS[span] for number, span in parts))
    if milliseconds > LONGEST_DURATION_DAYS * DAY:
        raise ValueError(f"{duration!r} is longer than {LONGEST_DURATION_DAYS} days")
    return milliseconds


def period_around(moment: int, per: str) -> tuple[int, int]:
    """The start and the end of the day, week or month of UTC that has this moment. A week starts on Monday."""
    day = (_EPOCH + moment * _MILLISECOND).replace(hour=0, minute=0, second=0, microsecond=0)
    start = day - timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[per])
    end = start + timedelta(days={"day": 1, "week": 7, "month": monthrange(day.year, day.month)[1]}[per])
    return (start - _EPOCH) // _MILLISECOND, (end - _EPOCH) // _MILLISECOND


def to_seconds(milliseconds: int) -> int | float:
    """A duration as decisions write it."""
    return milliseconds / 1000 if milliseconds % 1000 else milliseconds // 1000


def _parts(text: str) -> list[tuple[str, str]]:
    """Numbers, each with its span; none if the text is no duration."""
    for form in _FORMS:
        if match := form.fullmatch(text):
            return list(zip(match.groups(), "dhms", strict=True))
    if text.endswith("M") or not _DURATION.fullmatch(text.lower()):  # 3M may be months
        return []
    parts = _PART.findall(text.lower())
    return parts if all(span in _SPANS for _, span in parts) else []


def _fault(duration: float | str) -> str:
    if match := re.fullmatch(r"(\d{1,9}):([0-5]\d)", str(duration), re.A):
        first, second = map(int, match.groups())
        return f"{duration!r} may be hours or minutes; write {first}h{second}m or {first}m{second}s"
    return comma_fault(str(duration)) or f"{duration!r:.60} is not a duration such as 30s, 5m, 1h30m or 2:00:00"
