"""The waiting requests, arranged so that the work of serving them depends on their shapes and not on their number."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.resources import add_to
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.placement.shortlist import Place, Shortlist
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

_EMPTY_LINES: Final = 256


class Mark(IntEnum):
    """What a line is known to be unable to do, until the inventory or the kept room changes."""

    CANNOT_HOLD = 0
    CANNOT_EVICT = 1
    CANNOT_RECLAIM = 2


@dataclass(slots=True, eq=False)
class Line:
    """Requests of one queue and priority that fit in the same places, oldest first. If the first cannot, none can."""

    key: tuple[object, ...]
    waiters: OrderedDict[str, Allocation] = field(default_factory=OrderedDict)
    shortest: int = UNLIMITED  # no waiter's duration is shorter

    @property
    def first(self) -> Allocation:
        return next(iter(self.waiters.values()))


@dataclass(slots=True, eq=False)
class Board:
    """The lines of one queue."""

    queue: Queue
    lines: dict[tuple[object, ...], Line] = field(default_factory=dict)
    shortlist: Shortlist[Line] = field(default_factory=lambda: Shortlist(len(Mark)))
    priorities: dict[int, int] = field(default_factory=dict)  # how many lines, not empty, have each
    timed: int = 0  # waiters with a duration


def place_of(waiter: Allocation) -> Place:
    return -waiter.request.priority, waiter.id


class Backlog:
    """A request whose victims are under notice stands in no line: it is served from the room kept for it."""

    def __init__(self, ledger: Ledger, shapes: Callable[[Allocation], tuple[Shape, ...]]) -> None:
        self._ledger, self._shapes = ledger, shapes
        self.boards: dict[str, Board] = {}  # of the queues where a request stands in line
        self._closed_boards: dict[str, Board] = {}
        self.earmarks: Shortlist[Earmark] = Shortlist(0)
        self.holds: dict[str, Earmark] = {}  # by queue
        self.marks = dict.fromkeys(Mark, 1)  # the value that each kind of mark has while it is true
        self.next_hold_at = 0  # no request can take a hold before this, unless something opens
        self.has_overdue = True  # whether any request may have waited long enough for a hold, and have none
        self._lines: dict[str, Line] = {}  # by waiter
        for waiter in ledger.waiting.values():
            self.add(waiter)
        for room in ledger.earmarks.values():
            self.add_room(room)

    def add(self, waiter: Allocation) -> None:
        board = self.boards.get(waiter.queue) or self._open_board(waiter.queue)
        line, duration = self._line_for(board, waiter), waiter.request.duration
        waiters = line.waiters
        is_first = not waiters
        if is_first:
            line.shortest = UNLIMITED
            add_to(board.priorities, {waiter.request.priority: 1})
        is_out_of_turn = not is_first and next(reversed(waiters.values())).id > waiter.id
        waiters[waiter.name], self._lines[waiter.name] = waiter, line
        if is_out_of_turn:
            line.waiters = OrderedDict(sorted(waiters.items(), key=lambda it: it[1].id))
        board.timed += duration is not None
        if is_first or is_out_of_turn or (duration and duration < line.shortest):
            line.shortest = min(line.shortest, duration or UNLIMITED)
            self.show(board, line)

    def remove(self, waiter: Allocation) -> None:
        line = self._lines.pop(waiter.name, None)
        if line is None:
            return
        board, was_first = self.boards[waiter.queue], line.first is waiter
        del line.waiters[waiter.name]
        board.timed -= waiter.request.duration is not None
        if not line.waiters:
            board.shortlist.hide(line)
            add_to(board.priorities, {waiter.request.priority: -1})
            if not board.priorities:
                self._closed_boards[waiter.queue] = self.boards.pop(waiter.queue)
        elif was_first:
            self.show(board, line)

    def show(self, board: Board, line: Line) -> None:
        first = line.first
        board.shortlist.move(line, place_of(first), first.since, line.shortest)
        self.next_hold_at = min(self.next_hold_at, first.since + self._ledger.policy.hold_after)

    def add_room(self, room: Earmark) -> None:
        waiter = room.waiter
        self.earmarks.add(room, self._shapes(waiter), waiter.request.count)
        self.earmarks.move(room, place_of_room(room), 0, 0)
        if room.is_nomination:
            self.remove(waiter)
        else:
            self.holds[waiter.queue] = room

    def remove_room(self, room: Earmark, still_waits: bool) -> None:
        self.earmarks.remove(room)
        if not room.is_nomination:
            del self.holds[room.waiter.queue]
        elif still_waits:
            self.add(room.waiter)
        self.marks[Mark.CANNOT_HOLD] += 1
        self.next_hold_at = 0

    def forget_marks(self) -> None:
        self.marks = {kind: mark + 1 for kind, mark in self.marks.items()}
        self.next_hold_at = 0

    def _open_board(self, path: str) -> Board:
        self.boards[path] = (
            self._closed_boards.pop(path) if path in self._closed_boards else Board(self._ledger.queues[path])
        )
        return self.boards[path]

    def _line_for(self, board: Board, waiter: Allocation) -> Line:
        """Lines empty and fill all the time, so an empty one stays until they are most of the board."""
        request, shapes = waiter.request, self._shapes(waiter)
        has_user_limit = request.user and any(queue.shares["user_limit"] for queue in board.queue.lineage)
        is_impatient = (request.max_wait or UNLIMITED) < self._ledger.policy.grace  # too much so to evict
        key = (
            request.footprint,
            request.priority,
            is_impatient,
            shapes[0].constraints.profile,
            has_user_limit and request.user,
        )
        if line := board.lines.get(key):
            return line
        if len(board.lines) > 2 * sum(board.priorities.values()) + _EMPTY_LINES:
            for empty in [line for line in board.lines.values() if not line.waiters]:
                board.shortlist.remove(board.lines.pop(empty.key))
        line = board.lines[key] = Line(key)
        board.shortlist.add(line, shapes, request.count)
        return line


def place_of_room(room: Earmark) -> Place:
    return not room.is_nomination, room.waiter.id
