"""Reservations divide each stock into lots, and usage is counted by lot."""

from collections.abc import Iterable
from dataclasses import dataclass

from mypy_extensions import mypyc_attr

from allotter_services.core.model.claims import Claim, Reservation, is_within
from allotter_services.core.model.items import NO_ITEMS, Items
from allotter_services.core.model.providers import Tree
from allotter_services.core.model.resources import ONE
from allotter_services.core.model.vectors import Vector, zeros

LotName = tuple[str | None, str | None]  # a role, and the name of a dynamic reservation
UNRESERVED: LotName = (None, None)


@dataclass(slots=True)
class Lot:
    role: str | None
    reservation: str | None
    size: int
    items: Items | None
    cell: int = 0  # its place in `Usage.cells`

    def serves(self, role: str | None) -> bool:
        return self.role is None or (role is not None and is_within(role, self.role))


@mypyc_attr(acyclic=True)
class Usage:
    """What is taken of one host."""

    def __init__(
        self,
        cells: Vector,
        items: dict[tuple[int, str], Items],
        functions: dict[int, str],
        profiles: dict[str, int],
    ) -> None:
        self.cells = cells  # by lot
        self.items = items  # by provider and type
        self.functions = functions  # believed loaded, by provider
        self.profiles = profiles  # members by profile

    def copy(self) -> "Usage":
        return Usage(self.cells.copy(), self.items.copy(), self.functions.copy(), self.profiles.copy())

    def at_least(self, other: "Usage") -> "Usage":
        """The larger of the two in each lot, and the items of both."""
        usage = self.copy()
        for cell in range(len(other.cells)):
            usage.cells[cell] = max(usage.cells[cell], other.cells[cell])
        for key, items in other.items.items():
            usage.items[key] = usage.items.get(key, NO_ITEMS) | items
        return usage


class Lots:
    """The lots of one host by provider and type, each list in the order of use: the unreserved lot is last."""

    def __init__(self, tree: Tree, reservations: Iterable[Reservation]) -> None:
        named = [
            {name: {UNRESERVED: Lot(None, None, stock.capacity, stock.items)} for name, stock in stocks.items()}
            for stocks in tree.frame.stocks
        ]
        self.reserved = False
        for reservation in reservations:
            self.reserved = True
            for claim in reservation.claims:
                if claim.path in tree.index:
                    _carve(named[tree.index[claim.path]], claim, reservation)
        self.by_provider = [
            {name: sorted(lots.values(), key=_use_order) for name, lots in own.items()} for own in named
        ]
        self.cell_types = [name for own in self.by_provider for name, lots in own.items() for _ in lots]
        self.cell_sizes: list[int] = []
        for lot in [lot for own in self.by_provider for lots in own.values() for lot in lots]:
            lot.cell = len(self.cell_sizes)
            self.cell_sizes.append(lot.size)
        self.count = len(self.cell_sizes)

    def unused(self) -> Usage:
        return Usage(zeros(self.count), {}, {}, {})

    def post(self, usage: Usage, provider: int, claim: Claim, sign: int) -> None:
        """Count a claim in or out. A stock or lot that it was taken from may since have gone."""
        own, amounts = self.by_provider[provider], claim.amounts
        for name, amount in amounts.held.items():
            lots = own.get(name)
            if lots is None:
                continue
            if amounts.items and name in amounts.items:
                _post_items(usage, (provider, name), lots, amounts.items[name], sign)
            else:
                usage.cells[(lot_of(lots, claim) if claim.role else lots[-1]).cell] += sign * amount

    def used(self, usage: Usage, provider: int, name: str) -> int:
        return sum(usage.cells[lot.cell] for lot in self.by_provider[provider][name])

    def is_busy(self, usage: Usage, provider: int) -> bool:
        return any(usage.cells[lot.cell] for lots in self.by_provider[provider].values() for lot in lots)


def lot_of(lots: list[Lot], claim: Claim) -> Lot:
    return next((lot for lot in lots if (lot.role, lot.reservation) == (claim.role, claim.reservation)), lots[-1])


def _use_order(lot: Lot) -> tuple[int, bool, str, str]:
    """The most specific role first, and of one role the static lot."""
    depth = 0 if lot.role is None else 1 + lot.role.count("/")
    return -depth, lot.reservation is not None, lot.role or "", lot.reservation or ""


def _carve(stocks: dict[str, dict[LotName, Lot]], claim: Claim, reservation: Reservation) -> None:
    for name, amount in claim.amounts.held.items():
        if (lots := stocks.get(name)) is None:
            continue
        source = lots.get((claim.role, claim.reservation), lots[UNRESERVED])
        empty = Lot(reservation.role, reservation.name, 0, None if source.items is None else NO_ITEMS)
        target = lots.setdefault((reservation.role, reservation.name), empty)
        if source.items is not None and target.items is not None:
            moved = source.items & claim.amounts.items[name]
            source.items, target.items, amount = source.items - moved, target.items | moved, len(moved) * ONE
        source.size = max(0, source.size - amount)
        target.size += amount


def _post_items(usage: Usage, key: tuple[int, str], lots: list[Lot], items: Items, sign: int) -> None:
    before = usage.items.pop(key, NO_ITEMS)
    if taken := before | items if sign > 0 else before - items:
        usage.items[key] = taken
    for lot in lots:
        usage.cells[lot.cell] = len(taken & (lot.items or NO_ITEMS)) * ONE
