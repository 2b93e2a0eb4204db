"""A demand together with everything else that decides where a member may go."""

from typing import Any

from allotter_services.core.model.items import Items
from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.core.model.selectors import Selector
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED
from allotter_services.core.placement.programs import compile_program
from allotter_services.core.placement.slots import Outline


class Constraints:
    """What binds a member besides its demand. Equal ones are one object."""

    def __init__(
        self,
        role: str | None,
        confined_to: tuple[Selector, ...],
        profile: str | None,
        max_concurrent: int | None,
        max_per_host: int | None,
    ) -> None:
        self.role, self.confined_to, self.max_per_host = role, confined_to, max_per_host
        self.profile, self.max_concurrent = profile, max_concurrent  # the most members of the profile on one host


class Shape:
    """Stays valid until the pool's types or functions change."""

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
        self.outline = outline = Outline(demand, types, members)
        self.least_charge = outline.least_charge
        self.slot_count, self.picks = members * len(outline.slots), 0
        self.is_plain = members == 1 and not constraints.role
        for slot in outline.slots:
            self.picks += members * slot.count
            self.is_plain = self.is_plain and not slot.function and types.itemised.isdisjoint(slot.asks)
        self.exact_items: dict[tuple[int, str], Items] = {}
        for group, amounts in enumerate([demand.amounts, *[it.amounts for it in demand.groups]], NONE):
            for name, items in amounts.items.items():
                self.exact_items[group, name] = items
        self.is_capped = bool(constraints.max_concurrent or constraints.max_per_host)
        self.program = compile_program(
            demand, outline, members, constraints.role, constraints.confined_to, types, functions
        )
        self.searches = 0  # of every host
        self._together: dict[int, Shape] = {}

    def together(self, members: int) -> "Shape":
        """Several members at once, for one host."""
        if members not in self._together:
            self._together[members] = Shape(self.demand, self.constraints, self._types, self._functions, members)
        return self._together[members]


class Component:
    """The like members of a gang."""

    def __init__(self, shape: Shape, count: int) -> None:
        self.shape, self.count = shape, count
        self.most_per_host = min(count, shape.constraints.max_per_host or count)


class Gang:
    """All the members of one grant, which may be just one. Its shapes have the same constraints."""

    def __init__(self, components: list[Component], colocate: str | None) -> None:
        self.components, self.colocate = components, colocate
        self.shape = components[0].shape
        self.constraints = self.shape.constraints
        self.count = 0
        self.least_charge: Tally = {}
        for component in components:
            self.count += component.count
            add_to(self.least_charge, component.shape.least_charge, component.count)
        self.is_single = self.count == 1 and not colocate
        self.is_uniform = len(components) == 1

    def largest_first(self) -> list[int]:
        """The order in which to try its components: by their scarcest needs, which for each are devices first."""
        sizes = []
        for at, it in enumerate(self.components):
            needs = [(need.device == NONE, need.type, -need.total) for need in it.shape.outline.needs]
            sizes.append(([*needs, (True, UNLIMITED, 0)], at))
        return [at for _, at in sorted(sizes)]


def gang_of(shape: Shape, count: int, colocate: str | None = None) -> Gang:
    return Gang([Component(shape, count)], colocate)
