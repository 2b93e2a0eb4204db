"""Places all the members of a gang, or none."""

from typing import Final

import numpy as np

from allotter.limits import PROVIDERS_PER_MEMBER
from allotter_services.core.model.claims import Member, Members, hosts_of
from allotter_services.core.model.resources import Tally, add_to, exceeds
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import EVERYWHERE, FEW_HOSTS, NO_BUDGET, Placer
from allotter_services.core.placement.shapes import Shape

_BUDGET: Final[int] = Verdict.BUDGET.value
_STEPS_PER_PLACEMENT: Final = 60  # one that is made only to be taken back


class Gang:
    """`count` members of one shape, which together may be charged no more than `budget`."""

    def __init__(self, shape: Shape, count: int, colocate: str | None, budget: Tally) -> None:
        self.shape, self.count, self.colocate, self.budget = shape, count, colocate, budget

    @property
    def most_per_host(self) -> int:
        return min(self.count, self.shape.constraints.max_per_host or self.count)


def place_gang(placer: Placer, gang: Gang, among: Array = EVERYWHERE, explains: bool = True) -> Members | Miss:
    """Unless it `explains`, a miss need not name the nearest host."""
    if gang.count == 1 and not gang.colocate:
        return place_within(placer, gang, gang.budget, among)
    room, total = placer.count_members(gang.shape, gang.most_per_host, among)
    domains, sizes = [among], [total]
    if gang.colocate and (explains or total >= gang.count):
        domains = list(placer.columns.domains(gang.colocate).values())
        sizes = [int(room[rows].sum()) for rows in domains]
    misses = []
    # The tightest domain first, which leaves the roomy ones for larger gangs.
    for _, at in sorted([(size, at) for at, size in enumerate(sizes) if size >= gang.count]):
        hosts, mark = domains[at], placer.view.mark()
        if len(hosts) or total <= FEW_HOSTS:
            hosts = hosts[room[hosts] > 0] if len(hosts) else room.nonzero()[0]
        outcome = _fill(placer, gang, hosts, room)
        placer.view.undo(mark)
        if not isinstance(outcome, Miss):
            return outcome
        misses.append(outcome)
        placer.effort.spend(_STEPS_PER_PLACEMENT * (outcome.placed or 0))
        if placer.effort.left <= 0:
            return Miss(Verdict.SEARCH_LIMIT.value, outcome.host, outcome.placed, is_proof=False)
    if misses:
        furthest = max(misses, key=lambda miss: miss.placed or 0)
        furthest.is_proof = all(miss.is_proof for miss in misses)
        return furthest
    if explains and isinstance(alone := placer.place(gang.shape), Miss):
        return alone
    return Miss(Verdict.FITS.value, placed=max(sizes, default=0))


def place_within(placer: Placer, gang: Gang, budget: Tally, among: Array, members_left: int = 1) -> Members | Miss:
    """One member. A budget needs a ranking of its own, so it is only passed on if the best placement breaks it."""
    outcome = placer.place(gang.shape, NO_BUDGET, among)
    if not budget or isinstance(outcome, Miss):
        return outcome
    charge = placer.charger.charge(outcome)
    even_share = {name: left // members_left for name, left in budget.items()}
    for allowance in (even_share, budget)[: 1 + (members_left > 1)]:
        if not exceeds(charge, allowance):
            return outcome
        by_column = [min(allowance.get(name, UNLIMITED), UNLIMITED) for name in placer.columns.type_names]
        cheaper = placer.place(gang.shape, np.array(by_column, np.int64), among)
        if not isinstance(cheaper, Miss):
            return cheaper
    return Miss(_BUDGET, outcome[0].host, charge=charge, is_proof=False)


class Filling:
    """The members of a gang placed so far, each supposed in the view, and the budget that they leave."""

    def __init__(self, placer: Placer, gang: Gang) -> None:
        self._placer, self._gang = placer, gang
        self.members: list[Member] = []
        self.budget = dict(gang.budget)

    def add(self, members: Members, sign: int = 1) -> None:
        view = self._placer.view
        view.suppose(members, self._gang.shape.constraints.profile, sign)
        for member in members:
            add_to(view.trial_members, {member.host: sign})
            if sign > 0:
                self.members.append(member)
            else:
                self.members.remove(member)
        if self.budget:
            charge = self._placer.charger.charge(members)
            self.budget = {name: left - sign * charge.get(name, 0) for name, left in self.budget.items()}

    def close(self) -> Members:
        self._placer.view.trial_members = {}
        return tuple(self.members)


def _fill(placer: Placer, gang: Gang, among: Array, room: Array) -> Members | Miss:
    filling = Filling(placer, gang)
    while left := gang.count - len(filling.members):
        outcome = place_within(placer, gang, filling.budget, among, left)
        if not isinstance(outcome, Miss):
            filling.add(outcome)
        elif not (_repack(placer, gang, filling, room) or _redivide(placer, gang, filling, among, set())):
            charge = placer.charger.charge(filling.close())
            outcome.charge = {name: charge.get(name, 0) + amount * left for name, amount in outcome.charge.items()}
            outcome.is_proof &= not gang.budget and len(_divided_types(placer, gang)) < 2
            outcome.placed = len(filling.members)
            return outcome
    return filling.close()


def _repack(placer: Placer, gang: Gang, filling: Filling, room: Array) -> bool:
    """A member may have taken the providers that the next one needed: search a host for one more, all together."""
    if not (gang.shape.demand.groups or placer.columns.hosts_with_parts):
        return False
    for name, count in list(placer.view.trial_members.items()):
        row = placer.columns.entries[name].row
        if count >= room[row] or (count + 1) * gang.shape.picks > PROVIDERS_PER_MEMBER or placer.effort.left <= 0:
            continue
        before = tuple([member for member in filling.members if member.host == name])
        filling.add(before, -1)
        together = placer.place(gang.shape.together(count + 1), NO_BUDGET, placer.columns.rows_of([name]))
        placer.effort.spend(_STEPS_PER_PLACEMENT)
        if not isinstance(together, Miss) and not exceeds(placer.charger.charge(together), filling.budget):
            filling.add(together)
            return True
        filling.add(before)
        room[row] = count
    return False


def _divided_types(placer: Placer, gang: Gang) -> list[str]:
    """The types that it asks for which a shared provider has, and some hosts can get from another too."""
    return [name for name in gang.shape.least_charge if name in placer.columns.contested_types]


def _redivide(placer: Placer, gang: Gang, filling: Filling, among: Array, moved: set[str]) -> bool:
    """Make room for one more by an augmenting path: a member gives up its shared provider, and looks for another."""
    columns = placer.columns
    for member in list(filling.members) if _divided_types(placer, gang) else []:
        if member.host in moved or len(hosts_of((member,))) == 1 or placer.effort.left <= 0 or len(moved) > FEW_HOSTS:
            continue
        moved.add(member.host)
        placer.effort.spend(2 * _STEPS_PER_PLACEMENT)
        filling.add((member,), -1)
        hosts = among if len(among) else np.arange(len(columns.by_row))
        others = hosts[hosts != columns.entries[member.host].row]
        newcomer = place_within(placer, gang, filling.budget, others) if len(others) else Miss(_BUDGET)
        if not isinstance(newcomer, Miss):
            filling.add(newcomer)
            again = place_within(placer, gang, filling.budget, among)
            if not isinstance(again, Miss):
                filling.add(again)
                return True
            if _redivide(placer, gang, filling, among, moved | {newcomer[0].host}):
                return True
            filling.add(newcomer, -1)
        filling.add((member,))
    return False
