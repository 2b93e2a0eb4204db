"""What claims count for against limits and guarantees, so that no spelling gets around a quota."""

from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Claim, Footprint, Member, Members
from allotter_services.core.model.providers import Frame, Stock
from allotter_services.core.model.resources import Amounts, ResourceTypes, Tally, add_to
from allotter_services.core.state.hosts import Host


class Charger:
    """Works out charges. A tally that it returns may be shared, and must not be changed."""

    def __init__(self, types: ResourceTypes, hosts: dict[str, Host]) -> None:
        self._types, self._hosts = types, hosts
        self._footprints: Cache[tuple[object, ...], Footprint] = Cache(2**17)

    def charge(self, members: Members) -> Tally:
        if len(members) == 1:
            return self._charge_member(members[0]).held
        total: Tally = {}
        for member in members:
            add_to(total, self._charge_member(member).held)
        return total

    def charge_to_record(self, members: Members) -> Amounts:
        return self._charge_member(members[0]) if len(members) == 1 else self._types.amounts(self.charge(members))

    def footprint(self, member: Member) -> Footprint | None:
        """Cached in the member. None if a claim is more than a plain amount of the member's own host."""
        home = self._hosts[member.host]
        if member.footprint is not None and member.footprint.lots is home.lots:
            return member.footprint
        parts: list[object] = [home.lots]
        for claim in member.claims:
            if claim.host != home.name or claim.role or claim.function or claim.amounts.items:
                return None
            parts += [home.tree.index[claim.path], claim.amounts]
        key = tuple(parts)
        member.footprint = self._footprints.get(key) or self._footprints.keep(key, self.sum_up(home, member), len(key))
        return member.footprint

    def _charge_member(self, member: Member) -> Amounts:
        footprint = self.footprint(member)
        return self._work_out(member.claims) if footprint is None else footprint.charge

    def sum_up(self, home: Host, member: Member) -> Footprint:
        """For plain amounts of the member's own host."""
        cells: dict[int, int] = {}
        used: Tally = {}
        for claim in member.claims:
            lots, held = home.lots.by_provider[home.tree.index[claim.path]], claim.amounts.held
            for name, amount in held.items():
                if amount and name in lots:
                    cell = lots[name][-1].cell
                    cells[cell] = cells.get(cell, 0) + amount
            add_to(used, held)
        charge = self._work_out(member.claims)
        return Footprint(home.lots, cells, charge.held if used == charge.held else used, charge)

    def _work_out(self, claims: tuple[Claim, ...]) -> Amounts:
        taken: dict[tuple[str, str], Tally] = {}
        for claim in claims:
            add_to(taken.setdefault((claim.host, claim.path), {}), claim.amounts.held)
        charge: Tally = {}
        for (host, path), amounts in taken.items():
            tree = self._hosts[host].tree
            self._charge_provider(charge, tree.frame, tree.index[path], amounts)
        return self._types.amounts(charge)

    def _charge_provider(self, charge: Tally, frame: Frame, provider: int, amounts: Tally) -> None:
        stocks, devices = frame.stocks[provider], self._types.devices
        add_to(charge, {name: amount for name, amount in amounts.items() if name not in devices})
        for name, stock in stocks.items() if frame.is_device[provider] else ():
            if name in devices:
                of_device = {other: amount for other, amount in amounts.items() if devices.get(other) == devices[name]}
                add_to(charge, {name: same_fraction(of_device, stocks, stock.capacity)})
        for device in frame.devices_above(provider) if frame.has_parts else []:
            for name, stock in frame.stocks[device].items():
                if name in devices:
                    add_to(charge, {name: same_fraction(amounts, stocks, stock.capacity) // frame.children[device]})


def same_fraction(amounts: Tally, stocks: dict[str, Stock], capacity: int) -> int:
    """Of `capacity`, the largest fraction that `amounts` take of any of `stocks`, rounded down."""
    largest = 0
    for name, amount in amounts.items():
        if name in stocks and (whole := stocks[name].capacity):
            largest = max(largest, capacity * amount // whole)
    return largest
