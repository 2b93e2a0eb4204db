"""Answering a question from a book: each figure is the difference of its totals at two instants."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from allotter import limits
from allotter.amounts import THOUSANDTHS, UNITS
from allotter.times import format_time
from allotter_services.accounts import periods
from allotter_services.accounts.book import Book
from allotter_services.accounts.entries import EVICTED, LOST, STARTED, USED, WAITED, WAITING
from allotter_services.accounts.groups import Groups
from allotter_services.accounts.head import Head
from allotter_services.accounts.question import BadQuestion, Question

Row = dict[str, Any]
_HOUR = 3_600_000


class Report:
    """Work that still runs or waits counts until `now`. Fetch the `pages`, and then ask for the `answer`."""

    def __init__(self, question: Question, head: Head, book: Book, now: int) -> None:
        self._question, self._head, self._book, self._now = question, head, book, now
        self._fields, self._period, self._is_by_place = question.fields, question.period, question.is_by_place
        self._start = max(question.start or 0, now if head.began is None else head.began)
        # What happens at `now` itself is counted, though no time has passed since.
        self._end = now + 1 if question.end is None else min(question.end, now + 1)
        self._parts = periods.parts(question, self._start, self._end) if self._start < self._end else []
        self._ranks = {name: rank for rank, (name, _) in enumerate(self._parts)}
        self._cuts = [self._start, *(end for _, end in self._parts)]
        self._groups = Groups(question, book)
        if (size := len(self._parts) * len(self._groups.figures)) > limits.USAGE_FIGURES:
            most = f"{limits.USAGE_FIGURES:,}"
            raise BadQuestion(f"that is up to {size:,} figures, and the most is {most}; ask for fewer fields or days")
        self.pages = list(dict.fromkeys(filter(None, map(book.field_before, self._cuts))))

    def answer(self, pages: Mapping[str, bytes | None]) -> Row:
        fields, head, end = self._fields, self._head, min(self._end, self._now)
        rows = sorted(self._rows(pages), key=self._order)
        units = {name: unit for name, unit in head.units.items() if unit}
        answer = {"from": format_time(min(self._start, end)), "to": format_time(end), "by": fields, "units": units}
        if not head.whole and (self._question.start or 0) < (head.began or 0):
            answer["lost_before"] = format_time(head.began or 0)
        return answer | {"rows": rows}

    def _rows(self, pages: Mapping[str, bytes | None]) -> Iterator[Row]:
        totals = self._totals(pages)
        before = next(totals)
        for (name, _), after in zip(self._parts, totals, strict=True):
            sums: dict[tuple[str, ...], dict[str, int]] = {}
            for figure, first, last in zip(self._groups.figures, before, after, strict=False):
                if first != last:
                    sums.setdefault(figure[1:], {})[figure[0]] = last - first
            for key, measures in sums.items():
                values = iter(key)
                row = {field: name if field == self._period else next(values) or None for field in self._fields}
                yield row | self._figures(measures)
            before = after

    def _totals(self, pages: Mapping[str, bytes | None]) -> Iterator[list[int]]:
        """Those of every figure, just before each cut."""
        for field, cuts in groupby(self._cuts, self._book.field_before):
            opening, entries = self._book.page(pages[field] if field else None)
            balances, done = self._groups.balances(opening), 0
            for cut in cuts:
                reached = bisect_left(entries, cut, key=itemgetter(0))
                balances.enter(self._groups.entries(entries[done:reached]))
                done = reached
                yield balances.totals_at(min(cut, self._now))

    def _figures(self, measures: dict[str, int]) -> Row:
        started = measures.get(STARTED, 0)
        figures = {
            "hours": self._hours(measures, USED),
            "lost_hours": self._hours(measures, LOST),
            "started": started,
            "evicted": measures.get(EVICTED, 0),
            "mean_wait_seconds": measures.get(WAITED, 0) / (started * 1000) if started else None,
        }
        return figures if self._is_by_place else figures | {"waiting_hours": measures.get(WAITING, 0) / _HOUR}

    def _hours(self, measures: dict[str, int], kind: str) -> dict[str, float]:
        totals = {name.removeprefix(kind): total for name, total in measures.items() if name.startswith(kind)}
        units = self._head.units
        return {name: totals[name] / (THOUSANDTHS * UNITS.get(units[name] or "", 1) * _HOUR) for name in sorted(totals)}

    def _order(self, row: Row) -> list[tuple[int, str]]:
        """By the fields in turn: periods by time, and names by their text, with a missing one last."""
        return [
            (self._ranks[row[field]], "") if field == self._period else (row[field] is None, row[field] or "")
            for field in self._fields
        ]
