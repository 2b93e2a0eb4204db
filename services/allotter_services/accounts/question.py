"""What is asked of the books."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from allotter.errors import AllotterError
from allotter.limits import NAME_LENGTH
from allotter_services.accounts.book import COLUMNS

PERIODS = ("hour", "day", "month")
STEP = "at"
_COLUMNS = ("queue", "user", "host", "model")
_MOST_FIELDS = 16


class BadQuestion(AllotterError):
    """No books could answer it."""


@dataclass(frozen=True)
class Question:
    """Times are milliseconds, and the period stops just before `end`. With no `zone`, days are this machine's."""

    by: Sequence[str] = ("queue",)
    start: int | None = None
    end: int | None = None
    zone: ZoneInfo | None = None
    step: int | None = None
    users: Sequence[str] = ()
    queues: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.by) > _MOST_FIELDS:
            raise BadQuestion(f"usage goes by at most {_MOST_FIELDS} fields")
        for at, field in enumerate(self.by):
            if field not in PERIODS and not column_of(field):
                known = ", ".join([*_COLUMNS, "label:NAME", *PERIODS])
                raise BadQuestion(f"usage cannot go by {field!r:.60}; the fields are {known}")
            if field in self.by[:at]:
                raise BadQuestion(f"the field {field!r} is given twice")
        if sum(field in PERIODS for field in self.by) + (self.step is not None) > 1:
            raise BadQuestion("usage goes by only one of hour, day, month and a step")
        if self.step is not None and self.step <= 0:
            raise BadQuestion("a step must be longer than 0")
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise BadQuestion("the period must end after it starts")

    @property
    def fields(self) -> list[str]:
        """Those that tell one row from another."""
        return [*self.by, STEP] if self.step else list(self.by)

    @property
    def period(self) -> str | None:
        return next((field for field in self.fields if field in (*PERIODS, STEP)), None)

    @property
    def is_by_place(self) -> bool:
        return any(column_of(field) in COLUMNS["hosts"] for field in self.by)

    @property
    def book(self) -> str:
        needed = {column_of(field) for field in self.by if field not in PERIODS}
        needed |= {column for column, values in (("user", self.users), ("queue", self.queues)) if values}
        return next(name for name, columns in COLUMNS.items() if needed <= set(columns))


def column_of(field: str) -> str | None:
    """The column of an account that has the field's value. A label that is not named is the model."""
    if field in ("label", "label:model"):
        return "model"
    if field.startswith("label:") and 0 < len(label_of(field)) <= NAME_LENGTH and field.isprintable():
        return "labels"
    return field if field in _COLUMNS else None


def label_of(field: str) -> str:
    return field.removeprefix("label:")


def fields_from(words: Iterable[str]) -> list[str]:
    """From `queue,user`, as people type it. Only a label's name keeps its case."""
    pairs = [field.replace("=", ":", 1).partition(":") for word in words for field in word.split(",") if field.strip()]
    return [kind.strip().lower() + colon + name.strip() for kind, colon, name in pairs]


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo("UTC" if name.upper() == "UTC" else name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadQuestion(f"{name!r:.60} is not a time zone such as UTC or Europe/Paris") from None
