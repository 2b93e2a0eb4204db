"""Cutting a period into hours, days, months or equal steps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count

from allotter import limits
from allotter.times import format_time
from allotter_services.accounts.question import BadQuestion, Question

_HOUR = 3_600_000


def parts(question: Question, start: int, end: int) -> list[tuple[str, int]]:
    """The name and the end of each part. The first and the last may be cut short."""
    found: list[tuple[str, int]] = []
    for name, until in _parts_from(question, start):
        found.append((name, min(until, end)))
        if until >= end:
            break
        if len(found) == limits.USAGE_PERIODS:
            unit = "step" if question.step else question.period
            raise BadQuestion(f"the period has over {limits.USAGE_PERIODS:,} {unit}s; ask for a shorter one")
    return found


def _parts_from(question: Question, time: int) -> Iterator[tuple[str, int]]:
    if step := question.step:
        first = time - (time - (question.start or 0)) % step
        yield from ((format_time(at), at + step) for at in count(first, step))
    while True:
        name, time = _part_at(question, time)
        yield name, time


def _part_at(question: Question, time: int) -> tuple[str, int]:
    zone = question.zone
    local = datetime.fromtimestamp(time // 1000, zone)
    midnight = datetime(local.year, local.month, local.day, tzinfo=zone)
    match question.period:
        case "hour":  # named with its offset, since a day may have one twice
            began = time - time % 1000 - (local.minute * 60 + local.second) * 1000
            return local.astimezone(zone).replace(minute=0).isoformat(timespec="minutes"), began + _HOUR
        case "day":
            return f"{local:%Y-%m-%d}", _milliseconds(midnight + timedelta(days=1))
        case "month":
            return f"{local:%Y-%m}", _milliseconds((midnight.replace(day=1) + timedelta(days=31)).replace(day=1))
    return "", 2**63


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp()) * 1000
