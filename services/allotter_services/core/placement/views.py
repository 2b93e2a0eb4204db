"""A view of the pool: the columns, together with one account of what is taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, claims_of, members_by_host
from allotter_services.core.placement.arena import grown
from allotter_services.core.placement.columns import Columns, Entry
from allotter_services.core.placement.kernels.layout import MARK, STANDING, SUMMARY, Levels
from allotter_services.core.placement.kernels.place import note_change
from allotter_services.core.placement.overlay import with_earmarks
from allotter_services.core.placement.words import word_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage

_JOURNAL: Final = 2**16


class Outlook(Enum):
    PRESENT = "what runs, and the room that is kept"
    EMPTIED = "only the room that is kept"
    VACANT = "nothing, and no drain or silence either"


class View:
    """Follows the ledger lazily. A trial changes only the view, through an undo log."""

    def __init__(self, columns: Columns, outlook: Outlook) -> None:
        self.columns, self.outlook = columns, outlook
        self.heeds_drains = outlook is not Outlook.VACANT
        self._counts_work = outlook is Outlook.PRESENT
        self.stale: dict[str, None] = {}
        self.position = 0  # in the journal
        self.trial_members: dict[str, int] = {}  # of the gang being placed, by host
        self._trial_usage: dict[str, Usage] = {}
        self._ended: set[Allocation] = set()
        self._lifted: set[Earmark] = set()
        self._undo: list[Allocation | Earmark | tuple[str, Usage | None]] = []
        self._with_extras: set[int] = set()  # rows that have kept room or functions written
        types = len(columns.type_names)
        cells, summary = np.zeros(0, np.int64), np.zeros((0, types), SUMMARY)
        self.levels = Levels(
            cells, cells, np.zeros(0, STANDING), summary, summary, np.zeros(0, MARK), np.zeros(_JOURNAL, np.int64)
        )
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Grow with the columns."""
        columns, old = self.columns, self.levels
        cells, hosts = columns.cell_count + 1, len(columns.by_row)
        providers = len(columns.tables.providers)
        if cells > len(old.cells) or hosts > len(old.marks) or providers > len(old.standing):
            self.levels = Levels(
                cells=grown(old.cells, cells),
                bare_cells=grown(old.bare_cells, cells),
                standing=grown(old.standing, providers),
                summary=grown(old.summary, hosts),
                bare_summary=grown(old.bare_summary, hosts),
                marks=grown(old.marks, hosts),
                journal=old.journal,
            )
            self._cells = self.levels.cells.data.cast("B").cast("q")

    def take_in(self, names: list[str], emptied_rows: list[int]) -> None:
        """Follow the columns, in which these hosts were put anew and these rows lost theirs."""
        self._fit_columns()
        self.stale.update(dict.fromkeys(names))
        for row in emptied_rows:
            self._note_row(row)
        if len(self.stale) > 2 * len(self.columns.by_row):  # a view that is never asked would keep every name
            self.sync()

    def sync(self) -> None:
        for name in self.stale:
            if entry := self.columns.entries.get(name):
                self._write(entry)
        self.stale.clear()

    def _note_row(self, row: int, has_endless_work: bool = False) -> None:
        note_change(self.columns.tables, self.levels, row, self.position, self.heeds_drains, has_endless_work)
        self.position += 1

    def usage(self, host: Host) -> Usage:
        """What this view counts as taken of a host. It must not be changed."""
        usage = self._trial_usage.get(host.name) or (host.usage if self._counts_work else _idle(host))
        if (
            host.earmarks
            and self.heeds_drains
            and (earmarks := [earmark for earmark in host.earmarks if earmark not in self._lifted])
        ):
            victims = (
                {it for earmark in earmarks for it in earmark.victims.values()} - self._ended
                if self._counts_work
                else set()
            )
            return with_earmarks(usage, host, earmarks, victims)
        return usage

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Whatever is supposed within is undone on the way out."""
        mark = self.mark()
        try:
            yield
        finally:
            self.undo(mark)

    def mark(self) -> int:
        return len(self._undo)

    def suppose(self, members: Members, profile: str | None, sign: int) -> None:
        """Suppose that these members started, or ended."""
        for name, there in members_by_host(members).items():
            host, before = self.columns.entries[name].host, self._trial_usage.get(name)
            usage = self._trial_usage[name] = (before or (host.usage if self._counts_work else _idle(host))).copy()
            host.post_members(usage, there, profile, sign)
            for claim in claims_of(there):
                if sign > 0 and claim.host == name:
                    host.load(usage, claim)
            self._undo.append((name, before))
            self.stale[name] = None

    def suppose_ended(self, allocation: Allocation, ended: bool = True) -> None:
        """Suppose that a live allocation ended, or after all that it did not."""
        self.suppose(allocation.members, allocation.profile, -1 if ended else +1)
        self._ended ^= {allocation}
        self._undo.append(allocation)

    def lift(self, earmark: Earmark) -> None:
        """Suppose that this room were not kept."""
        if earmark not in self._lifted:
            self._lifted.add(earmark)
            self._undo.append(earmark)
            self.stale.update(dict.fromkeys(earmark.by_host))

    def undo(self, mark: int) -> None:
        while len(self._undo) > mark:
            step = self._undo.pop()
            if isinstance(step, Allocation):
                self._ended ^= {step}
                continue
            if isinstance(step, Earmark):
                self._lifted.remove(step)
                self.stale.update(dict.fromkeys(step.by_host))
                continue
            name, before = step
            self.stale[name] = None
            if before is None:
                del self._trial_usage[name]
            else:
                self._trial_usage[name] = before

    def _write(self, entry: Entry) -> None:
        host, start = entry.host, entry.cells_at
        usage = self.usage(host)
        self._cells[start : start + len(usage.cells)] = usage.cells
        if host.earmarks or usage.functions or entry.row in self._with_extras:
            self._write_extras(entry, usage)
        self._note_row(entry.row, len(host.allocations) > host.timed)

    def _write_extras(self, entry: Entry, usage: Usage) -> None:
        host, levels = entry.host, self.levels
        (self._with_extras.add if host.earmarks or usage.functions else self._with_extras.discard)(entry.row)
        levels.marks["has_earmark"][entry.row] = has_earmark = bool(host.earmarks) and self._counts_work
        if has_earmark:
            bare = (self._trial_usage.get(host.name) or host.usage).cells
            levels.bare_cells[entry.cells_at : entry.cells_at + len(bare)] = bare
        functions = levels.standing["function"][entry.providers_at : entry.providers_at + len(host.tree.providers)]
        functions[:] = 0
        for at, function in usage.functions.items():
            functions[at] = word_of(function)


def _idle(host: Host) -> Usage:
    return Usage(host.lots.unused().cells, functions=host.usage.functions)
