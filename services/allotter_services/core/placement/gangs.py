"""Places all the members of a gang, or none."""

from typing import Final

import numpy as np

from allotter.limits import PROVIDERS_PER_MEMBER
from allotter_services.core.model.claims import Member, Members, hosts_of
from allotter_services.core.model.resources import Tally, add_to, exceeds
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import EVERYWHERE, FEW_HOSTS, NO_BUDGET, Placer
from allotter_services.core.placement.shapes import Component, Gang, Shape

ORDERS_TRIED: Final = 4  # of a gang's components. After each failure, the one that failed goes first

_BUDGET: Final[int] = Verdict.BUDGET.value
_STEPS_PER_PLACEMENT: Final = 60  # one that is made only to be taken back


def place_gang(
    placer: Placer, gang: Gang, budget: Tally, among: Array = EVERYWHERE, explains: bool = True
) -> Members | Miss:
    """The members may be charged `budget` together. Unless it `explains`, a miss need not name the nearest host."""
    if gang.is_single:
        return place_within(placer, gang.shape, budget, among)
    counted = [placer.count_members(it.shape, it.most_per_host, among) for it in gang.components]
    domains, sizes = [among], [[total for _, total in counted]]
    if gang.colocate and (explains or _fitting(gang, sizes[0]) == gang.count):
        domains = list(placer.columns.domains(gang.colocate).values())
        sizes = [[int(room[rows].sum()) for room, _ in counted] for rows in domains]
    misses = []
    # The tightest domain first, which leaves the roomy ones for larger gangs.
    for _, at in sorted([(size, at) for at, size in enumerate(sizes) if _fitting(gang, size) == gang.count]):
        outcome = _fill(placer, gang, budget, domains[at], counted)
        if not isinstance(outcome, Miss):
            return outcome
        misses.append(outcome)
        if placer.effort.left <= 0:
            return Miss(Verdict.SEARCH_LIMIT.value, outcome.host, outcome.placed, is_proof=False)
    if misses:
        furthest = max(misses, key=lambda miss: miss.placed or 0)
        furthest.is_proof = all(miss.is_proof for miss in misses)
        return furthest
    for at, component in enumerate(gang.components if explains else []):
        if isinstance(alone := placer.place(component.shape, NO_BUDGET, among), Miss):
            alone.component = at
            return alone
    return Miss(Verdict.FITS.value, placed=max([_fitting(gang, size) for size in sizes], default=0))


def place_within(placer: Placer, shape: Shape, budget: Tally, among: Array, members_left: int = 1) -> Members | Miss:
    """One member. A budget needs a ranking of its own, so it is only passed on if the best placement breaks it."""
    outcome = placer.place(shape, NO_BUDGET, among)
    if not budget or isinstance(outcome, Miss):
        return outcome
    charge = placer.charger.charge(outcome)
    even_share = {name: left // members_left for name, left in budget.items()}
    for allowance in (even_share, budget)[: 1 + (members_left > 1)]:
        if not exceeds(charge, allowance):
            return outcome
        by_column = [min(allowance.get(name, UNLIMITED), UNLIMITED) for name in placer.columns.type_names]
        cheaper = placer.place(shape, np.array(by_column, np.int64), among)
        if not isinstance(cheaper, Miss):
            return cheaper
    return Miss(_BUDGET, outcome[0].host, charge=charge, is_proof=False)


def moved_first(order: list[int], at: int) -> list[int]:
    return [at, *[other for other in order if other != at]]


class Filling:
    """The members of a gang placed so far, each supposed in the view, and the budget that they leave."""

    def __init__(self, placer: Placer, gang: Gang, budget: Tally) -> None:
        self._placer, self._gang = placer, gang
        self._by_component: list[list[Member]] = [[] for _ in gang.components]
        self.budget = budget
        self.turn_to(0)

    def turn_to(self, at: int) -> None:
        self.component, self.members = self._gang.components[at], self._by_component[at]

    def add(self, members: Members, sign: int = 1) -> None:
        view = self._placer.view
        view.suppose(members, self._gang.constraints.profile, sign)
        view.note_gang(members, sign)
        for member in members:
            if sign > 0:
                self.members.append(member)
            else:
                self.members.remove(member)
        if self.budget:
            charge = self._placer.charger.charge(members)
            self.budget = {name: left - sign * charge.get(name, 0) for name, left in self.budget.items()}

    def close(self) -> Members:
        """In the order of the components."""
        self._placer.view.gang = {}
        return tuple([member for members in self._by_component for member in members])


def _fitting(gang: Gang, sizes: list[int]) -> int:
    """An upper bound on its members that fit, from one for each component."""
    return sum([min(sizes[at], it.count) for at, it in enumerate(gang.components)])


def _fill(placer: Placer, gang: Gang, budget: Tally, domain: Array, counted: list[tuple[Array, int]]) -> Members | Miss:
    order, tries = [0] if gang.is_uniform else gang.largest_first(), 0
    while True:
        mark, filling, miss = placer.view.mark(), Filling(placer, gang, budget), None
        for at in order:
            room, total = counted[at]
            hosts = domain[room[domain] > 0] if len(domain) else room.nonzero()[0] if total <= FEW_HOSTS else domain
            filling.turn_to(at)
            if (miss := _fill_component(placer, filling, hosts, room if gang.is_uniform else room.copy())) is not None:
                miss.component = at
                break
        members, tries = filling.close(), tries + 1
        placer.view.undo(mark)
        if miss is None:
            return members
        placer.effort.spend(_STEPS_PER_PLACEMENT * len(members))
        is_alone = miss.component == order[0]
        if is_alone or tries == ORDERS_TRIED or placer.effort.left <= 0:
            charge = placer.charger.charge(members)
            miss.charge = {name: charge.get(name, 0) + amount for name, amount in miss.charge.items()}
            miss.is_proof &= is_alone and not budget and len(_divided_types(placer, filling.component)) < 2
            miss.placed = len(members)
            return miss
        order = moved_first(order, miss.component)


def _fill_component(placer: Placer, filling: Filling, among: Array, room: Array) -> Miss | None:
    while left := filling.component.count - len(filling.members):
        outcome = place_within(placer, filling.component.shape, filling.budget, among, left)
        if not isinstance(outcome, Miss):
            filling.add(outcome)
        elif not (_repack(placer, filling, room) or _redivide(placer, filling, among, set())):
            outcome.charge = {name: amount * left for name, amount in outcome.charge.items()}
            return outcome
    return None


def _repack(placer: Placer, filling: Filling, room: Array) -> bool:
    """A member may have taken the providers that the next one needed: search a host for one more, all together."""
    shape, counts = filling.component.shape, dict[str, int]()
    for member in filling.members if shape.demand.groups or placer.columns.hosts_with_parts else []:
        add_to(counts, {member.host: 1})
    for name, count in counts.items():
        row = placer.columns.entries[name].row
        if count >= room[row] or (count + 1) * shape.picks > PROVIDERS_PER_MEMBER or placer.effort.left <= 0:
            continue
        before = tuple([member for member in filling.members if member.host == name])
        filling.add(before, -1)
        together = placer.place(shape.together(count + 1), NO_BUDGET, placer.columns.rows_of([name]))
        placer.effort.spend(_STEPS_PER_PLACEMENT)
        if not isinstance(together, Miss) and not exceeds(placer.charger.charge(together), filling.budget):
            filling.add(together)
            return True
        filling.add(before)
        room[row] = count
    return False


def _divided_types(placer: Placer, component: Component) -> list[str]:
    """The types that it asks for which a shared provider has, and some hosts can get from another too."""
    return [name for name in component.shape.least_charge if name in placer.columns.contested_types]


def _redivide(placer: Placer, filling: Filling, among: Array, moved: set[str]) -> bool:
    """Make room for one more by an augmenting path: a member gives up its shared provider, and looks for another."""
    columns, shape = placer.columns, filling.component.shape
    for member in list(filling.members) if _divided_types(placer, filling.component) else []:
        if member.host in moved or len(hosts_of((member,))) == 1 or placer.effort.left <= 0 or len(moved) > FEW_HOSTS:
            continue
        moved.add(member.host)
        placer.effort.spend(2 * _STEPS_PER_PLACEMENT)
        filling.add((member,), -1)
        hosts = among if len(among) else np.arange(len(columns.by_row))
        others = hosts[hosts != columns.entries[member.host].row]
        newcomer = place_within(placer, shape, filling.budget, others) if len(others) else Miss(_BUDGET)
        if not isinstance(newcomer, Miss):
            filling.add(newcomer)
            again = place_within(placer, shape, filling.budget, among)
            if not isinstance(again, Miss):
                filling.add(again)
                return True
            if _redivide(placer, filling, among, moved | {newcomer[0].host}):
                return True
            filling.add(newcomer, -1)
        filling.add((member,))
    return False
