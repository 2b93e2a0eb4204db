"""Answering a question from a book: each figure is the difference of its totals at two instants."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from operator import sub

from allotter import limits
from allotter.times import format_time
from allotter_services.accounts import periods
from allotter_services.accounts.book import Book
from allotter_services.accounts.groups import Groups
from allotter_services.accounts.head import Head
from allotter_services.accounts.question import BadQuestion, Question
from allotter_services.accounts.rows import Row, rows_of


class Report:
    """Work that still runs or waits counts until `now`. Fetch the `pages`, and then ask for the `answer`."""

    def __init__(self, question: Question, head: Head, book: Book, now: int) -> None:
        self._question, self._head, self._book, self._now = question, head, book, now
        self._start = max(question.start or 0, now if head.began is None else head.began)
        # What happens at `now` itself is counted, though no time has passed since.
        self._end = now + 1 if question.end is None else min(question.end, now + 1)
        self._parts = periods.parts(question, self._start, self._end) if self._start < self._end else []
        self._cuts = [self._start, *(end for _, end in self._parts)]
        self._groups = Groups(question, book)
        if (size := len(self._parts) * len(self._groups.figures)) > limits.USAGE_FIGURES:
            most = f"{limits.USAGE_FIGURES:,}"
            raise BadQuestion(f"that is up to {size:,} figures, and the most is {most}; ask for fewer fields or days")
        self.pages = list(dict.fromkeys(filter(None, map(book.field_before, self._cuts))))

    def answer(self, pages: Mapping[str, bytes | None]) -> Row:
        head, end = self._head, min(self._end, self._now)
        units = {name: unit for name, unit in head.units.items() if unit}
        answer: Row = {"from": format_time(min(self._start, end)), "to": format_time(end), "by": self._question.fields}
        if not head.whole and (self._question.start or 0) < (head.began or 0):
            answer["lost_before"] = format_time(head.began or 0)
        sums = (list(map(sub, after, before)) for before, after in pairwise(self._totals(pages)))
        parts = zip([name for name, _ in self._parts], sums, strict=True)
        return answer | {"units": units, "rows": rows_of(self._question, self._groups.figures, units, parts)}

    def _totals(self, pages: Mapping[str, bytes | None]) -> Iterator[list[int]]:
        """Those of every figure, just before each cut."""
        for field, cuts in groupby(self._cuts, self._book.field_before):
            opening, entries = self._book.page(pages[field] if field else None)
            balances, done = self._groups.balances(opening), 0
            for cut in cuts:
                reached = bisect_left(entries.times, cut)
                balances.enter(self._groups.entries(entries[done:reached]))
                done = reached
                yield balances.totals_at(min(cut, self._now))
