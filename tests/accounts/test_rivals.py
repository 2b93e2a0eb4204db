"""Bookkeepers that take up the same books, with a dictionary for Redis."""

from copy import deepcopy

from msgspec.json import encode

from allotter_services.accounts.book import COLUMNS, Book
from allotter_services.accounts.bookkeeper import Bookkeeper
from allotter_services.accounts.head import Head, read_head
from allotter_services.accounts.question import Question
from allotter_services.accounts.report import Report
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from tests.accounts.oracle import Oracle, figures_of
from tests.accounts.workloads import random_log


class Writer:
    """Like the store, it writes only over the head that it last read or wrote."""

    def __init__(self, stored, log):
        self.stored, self.log, self.seen = stored, deepcopy(log), stored.get("head")
        self.ledger, head = Ledger(remember_commands=False), read_head(self.seen) or Head()
        for decision in self.log[: head.sequence]:
            apply_decision(self.ledger, decision)
        self.keeper = Bookkeeper(self.ledger, head, [Book.load(name, stored) for name in COLUMNS])

    def write(self, sequence):
        for decision in self.log[self.ledger.sequence : sequence]:
            apply_decision(self.ledger, decision)
            self.keeper.note(decision)
        fields = self.keeper.take_changes()
        if self.stored.get("head") != self.seen:
            return False
        self.seen = encode(self.keeper.head)
        self.stored.update(fields, head=self.seen)
        return True


def command_ends(log, start):
    return (at for at in range(start, len(log) + 1) if log[at - 1]["causelast"])


def test_a_rival_that_only_reopens_the_books_is_not_written_over(small_pages):
    """At this decision, reopening lays the entries out anew, so the first writer's next part would not fit."""
    log, stored = random_log(1), {}
    middle, end, *_ = command_ends(log, 161)
    first = Writer(stored, log)
    assert first.write(middle)
    rival = Writer(stored, log)
    assert rival.write(middle)
    assert first.write(end) or rival.write(end)

    question, head = Question(["user", "queue", "label:rack"]), read_head(stored["head"])
    answer = Report(question, head, Book.load(question.book, stored), head.time).answer(stored)
    assert figures_of(answer) == Oracle(question).sum(log[:end])


def test_the_head_changes_only_when_the_books_do():
    log, stored = random_log(1), {}
    end = next(command_ends(log, 150))
    heads = []
    for _ in range(2):
        writer = Writer(stored, log)
        assert writer.write(end)
        heads.append(stored["head"])
        assert writer.write(end)
        assert stored["head"] == heads[-1]
    assert heads[0] != heads[1]
