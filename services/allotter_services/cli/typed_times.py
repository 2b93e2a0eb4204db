"""Times as people type them: `tomorrow 9:00`, `monday`, `2 March`, `2026-03-02 09:00`, `in 2h`, `3d ago`."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo

from allotter.errors import AllotterError
from allotter.times import parse_duration, parse_time
from allotter_services.accounts.question import zone_named
from allotter_services.cli.typed_days import days_named

_LONGEST_TEXT = 100
_RELATIVE = re.compile(r"(?:in |(?:now ?)?\+ ?)(?P<ahead>.+)|(?:now ?)?- ?(?P<back>.+)|(?P<ago>.+) ago", re.I)
_CLOCK = re.compile(
    r"(?:^|(?<=\d)t|,? (?:at )?|^at )"
    r"(?:noon|(?P<hour>\d\d?)(?=:| ?[ap]\.?m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?)"
    r"(?: ?(?P<offset>z|[+-]\d\d(?::?\d\d)?))?(?=,? |$)",
    re.I | re.A,
)
_ZONE = re.compile(r" (utc|gmt|[a-z_]+/[a-z_/+\d-]+)$", re.I)
_ABBREVIATION = re.compile(r"(?<=[\dmM]) (?!SAT|OCT|SEPT)([A-Z]{2,4}T)$")
_EXAMPLES = "'2026-03-02 09:00', 'tomorrow 9:00', 'monday', 'in 2h' or '3d ago'"


def time_from(
    flag: str, text: str, now: int, *, zone: tzinfo | None = None, past: bool = False, after: int | None = None
) -> int:
    """Milliseconds since 1970. A text that names no zone is in `zone`, or else in this machine's.

    A weekday, a clock time or a date with no year comes round again. It means the first from now on, the last until
    now if `past`, or the first that follows `after`.
    """
    try:
        return parse_time(_moment(" ".join(text.split()), now, zone, past, after).isoformat())
    except (ValueError, OverflowError, AllotterError) as error:
        raise AllotterError(f"{flag} {text!r:.100}: {error}") from None


def _moment(text: str, now: int, zone: tzinfo | None, past: bool, after: int | None) -> datetime:
    if not text or len(text) > _LONGEST_TEXT:
        raise ValueError(f"write a time such as {_EXAMPLES}")
    if text.lower() == "now":
        return _at(now)
    if span := _RELATIVE.fullmatch(text):
        return _at(now + parse_duration(span[span.lastgroup or ""]) * (1 if span["ahead"] else -1))
    abbreviation = None
    if named := _ZONE.search(text):
        text, zone = text[: named.start()], zone_named(named[1] if "/" in named[1] else "UTC")
    elif named := _ABBREVIATION.search(text):
        text, abbreviation = text[: named.start()], named[1]
    day, clock, zone = _split(text, zone)
    reference = _at(now if after is None else after + 1)
    today, around = (moment.astimezone(zone).date() for moment in (_at(now), reference))
    past = past and after is None
    if (days := days_named(day, today, around, past)) is None:
        raise ValueError(f"it is not a time such as {_EXAMPLES}")
    walls = [datetime.combine(it, time(), zone) + (clock or timedelta()) for it in days]
    in_time = (it for it in walls if (it.astimezone(UTC) <= reference if past else it.astimezone(UTC) >= reference))
    wall = next(in_time, walls[-1])
    if abbreviation:
        return _instant_called(abbreviation, wall)
    return wall.astimezone(UTC) if clock is None else _only_instant(wall)  # a day starts once, whatever clocks do


def _split(text: str, zone: tzinfo | None) -> tuple[str, timedelta | None, tzinfo | None]:
    """The words for the day, the time of day if one is given, and the zone."""
    if not (clock := _CLOCK.search(text)):
        with suppress(ValueError):  # ISO 8601's other forms, such as 20260302T0900
            if "t" in text.lower() and (moment := datetime.fromisoformat(text.upper())):
                return _split(moment.isoformat(), zone)
        return text.lower(), None, zone
    hour, minute = int(clock["hour"] or 12), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 60 or (not 1 <= hour <= 12 if clock["half"] else (hour, minute, second) > (24, 0, 0)):
        raise ValueError("there is no such time of day")
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "p" else 0)
    if clock["offset"]:
        zone = time.fromisoformat(f"00:00{clock['offset'].upper()}").tzinfo
    day = f"{text[: clock.start()]} {text[clock.end() :]}".strip(" ,")
    return day.lower(), timedelta(hours=hour, minutes=minute, seconds=second), zone


def _only_instant(wall: datetime) -> datetime:
    first, second = (wall.replace(fold=fold).timestamp() for fold in (0, 1))
    if first > second:
        raise ValueError(f"there is no {wall:%H:%M} on {wall:%Y-%m-%d}, when daylight saving puts the clocks forward")
    if first < second:
        both = (datetime.fromtimestamp(it, UTC).astimezone(wall.tzinfo) for it in (first, second))
        choices = " or ".join(it.isoformat(timespec="minutes") for it in both)
        raise ValueError(f"it is ambiguous, since that hour comes twice as daylight saving ends; write {choices}")
    return wall.astimezone(UTC)


def _instant_called(abbreviation: str, wall: datetime) -> datetime:
    """An abbreviation may stand for several zones, so only those of the local one are taken."""
    for fold in (0, 1):
        if (instant := wall.replace(fold=fold).astimezone(UTC)).astimezone(wall.tzinfo).tzname() == abbreviation:
            return instant
    raise ValueError(f"{abbreviation} is not the local zone then, and may mean several; write an offset such as +01:00")


def _at(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
