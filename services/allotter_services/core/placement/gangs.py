"""Places all the members of a gang, or none."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from allotter.limits import PROVIDERS_PER_MEMBER
from allotter_services.core.model.claims import Member, Members
from allotter_services.core.model.resources import Tally, add_to, exceeds
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import EVERYWHERE, Placer
from allotter_services.core.placement.shapes import Shape


@dataclass(frozen=True, slots=True)
class Gang:
    """`count` members of one shape, which together may be charged no more than `budget`."""

    shape: Shape
    count: int
    colocate: str | None
    budget: Tally
    charge: Callable[[Members], Tally]


def place_gang(placer: Placer, gang: Gang, among: Array = EVERYWHERE) -> Members | Miss:
    """`among` is for a gang that need not be colocated."""
    if gang.count == 1 and not gang.colocate:
        return place_within(placer, gang, gang.budget, among)
    room = placer.count_members(gang.shape, min(gang.count, gang.shape.constraints.max_per_host or gang.count))
    if gang.colocate:
        domains = list(placer.columns.domains(gang.colocate).values())
        sizes = [int(room[rows].sum()) for rows in domains]
    else:
        domains, sizes = [among], [int(room.sum())]
    misses = []
    # The tightest domain first, which leaves the roomy ones for larger gangs.
    for at in sorted((at for at, size in enumerate(sizes) if size >= gang.count), key=sizes.__getitem__):
        with placer.view.trial():
            outcome = _fill(placer, gang, domains[at], room)
        if not isinstance(outcome, Miss):
            return outcome
        misses.append(outcome)
    if misses:
        furthest = max(misses, key=lambda miss: miss.placed or 0)
        furthest.is_proof = all(miss.is_proof for miss in misses)
        return furthest
    alone = placer.place(gang.shape)
    return alone if isinstance(alone, Miss) else Miss(Verdict.FITS, placed=max(sizes, default=0))


def place_within(placer: Placer, gang: Gang, budget: Tally, among: Array, members_left: int = 1) -> Members | Miss:
    """One member. A budget needs a ranking of its own, so it is only passed on if the best placement breaks it."""
    outcome = placer.place(gang.shape, among=among)
    if not budget or isinstance(outcome, Miss):
        return outcome
    charge = gang.charge(outcome)
    even_share = {name: left // members_left for name, left in budget.items()}
    for allowance in (even_share, budget)[: 1 + (members_left > 1)]:
        if not exceeds(charge, allowance):
            return outcome
        cheaper = placer.place(gang.shape, budget_array(placer, allowance), among)
        if not isinstance(cheaper, Miss):
            return cheaper
    return Miss(Verdict.BUDGET, outcome[0].host, charge=charge, is_proof=False)


def budget_array(placer: Placer, budget: Tally) -> Array:
    return np.array([min(budget.get(name, UNLIMITED), UNLIMITED) for name in placer.columns.type_names], np.int64)


class Filling:
    """The members of a gang placed so far, each supposed in the view, and the budget that they leave."""

    def __init__(self, placer: Placer, gang: Gang) -> None:
        self._view, self._gang = placer.view, gang
        self.members: list[Member] = []
        self.budget = dict(gang.budget)
        self._view.trial_members = Counter()

    def add(self, members: Members, sign: int = 1) -> None:
        self._view.suppose(members, self._gang.shape.constraints.profile, sign)
        for member in members:
            add_to(self._view.trial_members, {member.host: sign})
            (self.members.append if sign > 0 else self.members.remove)(member)
        if self.budget:
            charge = self._gang.charge(members)
            self.budget = {name: left - sign * charge.get(name, 0) for name, left in self.budget.items()}

    def __enter__(self) -> "Filling":
        return self

    def __exit__(self, *_: object) -> None:
        self._view.trial_members = {}


def _fill(placer: Placer, gang: Gang, among: Array, room: Array) -> Members | Miss:
    with Filling(placer, gang) as filling:
        while left := gang.count - len(filling.members):
            outcome = place_within(placer, gang, filling.budget, among, left)
            if not isinstance(outcome, Miss):
                filling.add(outcome)
            elif not _repack(placer, gang, filling, room):
                charge = gang.charge(tuple(filling.members))
                outcome.charge = {name: charge.get(name, 0) + amount * left for name, amount in outcome.charge.items()}
                outcome.is_proof &= not (_is_entangled(placer, gang) or gang.budget or placer.columns.shared)
                outcome.placed = len(filling.members)
                return outcome
        return tuple(filling.members)


def _repack(placer: Placer, gang: Gang, filling: Filling, room: Array) -> bool:
    """A member may have taken the providers that the next one needed: search a host for one more, all together."""
    if not _is_entangled(placer, gang):
        return False
    for name, count in list(placer.view.trial_members.items()):
        row = placer.columns.entries[name].row
        if count >= room[row] or (count + 1) * gang.shape.picks > PROVIDERS_PER_MEMBER:
            continue
        before = tuple(member for member in filling.members if member.host == name)
        filling.add(before, -1)
        together = placer.place(gang.shape.together(count + 1), among=np.array([row], np.int64))
        if not isinstance(together, Miss) and not exceeds(gang.charge(together), filling.budget):
            filling.add(together)
            return True
        filling.add(before)
        room[row] = count
    return False


def _is_entangled(placer: Placer, gang: Gang) -> bool:
    """Whether one member's choice of providers can matter to how many more fit on its host."""
    return bool(gang.shape.demand.groups or placer.columns.hosts_with_parts)
