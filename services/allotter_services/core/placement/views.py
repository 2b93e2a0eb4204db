"""A view of the pool: the columns, together with one account of what is taken."""

from collections.abc import Iterable
from enum import Enum
from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Earmark
from allotter_services.core.model.claims import Member, Members, hosts_of, members_by_host
from allotter_services.core.placement.arena import grown, new_table, words_of
from allotter_services.core.placement.columns import Columns, Entry
from allotter_services.core.placement.fences import Fence
from allotter_services.core.placement.kernels.layout import MARK, STANDING, SUMMARY, Levels
from allotter_services.core.placement.kernels.place import note_change
from allotter_services.core.placement.overlay import with_earmarks
from allotter_services.core.placement.words import word_of
from allotter_services.core.state.fit import fits_on
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage

_JOURNAL: Final = 2**16


class Outlook(Enum):
    PRESENT = "what runs, and what is earmarked beyond its victims"
    PLANNED = "what runs, and all that is earmarked, so that each can be taken away by itself"
    VACANT = "nothing, and no drain or silence either"


class View:
    """Follows the ledger lazily. A trial changes only the view: take a `mark`, suppose things, and `undo` to it."""

    def __init__(self, columns: Columns, outlook: Outlook) -> None:
        self.columns = columns
        self.heeds_drains, self._is_present = outlook is not Outlook.VACANT, outlook is Outlook.PRESENT
        self.stale: dict[str, None] = {}
        self.position = 0  # in the journal
        self.gang: dict[str, list[Member]] = {}  # the members placed so far, by the hosts that they touch
        self.fence: Fence | None = None
        self._fenced: dict[str, None] = {}  # the hosts on which it is counted: only those where it was in the way
        self._trial_usage: dict[str, Usage] = {}
        self._lifted: set[Earmark] = set()
        self._undo: list[Earmark | tuple[str, Usage | None]] = []
        self._with_functions: set[int] = set()  # rows
        types = len(columns.type_names)
        cells, summary = new_table(np.int64, 0), np.zeros((0, types), SUMMARY)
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
            self._cells, self._bare_cells = words_of(self.levels.cells), words_of(self.levels.bare_cells)

    def take_in(self, names: list[str], emptied_rows: list[int]) -> None:
        """Follow the columns, in which these hosts were put anew and these rows lost theirs."""
        self._fit_columns()
        self.stale.update(dict.fromkeys(names))
        for row in emptied_rows:
            self._note_row(row, False)
        if len(self.stale) > 2 * len(self.columns.by_row):  # a view that is never asked would keep every name
            self.sync()

    def sync(self) -> None:
        for name in self.stale:
            if entry := self.columns.entries.get(name):
                self._write(entry)
        self.stale.clear()

    def usage(self, host: Host) -> Usage:
        """What this view counts as taken of a host. It must not be changed."""
        usage = self._without_earmarks(host)
        if host.earmarks and self.heeds_drains:
            earmarks = [earmark for earmark in host.earmarks if earmark not in self._lifted]
            usage = with_earmarks(usage, host, earmarks, self._is_present) if earmarks else usage
        if self.fence is not None and host.name in self._fenced:
            return usage.at_least(self._floor(host.name, self.fence))
        return usage

    def put_fence(self, fence: Fence | None) -> None:
        if self._fenced:
            self.stale.update(self._fenced)
            self._fenced = {}
        self.fence = fence

    def breach(self, members: Members, fence: Fence) -> str | None:
        """A host where these members, with the gang so far, would take what the fence keeps."""
        for name, there in members_by_host(members).items():
            if fence.floor(name) is None:
                continue
            if fence.closes(name) or not fits_on(fence.hosts[name], there, self._floor(name, fence)):
                return name
        return None

    def heed_fence_on(self, hosts: Iterable[str]) -> bool:
        """False if it is already counted on them all."""
        before = len(self._fenced)
        for name in hosts:
            self._fenced[name] = self.stale[name] = None
        return len(self._fenced) > before

    def note_gang(self, members: Members, sign: int) -> None:
        for member in members:
            for name in hosts_of((member,)):
                self.stale[name] = None
                if sign > 0:
                    self.gang.setdefault(name, []).append(member)
                else:
                    self.gang[name].remove(member)

    def gang_size_on(self, host: str) -> int:
        return len(self.gang[host]) if host in self.gang else 0

    def mark(self) -> int:
        return len(self._undo)

    def suppose(self, members: Members, profile: str | None, sign: int) -> None:
        """Suppose that these members started, or ended."""
        for name, there in members_by_host(members).items():
            host = self.columns.entries[name].host
            usage = self._without_earmarks(host).copy()
            self._undo.append((name, self._trial_usage.get(name)))
            self._trial_usage[name], self.stale[name] = usage, None
            host.post_members(usage, there, profile, sign)
            for member in there if sign > 0 else ():
                for claim in member.claims:
                    if claim.function and claim.host == name:
                        host.load(usage, claim)

    def toggle(self, earmark: Earmark) -> None:
        """Suppose that an earmark were not there, or after all that it is."""
        self._toggle(earmark)
        self._undo.append(earmark)

    def undo(self, mark: int) -> None:
        while len(self._undo) > mark:
            step = self._undo.pop()
            if isinstance(step, Earmark):
                self._toggle(step)
                continue
            name, before = step
            self.stale[name] = None
            if before is None:
                del self._trial_usage[name]
            else:
                self._trial_usage[name] = before

    def _toggle(self, earmark: Earmark) -> None:
        if earmark in self._lifted:
            self._lifted.remove(earmark)
        else:
            self._lifted.add(earmark)
        for name in earmark.by_host:
            self.stale[name] = None

    def _floor(self, name: str, fence: Fence) -> Usage:
        host, floor = fence.hosts[name], fence.floor(name)
        usage = host.lots.unused() if floor is None else floor.copy()
        if host.name in self.gang:
            host.post_members(usage, tuple(self.gang[host.name]), None, +1)
        return usage

    def _without_earmarks(self, host: Host) -> Usage:
        if self._trial_usage and (usage := self._trial_usage.get(host.name)) is not None:
            return usage
        return host.usage if self.heeds_drains else Usage(host.lots.unused().cells, {}, host.usage.functions, {})

    def _write(self, entry: Entry) -> None:
        host, start = entry.host, entry.cells_at
        usage, has_earmark = self.usage(host), self._is_present and bool(host.earmarks)
        self._cells.paste(start, usage.cells)
        if has_earmark:
            self._bare_cells.paste(start, self._without_earmarks(host).cells)
        if usage.functions or (self._with_functions and entry.row in self._with_functions):
            self._write_functions(entry, usage)
        self._note_row(entry.row, has_earmark)

    def _note_row(self, row: int, has_earmark: bool) -> None:
        note_change(self.columns.tables, self.levels, row, self.position, self.heeds_drains, has_earmark)
        self.position += 1

    def _write_functions(self, entry: Entry, usage: Usage) -> None:
        (self._with_functions.add if usage.functions else self._with_functions.discard)(entry.row)
        start = entry.providers_at
        functions = self.levels.standing["function"][start : start + len(entry.host.tree.providers)]
        functions[:] = 0
        for at, function in usage.functions.items():
            functions[at] = word_of(function)
