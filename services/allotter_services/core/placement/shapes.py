"""A demand together with everything else that decides where a member may go."""

from dataclasses import dataclass
from typing import Any

from allotter_services.core.model.items import Items
from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.core.model.selectors import Selector
from allotter_services.core.placement.kernels.layout import NONE
from allotter_services.core.placement.programs import compile_program
from allotter_services.core.placement.slots import slots_of


@dataclass(frozen=True, slots=True)
class Constraints:
    """What binds a member besides its demand."""

    role: str | None = None
    confined_to: tuple[Selector, ...] = ()
    profile: str | None = None
    max_concurrent: int | None = None  # members of the profile on one host
    max_per_host: int | None = None


class Shape:
    """Stays valid until the pool's configuration changes."""

    def __init__(
        self,
        demand: Demand,
        constraints: Constraints,
        types: ResourceTypes,
        functions: dict[str, Any],
        members: int = 1,
    ) -> None:
        self.demand, self.constraints, self.members = demand, constraints, members
        self._types, self._functions = types, functions
        self.slots = slots_of(demand, types)
        self.slot_count = members * len(self.slots)
        self.picks = members * sum(slot.count for slot in self.slots)
        self.least_charge: Tally = {}
        for slot in self.slots:
            add_to(self.least_charge, slot.asks, slot.count)
        by_group = [(NONE, demand.amounts), *enumerate([group.amounts for group in demand.groups])]
        self.exact_items: dict[tuple[int, str], Items] = {
            (group, name): items for group, amounts in by_group for name, items in amounts.items.items()
        }
        self.is_capped = bool(constraints.max_concurrent or constraints.max_per_host)
        self.is_plain = (
            members == 1
            and not constraints.role
            and not any(slot.function or types[name].kind != "scalar" for slot in self.slots for name in slot.asks)
        )
        self.program = compile_program(
            demand, self.slots, members, constraints.role, constraints.confined_to, types, functions
        )
        self._together: dict[int, Shape] = {}

    def together(self, members: int) -> "Shape":
        """Several members at once, for one host."""
        if members not in self._together:
            self._together[members] = Shape(self.demand, self.constraints, self._types, self._functions, members)
        return self._together[members]
