"""Spares those whom a gang can do without, and where they are few, finds the cheapest set of all."""

from typing import Final

from msgspec.json import encode

from allotter_services.core.model.allocations import Earmark
from allotter_services.core.model.claims import Members, members_by_host, write_members
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.occupants import Occupant, hosts_under, owner_of
from allotter_services.core.scheduler.limits import binding
from allotter_services.core.scheduler.trial import NO_COST, Cost, Selection, Trial, combined
from allotter_services.core.state.fit import has_room

# Past this many members times victims, a gang is not placed anew to spare one.
_PLACEMENTS_TO_SPARE: Final = 2**14
_SETS_COMPARED: Final = 600


def spare(trial: Trial, members: Members, among: Array) -> Members:
    """Restore each occupant, from the dearest down, if the gang then still fits. Returns where it goes."""
    may_move = trial.gang.count * len(trial.moved) <= _PLACEMENTS_TO_SPARE
    by_host, charge = members_by_host(members), trial.ledger.charger.charge(members)
    taken = {} if may_move else {name: trial.ledger.hosts[name].cells_of(there) for name, there in by_host.items()}
    needed: set[object] = set()  # room only shrinks, so whoever is just like one of these is needed too
    for occupant in _dearest_first(trial):
        likeness = _likeness(occupant) if may_move and not trial.limits else occupant
        if likeness in needed or (not may_move and _is_surely_in_the_way(trial, occupant, taken)):
            continue
        trial.restore(occupant)
        if not binding(trial.limits, charge) and _leaves_room(trial, occupant, by_host):
            continue
        if may_move and (instead := trial.place(among)) is not None:
            members, by_host, charge = instead, members_by_host(instead), trial.ledger.charger.charge(instead)
        else:
            trial.move(occupant)
            needed.add(likeness)
    return members


def _likeness(occupant: Occupant) -> object:
    if isinstance(occupant, Earmark):
        return occupant
    return encode(write_members(occupant.members)), occupant.profile, occupant.grant.ends_at, occupant.request.booking


def _is_surely_in_the_way(trial: Trial, occupant: Occupant, taken: dict[str, dict[int, int]]) -> bool:
    """Saves restoring each of thousands to see that. `taken` has the gang's cells by host."""
    view = trial.placer.view
    if isinstance(occupant, Earmark) or view.fence is not None or (name := occupant.members[0].host) not in taken:
        return False
    host, wanted = trial.ledger.hosts[name], taken[name]
    used, sizes = view.usage(host).cells, host.lots.cell_sizes
    own = host.cells_of(occupant.members_on(name))
    return any(cell in wanted and used[cell] + amount + wanted[cell] > sizes[cell] for cell, amount in own.items())


def _leaves_room(trial: Trial, occupant: Occupant, by_host: dict[str, Members]) -> bool:
    near = tuple({member: None for name in hosts_under(occupant) for member in by_host.get(name, ())})
    view, constraints = trial.placer.view, trial.gang.constraints
    if near and constraints.max_concurrent and owner_of(occupant).profile == constraints.profile:
        return False
    if view.fence is not None and view.breach(near, view.fence) is not None:
        return False
    return has_room(near, trial.ledger.hosts, trial.ledger.types, view.usage)


def _dearest_first(trial: Trial) -> list[Occupant]:
    occupants = list(trial.moved)
    return [occupants[at] for _, at in sorted([(trial.cost_of(it), at) for at, it in enumerate(occupants)])[::-1]]


class SubsetSearch:
    """Branch and bound over the occupants that the trial has moved, which it leaves moved."""

    def __init__(self, trial: Trial, among: Array, best: Selection | None) -> None:
        self._trial, self._among, self.best = trial, among, best
        self._order = _dearest_first(trial)
        self._sets_left = _SETS_COMPARED
        if (members := trial.place(among)) is not None:
            self._visit(0, members, NO_COST)

    def _visit(self, at: int, members: Members, cost: Cost) -> None:
        """Those before `at` are settled, and the gang fits if all the rest go."""
        trial = self._trial
        if at == len(self._order):
            if trial.is_allowed(members):
                self.best = self._without_bystanders(members) or self.best
            return
        occupant = self._order[at]
        if self._sets_left > 0:
            self._sets_left -= 1
            trial.restore(occupant)
            if (instead := trial.place(self._among)) is not None:
                self._visit(at + 1, instead, cost)
            trial.move(occupant)
        cost = combined(cost, trial.cost_of(occupant))
        if self.best is None or cost < self.best.cost:
            settled = [it for it in self._order[: at + 1] if it in trial.moved]
            if trial.rights.are_borrowed(settled, None):
                self._visit(at + 1, members, cost)

    def _without_bystanders(self, members: Members) -> Selection | None:
        """One may have gone only because the gang would otherwise have been placed where it has no right."""
        trial, spared = self._trial, list[Occupant]()
        by_host, charge = members_by_host(members), trial.ledger.charger.charge(members)
        for occupant in [it for it in self._order if it in trial.moved] if len(trial.moved) > 1 else []:
            trial.restore(occupant)
            fits = not binding(trial.limits, charge) and _leaves_room(trial, occupant, by_host)
            if fits and trial.is_allowed(members):
                spared.append(occupant)
            else:
                trial.move(occupant)
        selection = trial.selection(members)
        is_needless = len(selection.moved) > 1 and any(self._fits_elsewhere_beside(it) for it in selection.moved)
        for occupant in spared:
            trial.move(occupant)
        return None if is_needless else selection

    def _fits_elsewhere_beside(self, occupant: Occupant) -> bool:
        """Whether it could stay. Work of the request's own top queue may still have to go, for it to be owed room."""
        trial, rights = self._trial, self._trial.rights
        if isinstance(occupant, Earmark) or rights.standings.of[occupant.queue].lineage[0] is rights.leaf.lineage[0]:
            return False
        trial.restore(occupant)
        fits = trial.place(self._among) is not None
        trial.move(occupant)
        return fits
