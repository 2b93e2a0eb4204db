"""Chooses the providers that a reservation is carved from."""

from collections.abc import Callable

from allotter_services.core.handlers.devices import fill_out
from allotter_services.core.model.claims import Claim
from allotter_services.core.model.items import NO_ITEMS
from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.placement.pieces import free_of, split
from allotter_services.core.placement.slots import Slot, slots_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Lot, Usage


class Shortfall(Exception):
    def __init__(self, resource: str, left: int, needed: int) -> None:
        self.resource, self.left, self.needed = resource, left, needed


class ReservationPlacer:
    """Takes from the lots that it `may_use`, trying `providers` in order, and counts what it takes into `usage`."""

    def __init__(
        self, host: Host, usage: Usage, types: ResourceTypes, providers: list[int], may_use: Callable[[Lot], bool]
    ) -> None:
        self._host, self._usage, self._types, self._may_use = host, usage, types, may_use
        self._providers = providers

    def carve(self, demand: Demand) -> list[Claim]:
        claims: list[Claim] = []
        for slot in slots_of(demand, self._types):
            claims += self._devices(slot) if slot.device else self._amount(demand, next(iter(slot.asks)))
        return claims

    def _devices(self, slot: Slot) -> list[Claim]:
        host, found = self._host, list[list[Claim]]()
        for at in self._providers:
            stocks = host.tree.frame.stocks[at]
            if len(found) == slot.count or not all(name in stocks for name, amount in slot.asks.items() if amount):
                continue
            if self._is_open(at) and not (slot.whole and host.lots.is_busy(self._usage, at)):
                taken = fill_out(slot.asks, stocks, self._types)
                if all(amount <= self._free(at, name) for name, amount in taken.items()):
                    found.append(self._take(Claim(host.name, host.tree.providers[at].path, self._types.amounts(taken))))
        if len(found) < slot.count:
            name, amount = next(iter(slot.asks.items()))
            raise Shortfall(name, len(found) * amount, slot.count * amount)
        return [claim for claims in found for claim in claims]

    def _amount(self, demand: Demand, name: str) -> list[Claim]:
        """Unlike a request, a reservation may gather one type from several providers."""
        host, claims = self._host, list[Claim]()
        wanted, exact = demand.amounts.held[name], demand.amounts.items.get(name)
        for at in self._providers:
            if not (wanted and name in host.tree.frame.stocks[at] and self._is_open(at)):
                continue
            amounts = self._types.amounts({name: min(wanted, self._free(at, name))})
            if exact is not None:
                there = NO_ITEMS
                for lot in filter(self._may_use, host.lots.by_provider[at][name]):
                    there |= exact & (lot.items or NO_ITEMS)
                there -= self._usage.items.get((at, name), NO_ITEMS)
                amounts, exact = self._types.amounts({}, {name: there}), exact - there
            wanted -= amounts.held[name]
            claims += self._take(Claim(host.name, host.tree.providers[at].path, amounts))
        if wanted:
            raise Shortfall(name, demand.amounts.held[name] - wanted, demand.amounts.held[name])
        return claims

    def _free(self, at: int, name: str) -> int:
        lots, capacity = self._host.lots, self._host.tree.frame.stocks[at][name].capacity
        usable = sum(free_of(lot, self._usage) for lot in lots.by_provider[at][name] if self._may_use(lot))
        return max(0, min(usable, capacity - lots.used(self._usage, at, name)))

    def _is_open(self, at: int) -> bool:
        """A device goes whole or by its parts, in reservations as in claims."""
        lots = self._host.lots
        for rival in self._host.tree.frame.rivals(at):
            reserved = (lot for own in lots.by_provider[rival].values() for lot in own[:-1] if lot.size)
            if lots.is_busy(self._usage, rival) or not all(map(self._may_use, reserved)):
                return False
        return True

    def _take(self, claim: Claim) -> list[Claim]:
        pieces = split(claim, self._host, self._usage, self._types, self._may_use)
        assert not isinstance(pieces, str), "only what is free is taken"
        return pieces
