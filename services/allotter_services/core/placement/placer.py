"""Places one member in a view."""

from typing import Final

import numpy as np

from allotter.limits import PROVIDERS_PER_MEMBER
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Claim, Footprint, Member, Members
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.columns import Entry
from allotter_services.core.placement.kernels import layout
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Ranking, Scratch, Verdict
from allotter_services.core.placement.kernels.place import best_host, bound_members, strike_out
from allotter_services.core.placement.kernels.policies import Policy
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.shapes import Shape
from allotter_services.core.placement.takes import Ban, Take, settle_takes
from allotter_services.core.placement.views import Outlook, View
from allotter_services.core.state.charges import Charger
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Lots

_EMPTY: Final = np.zeros(0, np.int64)
EVERYWHERE: Final = _EMPTY
NO_BUDGET: Final = _EMPTY
_TAKES: Final = 0  # in `Scratch.found`
_VERDICT: Final = 1
_ABSENT: Final = Verdict.ABSENT.value
_UNSETTLED: Final = Verdict.SEARCH_LIMIT.value, Verdict.BUDGET.value  # these rank as the nearest of misses
_TAKE_BYTES: Final[int] = layout.TAKE.itemsize
_RANKED_HOSTS: Final = 2**24  # summed over the cached rankings, each of which counts for at least `_SMALLEST`
_SMALLEST: Final = 2**13


class Placer:
    """Keeps a ranking for each recent shape, so that only the hosts changed since are scored again."""

    def __init__(self, view: View, policy: Policy, charger: Charger) -> None:
        self.view, self.columns, self.policy, self._charger = view, view.columns, policy, charger
        self.rankings: Cache[object, Ranking] = Cache(_RANKED_HOSTS)
        self._takes: Cache[bytes, list[Take]] = Cache(2**22)
        self._footprints: Cache[tuple[Lots, bytes], Footprint] = Cache(2**22)
        self._slots = self._picks = 0
        self._scratch_size: tuple[int, ...] = ()
        self.fit_scratch(1, 1)

    def place(self, shape: Shape, budget: Array = NO_BUDGET, among: Array = EVERYWHERE) -> Members | Miss:
        """The shape's members, which are one unless it was made `together`. An empty `among` is every host."""
        view, columns = self.view, self.columns
        if view.stale:
            view.sync()
        if shape.picks > self._picks or shape.slot_count > self._slots:
            self.fit_scratch(shape.slot_count, shape.picks)
        key = (shape, budget.tobytes()) if len(budget) else shape
        ranking = self.rankings.get(key) or self._new_ranking(key)
        only, bans = among, _EMPTY
        while True:
            row = best_host(
                columns.tables, view.levels, self.policy, self._scratch, shape.program, ranking,
                view.position, view.heeds_drains, only, budget, bans,
            )  # fmt: skip
            entry = columns.by_row[row]
            if entry is None or self._found[_VERDICT]:
                if not len(bans):
                    return self._miss(entry)
                only, bans = among, _EMPTY
            elif shape.is_capped and self._is_capped(shape, entry.host):
                strike_out(columns.tables, ranking, row, Verdict.HOST_CAP.value)
            elif isinstance(members := self._members(shape, entry), tuple):
                return members
            else:
                only, bans = np.array([row], np.int64), np.append(bans, members)

    def count_members(self, shape: Shape, most: int) -> Array:
        """For each row, an upper bound on the members that its host could take."""
        self.view.sync()
        room = np.zeros(len(self.columns.by_row), np.int64)
        bound_members(self.columns.tables, self.view.levels, shape.program, self.view.heeds_drains, most, room)
        return room

    def fit_scratch(self, slots: int = 0, picks: int = 0) -> None:
        """Make the search's memory large enough for such a shape on any host."""
        columns, types = self.columns, len(self.columns.type_names)
        self._slots, self._picks = slots, picks = max(slots, self._slots), max(picks, self._picks)
        providers, picks = columns.supplier_providers, min(picks, PROVIDERS_PER_MEMBER)
        if self._scratch_size == (slots, picks, providers, columns.supplier_stocks):
            return
        self._scratch_size = slots, picks, providers, columns.supplier_stocks
        self._scratch = Scratch(
            suppliers=np.zeros(providers, layout.SUPPLIER),
            levels=np.zeros(columns.supplier_stocks + 1, layout.LEVEL),
            choices=np.zeros((slots, providers), layout.CHOICE),
            choice_counts=np.zeros(slots, np.int64),
            eligible=np.zeros((slots, providers), np.bool_),
            picks=np.zeros(picks, layout.PICK),
            frontier=np.zeros(picks + 1, np.int64),
            charge=np.zeros(types, np.int64),
            takes=np.zeros(picks * types, layout.TAKE),
            ruled_out=np.zeros(Verdict.RESOURCE + types, layout.RULED_OUT),
            found=np.zeros(1, layout.FOUND),
        )
        self._found = self._scratch.found.view(np.int64).data  # reading through NumPy takes five times as long
        self._ruled_out = self._scratch.ruled_out.view(np.int64).data
        self._taken = self._scratch.takes.view(np.uint8).data

    def _new_ranking(self, key: object) -> Ranking:
        hosts, verdicts = len(self.columns.by_row), Verdict.RESOURCE + len(self.columns.type_names)
        scores, tree, tally = np.zeros(hosts, np.int64), np.zeros(hosts, np.int32), np.zeros(verdicts, np.int64)
        return self.rankings.keep(key, Ranking(scores, tree, tally, np.array([NONE])), max(hosts, _SMALLEST))

    def _miss(self, entry: Entry | None) -> Miss:
        _, verdict, needed, left, _, verdicts = self._found
        miss = Miss(verdict, entry.host.name if entry and verdict != _ABSENT else None)
        miss.needed, miss.left, miss.is_proof = needed, left, verdict not in _UNSETTLED
        for at in range(verdicts):
            miss.ruled_out[self._ruled_out[2 * at]] = self._ruled_out[2 * at + 1]
        return miss

    def _is_capped(self, shape: Shape, host: Host) -> bool:
        limits = shape.constraints
        if self.view.trial_members.get(host.name, 0) + shape.members > (limits.max_per_host or UNLIMITED):
            return True
        running = self.view.usage(host).profiles.get(limits.profile or "", 0)
        if self.view.outlook is Outlook.EMPTIED:  # a request kept back by a limit holds nothing
            running += host.usage.profiles.get(limits.profile or "", 0)
        return running + shape.members > (limits.max_concurrent or UNLIMITED)

    def _members(self, shape: Shape, entry: Entry) -> Members | Ban:
        """The placement that the search left, or the ban under which to search that host again."""
        host, key = entry.host, self._taken[: self._found[_TAKES] * _TAKE_BYTES].tobytes()
        if not shape.is_plain or self.columns.shared:
            return settle_takes(self.view, shape, entry, self._takes_of(key))
        providers, claims = host.tree.providers, []
        for take in self._takes_of(key):
            claims.append(Claim(host.name, providers[take.provider].path, take.amounts, take.group))
        member = Member(host.name, tuple(claims), self._footprints.get((host.lots, key)))
        if member.footprint is None:
            footprint = self._charger.footprint(member)
            assert footprint, "a plain shape has plain claims"
            self._footprints.keep((host.lots, key), footprint, len(key))
        return (member,)

    def _takes_of(self, key: bytes) -> list[Take]:
        return self._takes.get(key) or self._takes.keep(key, self._read_takes(), len(key))

    def _read_takes(self) -> list[Take]:
        amounts: dict[tuple[int, int, int, int], Tally] = {}
        for member, group, shared, provider, kind, amount in sorted(
            self._scratch.takes[: self._found[_TAKES]].tolist()
        ):
            amounts.setdefault((member, group, shared, provider), {})[self.columns.type_names[kind]] = amount
        return [
            Take(member, None if group == NONE else group, shared, provider, self.columns.types.amounts(held))
            for (member, group, shared, provider), held in amounts.items()
        ]
