"""A table of waiting demands, searched in one pass of a kernel however many there are."""

import struct
from typing import Final, Generic, TypeVar

import numpy as np

from allotter_services.core.placement.arena import grown
from allotter_services.core.placement.kernels.layout import NEED, NONE, UNLIMITED, Array
from allotter_services.core.placement.kernels.shortlist import ENTRY, Entries, first_that_may_fit, first_unmarked
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.placement.views import View

T = TypeVar("T")
Place = tuple[int, int]  # a rank and an age, lowest first
START: Final[Place] = (-UNLIMITED, 0)

_NEEDS, _WORDS = 4, 16
_POSITION: Final = struct.Struct("4q")  # the first fields of an entry; NumPy takes ten times as long to set them


class Shortlist(Generic[T]):
    """Each owner has one row for each of its shapes, and a mark of each kind."""

    def __init__(self, kinds_of_mark: int) -> None:
        self._entries = Entries(np.zeros(4, ENTRY), np.zeros((4, _NEEDS), NEED), np.zeros((4, _WORDS), np.int64))
        self._marks: list[Array] = [np.zeros(4, np.int64) for _ in range(kinds_of_mark)]
        self._bytes, self._any_stuck = self._entries.rows.view(np.uint8).data, False
        self._owners: list[T] = []
        self._rows: dict[T, list[int]] = {}

    def add(self, owner: T, shapes: tuple[Shape, ...], members: int) -> None:
        start, end = len(self._owners), len(self._owners) + len(shapes)
        if end > len(self._entries.rows):
            self._entries = Entries(*[grown(table, end) for table in self._tables()])
            self._bytes = self._entries.rows.view(np.uint8).data
            self._marks = [grown(marks, end) for marks in self._marks]
        for row, shape in enumerate(shapes, start):
            needs, words = shape.program.needs[:_NEEDS], shape.program.words[: shape.program.plan["roles_at"][0]]
            self._entries.rows[row] = (0, 0, 0, UNLIMITED, members, len(needs), False)
            self._entries.needs[row, : len(needs)] = needs
            self._entries.words[row, : len(words) if len(words) <= _WORDS else 1] = words if len(words) <= _WORDS else 0
            for marks in self._marks:
                marks[row] = 0
        self._owners += [owner] * len(shapes)
        self._rows[owner] = list(range(start, end))

    def remove(self, owner: T) -> None:
        for row in sorted(self._rows.pop(owner), reverse=True):
            last, moved = len(self._owners) - 1, self._owners.pop()
            if row != last:
                for table in (*self._tables(), *self._marks):
                    table[row] = table[last]
                self._owners[row] = moved
                self._rows[moved][self._rows[moved].index(last)] = row

    def move(self, owner: T, place: Place, since: int, shortest: int) -> None:
        for row in self._rows[owner]:
            _POSITION.pack_into(self._bytes, row * ENTRY.itemsize, place[0], place[1], since, shortest)

    def hide(self, owner: T) -> None:
        """Leave it out of every search until it is moved."""
        self.move(owner, START, UNLIMITED, UNLIMITED)
        if self._any_stuck:
            self._entries.rows["stuck"][self._rows[owner]] = False

    def mark_stuck(self, owner: T) -> None:
        self._entries.rows["stuck"][self._rows[owner]] = self._any_stuck = True

    def mark(self, owner: T, kind: int, mark: int) -> None:
        self._marks[kind][self._rows[owner]] = mark

    def first_that_may_fit(
        self, view: View, after: Place, freed: Array, anywhere: bool, budget: Array, longest: int = NONE
    ) -> T | None:
        if view.stale:
            view.sync()
        tables, count, (rank, age) = view.columns.tables, len(self._owners), after
        row = first_that_may_fit(tables, view.levels, self._entries, count, rank, age, freed, anywhere, budget, longest)
        return None if row == NONE else self._owners[row]

    def first_unmarked(self, after: Place, budget: Array, kind: int, mark: int, since: int = UNLIMITED) -> T | None:
        row = first_unmarked(self._entries, len(self._owners), *after, budget, since, self._marks[kind], mark)
        return None if row == NONE else self._owners[row]

    def earliest_since(self, later_than: int) -> int:
        since = self._entries.rows["since"][: len(self._owners)]
        return int(since.min(initial=UNLIMITED, where=since > later_than))

    def _tables(self) -> tuple[Array, ...]:
        return self._entries.rows, self._entries.needs, self._entries.words
