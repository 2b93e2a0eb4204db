"""Usage from a log, which is read once and posted to the one book that the question needs."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from allotter.decisions import Decision
from allotter.times import parse_time
from allotter_services.accounts.book import Book, Fields
from allotter_services.accounts.bookkeeper import Bookkeeper
from allotter_services.accounts.head import Head
from allotter_services.accounts.question import Question
from allotter_services.accounts.report import Report
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import apply_recorded

_DECISIONS_PER_STEP = 2000
_YEAR = 365 * 86_400_000


def usage_in(decisions: Iterable[Decision], question: Question) -> dict[str, Any]:
    """Work that still runs at the log's end counts until its last decision."""
    ledger, book = Ledger(remember_commands=False), Book(question.book)
    keeper = Bookkeeper(ledger, Head(), [book])
    stored: Fields = {}
    for decision in _dated(iter(decisions)):
        apply_recorded(ledger, decision)
        keeper.note(decision)
        if ledger.sequence % _DECISIONS_PER_STEP == 0:
            stored |= keeper.take_changes()  # closed pages are compressed
    return {"sequence": ledger.sequence} | Report(question, keeper.head, book, ledger.time).answer(stored)


def _dated(decisions: Iterator[Decision]) -> Iterator[Decision]:
    """Commands that precede a file's first time stand at 1970. No work ran through the decades in between."""
    undated: list[Decision] = []
    for decision in decisions:
        if time := parse_time(decision["time"]):
            for earlier in undated if time > _YEAR else ():
                earlier["time"] = decision["time"]
            return chain(undated, [decision], decisions)
        undated.append(decision)
    return iter(undated)
