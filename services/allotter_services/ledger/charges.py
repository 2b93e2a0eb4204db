"""What claims count for against limits and guarantees, so that no spelling gets around a quota."""

from collections.abc import Mapping

from allotter_services.ledger.cache import Cache
from allotter_services.ledger.claims import Footprint, Member, Members
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.providers import Frame, Stock
from allotter_services.ledger.resources import ResourceTypes, Tally, add_to


class Tariff:
    """Works out charges. A tally that it returns may be shared, and must not be changed."""

    def __init__(self, types: ResourceTypes, hosts: Mapping[str, Host]) -> None:
        self._devices = types.devices
        self._hosts = hosts
        self._known: Cache[tuple[object, ...], Footprint] = Cache(2**17)

    def charge(self, members: Members) -> Tally:
        if len(members) == 1:
            return self.footprint(members[0]).charge
        total: Tally = {}
        for member in members:
            add_to(total, self.footprint(member).charge)
        return total

    def footprint(self, member: Member) -> Footprint:
        home = self._hosts[member.host]
        if member.footprint and member.footprint.lots is home.lots:
            return member.footprint
        parts: list[object] = [home.lots]
        for claim in member.claims:
            if claim.host != member.host or claim.role or claim.function or claim.amounts.items:
                return Footprint(None, (), {}, self._work_out(member))
            claim.host = home.name  # one string for all the claims on a host
            parts += home.tree.index[claim.path], claim.amounts
        key = tuple(parts)
        member.footprint = self._known.get(key) or self._known.keep(key, self._sum_up(home, member), len(key))
        return member.footprint

    def _sum_up(self, home: Host, member: Member) -> Footprint:
        usage, used = home.lots.unused(), dict[str, int]()
        for claim in member.claims:
            home.post(usage, claim, +1)
            add_to(used, claim.amounts.held)
        cells = tuple((cell, amount) for cell, amount in enumerate(usage.cells) if amount)
        return Footprint(home.lots, cells, used, self._work_out(member))

    def _work_out(self, member: Member) -> Tally:
        taken: dict[tuple[str, str], Tally] = {}
        for claim in member.claims:
            add_to(taken.setdefault((claim.host, claim.path), {}), claim.amounts.held)
        charge: Tally = {}
        for (host, path), amounts in taken.items():
            tree = self._hosts[host].tree
            self._charge_provider(charge, tree.frame, tree.index[path], amounts)
        return charge

    def _charge_provider(self, charge: Tally, frame: Frame, provider: int, amounts: Tally) -> None:
        stocks, devices = frame.stocks[provider], self._devices
        add_to(charge, {name: amount for name, amount in amounts.items() if name not in devices})
        for name, stock in stocks.items():
            if name in devices:
                of_device = {other: amount for other, amount in amounts.items() if devices.get(other) == devices[name]}
                add_to(charge, {name: same_fraction(of_device, stocks, stock.capacity)})
        for device in frame.devices_above(provider):
            for name, stock in frame.stocks[device].items():
                if name in devices:
                    add_to(charge, {name: same_fraction(amounts, stocks, stock.capacity) // frame.children[device]})


def same_fraction(amounts: Tally, stocks: dict[str, Stock], capacity: int) -> int:
    """Of `capacity`, the largest fraction that `amounts` take of any of `stocks`, rounded down."""
    taken = ((amount, stocks[name].capacity) for name, amount in amounts.items() if name in stocks)
    return max((capacity * amount // whole for amount, whole in taken if whole), default=0)
