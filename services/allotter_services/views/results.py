"""What a read of a view returns. Everything in one result is as of its one position."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.json import decode

from allotter.errors import AllotterError
from allotter_services.views.keys import Table

Row = dict[str, Any]
STALE_AFTER_SECONDS = 5


class NoView(AllotterError):
    """Redis holds no whole view of the pool."""


class ViewBehind(AllotterError):
    """The view did not reach a decision in time."""


@dataclass(frozen=True, slots=True)
class Position:
    sequence: int  # the id of the last decision in the view
    time: str  # that decision's time
    age_seconds: float  # since the view was last known to hold the whole log

    @property
    def stale(self) -> bool:
        return self.age_seconds > STALE_AFTER_SECONDS

    def as_json(self) -> Row:
        return {"sequence": self.sequence, "time": self.time, "age_seconds": self.age_seconds, "stale": self.stale}


@dataclass(frozen=True, slots=True)
class Page:
    position: Position
    rows: list[Row]
    total: int  # rows in the whole table
    after: str | None  # what to ask for the next page with; None on the last


@dataclass(frozen=True, slots=True)
class Changes:
    """Names whose rows came or changed after some position. Those of work include the ones that went."""

    position: Position
    build: str  # differs once the view is built again, when every row may have changed
    names: list[str]
    host_removed_at: int  # no host was removed after this position


@dataclass(frozen=True, slots=True)
class Contents:
    """Whole tables. Rows stay JSON until they are asked for, because a million dictionaries take gigabytes."""

    position: Position
    capacity: Row
    queues: list[Row]
    encoded: dict[Table, list[bytes]]  # in the order of their names

    def rows(self, table: Table) -> Iterator[Row]:
        return map(decode, self.encoded[table])

    def page(self, table: Table, after: str | None, limit: int) -> Page:
        rows = self.encoded[table]
        start = 0 if after is None else bisect_right(rows, after, key=lambda row: decode(row)["name"])
        page = list(map(decode, rows[start : start + limit]))
        return Page(self.position, page, len(rows), page[-1]["name"] if start + limit < len(rows) else None)
