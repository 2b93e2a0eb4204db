"""Places one member in a view."""

from typing import Final

import numpy as np

from allotter.limits import PROVIDERS_PER_MEMBER
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Claim, Member, Members, hosts_of
from allotter_services.core.placement.arena import new_table, words_of
from allotter_services.core.placement.columns import Entry
from allotter_services.core.placement.effort import Effort
from allotter_services.core.placement.kernels import layout
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Ranking, Scratch, Verdict, word_in
from allotter_services.core.placement.kernels.place import best_host, count_members, first_fit, strike_out
from allotter_services.core.placement.kernels.policies import Policy
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.rankings import Rankings
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.placement.takes import Ban, Placement, read_takes, settle_takes
from allotter_services.core.placement.views import View
from allotter_services.core.state.charges import Charger
from allotter_services.core.state.hosts import Host

_EMPTY: Final = np.zeros(0, np.int64)
EVERYWHERE: Final = _EMPTY
NO_BUDGET: Final = _EMPTY
_STEPS_PER_BAN: Final = 60
_TAKES: Final = word_in(layout.FOUND, "takes")
_VERDICT: Final = word_in(layout.FOUND, "verdict")
_NEEDED: Final = word_in(layout.FOUND, "needed")
_LEFT: Final = word_in(layout.FOUND, "left")
_VERDICTS: Final = word_in(layout.FOUND, "verdicts")
_ABSENT: Final = Verdict.ABSENT.value
_UNSETTLED: Final = Verdict.SEARCH_LIMIT.value, Verdict.BUDGET.value  # these rank as the nearest of misses
_TAKE_BYTES: Final[int] = layout.TAKE.itemsize
FEW_HOSTS: Final = 48  # scoring so many afresh is quicker than bringing a ranking up to date


class Placer:
    def __init__(self, view: View, policy: Policy, charger: Charger, effort: Effort) -> None:
        self.view, self.columns, self.policy, self.charger, self.effort = view, view.columns, policy, charger, effort
        self.forget_rankings()
        self._placements: Cache[bytes, Placement] = Cache(2**22)
        self._slots = self._picks = 0
        self._scratch_size: tuple[int, ...] = ()
        self.fit_scratch(1, 1)

    def place(self, shape: Shape, budget: Array = NO_BUDGET, among: Array = EVERYWHERE) -> Members | Miss:
        """The shape's members, which are one unless it was made `together`. An empty `among` is every host."""
        while True:
            outcome, fence = self._place(shape, budget, among), self.view.fence
            if fence is None or isinstance(outcome, Miss) or (host := self.view.breach(outcome, fence)) is None:
                return outcome
            self.effort.spend(_STEPS_PER_BAN)
            if not self.view.heed_fence_on(hosts_of(outcome)):
                return Miss(Verdict.PROMISED.value, host, is_proof=False)

    def _place(self, shape: Shape, budget: Array, among: Array) -> Members | Miss:
        self.prepare(shape)
        if 0 < len(among) <= FEW_HOSTS:
            return self._search(shape, self._rankings.of_some_hosts(), budget, among)
        if shape.searches < 2 and not (len(among) or len(budget)) and (members := self._first_fit(shape)) is not None:
            shape.searches += 1
            return members
        key = (shape, budget.tobytes()) if len(budget) else shape
        ranking, steps = self._rankings.of(key, shape.searches < 2), self.effort.left
        shape.searches += 1
        outcome = self._search(shape, ranking, budget, among)
        if self.effort.left != steps:
            self._rankings.note_costly(key, ranking)
        return outcome

    def _first_fit(self, shape: Shape) -> Members | None:
        """Many shapes come only once, and are not worth a ranking."""
        view, columns = self.view, self.columns
        if shape.is_capped or not (shape.is_plain and shape.least_charge):
            return None
        hosts = len(columns.by_row)
        row = first_fit(columns.tables, view.levels, self.policy, self.scratch, shape.program, hosts, view.heeds_drains)
        entry = None if row == NONE else columns.by_row[row]
        members = None if entry is None else self._members(shape, entry)
        return members if isinstance(members, tuple) else None

    def fits_on(self, shape: Shape, host: str) -> bool:
        """A quick test, which says no to all but plain shapes."""
        entry, view = self.columns.entries.get(host), self.view
        if entry is None or shape.is_capped or not shape.is_plain:
            return False
        self.prepare(shape)
        best_host(
            self.columns.tables, view.levels, self.policy, self.scratch, shape.program, self._rankings.of_some_hosts(),
            view.position, view.heeds_drains, self.columns.rows_of([host]), NO_BUDGET, _EMPTY,
        )  # fmt: skip
        return not self._found[_VERDICT]

    def prepare(self, shape: Shape) -> None:
        if self.view.stale:
            self.view.sync()
        if shape.picks > self._picks or shape.slot_count > self._slots:
            self.fit_scratch(shape.slot_count, shape.picks)

    def forget_rankings(self) -> None:
        self._rankings = Rankings(len(self.columns.by_row), len(self.columns.type_names), self.effort)

    def _search(self, shape: Shape, ranking: Ranking, budget: Array, among: Array) -> Members | Miss:
        view, columns = self.view, self.columns
        only, bans = among, _EMPTY
        while True:
            row = best_host(
                columns.tables, view.levels, self.policy, self.scratch, shape.program, ranking,
                view.position, view.heeds_drains, only, budget, bans,
            )  # fmt: skip
            entry = columns.by_row[row]
            if entry is None or self._found[_VERDICT]:
                if not len(bans) or self.effort.left <= 0:
                    return self._miss(entry)
                only, bans = among, _EMPTY
            elif shape.is_capped and self._is_capped(shape, entry.host):
                strike_out(columns.tables, ranking, row, Verdict.HOST_CAP.value)
            elif isinstance(members := self._members(shape, entry), tuple):
                return members
            else:
                self.effort.spend(_STEPS_PER_BAN)
                only, bans = np.array([row], np.int64), np.append(bans, members)

    def count_members(self, shape: Shape, most: int, among: Array) -> tuple[Array, int]:
        """For each row, an upper bound on the members that its host could take; and their sum."""
        self.prepare(shape)
        view, room = self.view, np.zeros(len(self.columns.by_row), np.int64)
        return room, count_members(
            self.columns.tables, view.levels, shape.program, view.heeds_drains, most, among, room
        )

    def fit_scratch(self, slots: int = 0, picks: int = 0) -> None:
        """Make the search's memory large enough for such a shape on any host."""
        columns, types = self.columns, len(self.columns.type_names)
        self._slots, self._picks = slots, picks = max(slots, self._slots), max(picks, self._picks)
        providers, picks = columns.supplier_providers, min(picks, PROVIDERS_PER_MEMBER)
        if self._scratch_size == (slots, picks, providers, columns.supplier_stocks):
            return
        self._scratch_size = slots, picks, providers, columns.supplier_stocks
        self.scratch = Scratch(
            suppliers=np.zeros(providers, layout.SUPPLIER),
            levels=np.zeros(columns.supplier_stocks + 1, layout.LEVEL),
            choices=np.zeros((slots, providers), layout.CHOICE),
            choice_counts=np.zeros(slots, np.int64),
            eligible=np.zeros((slots, providers), np.bool_),
            picks=np.zeros(picks, layout.PICK),
            frontier=np.zeros(picks + 1, np.int64),
            charge=np.zeros(types, np.int64),
            takes=new_table(layout.TAKE, picks * types),
            ruled_out=new_table(layout.RULED_OUT, Verdict.RESOURCE + types),
            found=new_table(layout.FOUND, 1),
            effort=self.effort.array,
        )
        self._found, self._ruled_out = words_of(self.scratch.found), words_of(self.scratch.ruled_out)
        self._taken, self._taken_bytes = words_of(self.scratch.takes), self.scratch.takes.view(np.uint8).data

    def _miss(self, entry: Entry | None) -> Miss:
        if self.effort.left <= 0:
            return Miss(_UNSETTLED[0], is_proof=False)
        verdict = self._found[_VERDICT]
        miss = Miss(verdict, entry.host.name if entry and verdict != _ABSENT else None)
        miss.needed, miss.left, miss.is_proof = self._found[_NEEDED], self._found[_LEFT], verdict not in _UNSETTLED
        for at in range(self._found[_VERDICTS]):
            miss.ruled_out[self._ruled_out[2 * at]] = self._ruled_out[2 * at + 1]
        return miss

    def _is_capped(self, shape: Shape, host: Host) -> bool:
        limits = shape.constraints
        if self.view.gang_size_on(host.name) + shape.members > (limits.max_per_host or UNLIMITED):
            return True
        running = self.view.usage(host).profiles.get(limits.profile or "", 0)
        return running + shape.members > (limits.max_concurrent or UNLIMITED)

    def _members(self, shape: Shape, entry: Entry) -> Members | Ban:
        """The placement that the search left, or the ban under which to search that host again."""
        host, count = entry.host, self._found[_TAKES]
        key = self._taken_bytes[: count * _TAKE_BYTES].tobytes()
        if (placement := self._placements.get(key)) is None:
            placement = Placement(read_takes(self._taken, count, self.columns.types))
            self._placements.keep(key, placement, len(key))
        if not shape.is_plain or self.columns.shared:
            return settle_takes(self.view, shape, entry, placement.takes)
        paths = host.tree.paths
        claims = [Claim(host.name, paths[it.provider], it.amounts, it.group) for it in placement.takes]
        member = Member(host.name, tuple(claims), placement.footprints.get(host.lots))
        if member.footprint is None:
            member.footprint = placement.footprints.keep(host.lots, self.charger.sum_up(host, member))
            self._placements.keep(key, placement, len(key))  # it now weighs more
        return (member,)
