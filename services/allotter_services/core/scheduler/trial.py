"""One search for room: who is supposed gone so far, and what the gang could then do."""

from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, members_by_host
from allotter_services.core.model.resources import Tally, add_under
from allotter_services.core.placement.clearing import EVICT, WAIT
from allotter_services.core.placement.gangs import place_gang
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.kernels.occupants import JUST_STARTED
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.occupants import Occupant, size_of
from allotter_services.core.placement.placer import Placer
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.scheduler.limits import Limit, binding, budget_of
from allotter_services.core.scheduler.rights import YIELDED_NOMINATION, Rights
from allotter_services.core.state.ledger import Ledger

Cost = tuple[int, int, int]  # the dearest tier moved, the size of all, and the negative of the earliest grant's serial

NO_COST: Final[Cost] = 0, 0, -UNLIMITED
_STEPS_PER_TRY: Final = 70
_FEW_MOVED: Final = 32


class Selection:
    def __init__(self, members: Members, moved: list[Occupant], cost: Cost) -> None:
        self.members, self.moved, self.cost = members, moved, cost


def combined(one: Cost, other: Cost) -> Cost:
    return max(one[0], other[0]), one[1] + other[1], max(one[2], other[2])


class Trial:
    """Changes only the planned view and the limits. `lifted` is left out, and `kept` members count as placed."""

    def __init__(
        self,
        ledger: Ledger,
        placer: Placer,
        rights: Rights,
        gang: Gang,
        limits: list[Limit],
        lifted: Earmark | None = None,
        kept: Members = (),
    ) -> None:
        self.ledger, self.placer, self.rights, self.gang, self.limits = ledger, placer, rights, gang, limits
        self.moved: dict[Occupant, None] = {}
        self.lost: dict[str, Tally] = {}  # by leaf, the charges of the running work that is moved
        self.lifted, self.kept = lifted, kept
        self.is_for_limits_only = False  # until the next `reset`, the view is not told who has moved
        self._start = placer.view.mark()
        if lifted is not None:
            placer.view.toggle(lifted)
        if kept:
            placer.view.suppose(kept, gang.constraints.profile, +1)
        self._mark = placer.view.mark()
        if rights.fence is not None and rights.query.reach == EVICT:
            rights.fence.count_apart()
        if placer.view.fence is not rights.fence:
            placer.view.put_fence(rights.fence)

    def close(self) -> None:
        self._tell_fence(list(self.moved), False)
        self.placer.view.undo(self._start)
        self.placer.view.put_fence(None)

    def move(self, occupant: Occupant) -> None:
        self.moved[occupant] = None
        self._suppose(occupant, +1)

    def restore(self, occupant: Occupant) -> None:
        del self.moved[occupant]
        self._suppose(occupant, -1)

    def reset(self) -> None:
        for occupant in self.moved:
            for limit in self.limits:
                limit.suppose_gone(self.rights, occupant, -1)
        self._tell_fence(list(self.moved), False)
        self.moved, self.lost, self.is_for_limits_only = {}, {}, False
        self.placer.view.undo(self._mark)

    def cost_of(self, occupant: Occupant) -> Cost:
        tier = self.rights.tier(occupant)
        if isinstance(occupant, Earmark) or tier <= YIELDED_NOMINATION:
            return tier, 1, -UNLIMITED
        size = size_of(occupant.charge, self.ledger)
        return tier, size + JUST_STARTED if occupant.serial >= self.rights.query.fresh_from else size, -occupant.serial

    def selection(self, members: Members) -> Selection:
        cost = NO_COST
        for occupant in self.moved:
            cost = combined(cost, self.cost_of(occupant))
        return Selection(members, list(self.moved), cost)

    def place(self, among: Array) -> Members | None:
        """Where the gang now goes, within its limits."""
        if binding(self.limits, self.gang.least_charge):
            return None
        self.placer.effort.spend(_STEPS_PER_TRY)
        outcome = place_gang(self.placer, self.gang, budget_of(self.limits), among, explains=False)
        return None if isinstance(outcome, Miss) else outcome

    def may_also_move(self, occupant: Occupant) -> bool:
        """Whether all would still be borrowed. Among many, it is taken to go last."""
        if len(self.moved) <= _FEW_MOVED:
            return self.rights.are_borrowed([*self.moved, occupant], None)
        return self.rights.is_borrowed_after(occupant, self.lost)

    def is_allowed(self, members: Members) -> bool:
        if self.rights.query.reach == WAIT:
            return True
        return self.rights.allows(list(self.moved), self.ledger.charger.charge(members), self.lacked(members))

    def lacked(self, members: Members) -> set[str]:
        """The types of which there is too little where the members go, with the other types of their devices."""
        ledger, lacked = self.ledger, set[str]()
        if len(ledger.guaranteed_types) < 2:  # then the rules come out the same, whatever is lacked
            return set(ledger.guaranteed_types)
        for name, there in members_by_host(members).items():
            host = ledger.hosts[name]
            others = [host.cells_of(it.by_host[name]) for it in host.earmarks if it.waiter is not self.rights.asking]
            for cell, amount in host.cells_of(there).items():
                taken = host.usage.cells[cell] + sum([cells.get(cell, 0) for cells in others])
                if taken + amount > host.lots.cell_sizes[cell]:
                    lacked.add(host.lots.cell_types[cell])
        devices = ledger.types.devices
        wanted = {devices[name] for name in lacked or ledger.charger.charge(members) if name in devices}
        return lacked | {name for name, device in devices.items() if device in wanted}

    def _suppose(self, occupant: Occupant, sign: int) -> None:
        if isinstance(occupant, Allocation):
            if not self.is_for_limits_only:
                self.placer.view.suppose(occupant.members, occupant.profile, -sign)
            if self.rights.query.owed and occupant.name not in self.rights.standings.leaving:
                add_under(self.lost, occupant.queue, occupant.charge, sign)
        elif not self.is_for_limits_only:
            self.placer.view.toggle(occupant)
        for limit in self.limits:
            limit.suppose_gone(self.rights, occupant, sign)
        self._tell_fence([occupant], sign > 0)

    def _tell_fence(self, occupants: list[Occupant], are_gone: bool) -> None:
        """A hold evicts no one, so it has to fit beside them all."""
        if self.rights.fence is not None and self.rights.query.reach != WAIT:
            for occupant in occupants:
                if occupant is not self.lifted:
                    self.rights.fence.suppose_gone(occupant, are_gone)
