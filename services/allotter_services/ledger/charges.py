"""What claims count for against limits and guarantees, so that no spelling gets around a quota."""

from allotter_services.ledger.cache import Cache
from allotter_services.ledger.claims import Claim, Footprint, Member, Members, Part
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.providers import Frame, Stock
from allotter_services.ledger.resources import ResourceTypes, Tally, add_to


class Tariff:
    """Works out charges. A tally that it returns may be shared, and must not be changed."""

    def __init__(self, types: ResourceTypes, hosts: dict[str, Host]) -> None:
        self._devices = types.devices
        self._hosts = hosts
        self._footprints: Cache[tuple[object, ...], Footprint] = Cache(2**17)
        self._tallies: Cache[tuple[tuple[str, int], ...], Tally] = Cache(2**14)

    def charge(self, members: Members) -> Tally:
        """Each member that can have a footprint is left with one."""
        if len(members) == 1:
            return self._charge_member(members[0])
        total: Tally = {}
        for member in members:
            add_to(total, self._charge_member(member))
        return total

    def footprint(self, home: Host, claims: tuple[Claim, ...]) -> Footprint | None:
        """None if a claim is more than a plain amount of the member's own host."""
        parts: list[object] = [home.lots]
        for claim in claims:
            if claim.host != home.name or claim.role or claim.function or claim.amounts.items:
                return None
            parts += [home.tree.index[claim.path], claim.amounts, claim.group]
        key = tuple(parts)
        return self._footprints.get(key) or self._footprints.keep(key, self._sum_up(home, claims), len(key))

    def _charge_member(self, member: Member) -> Tally:
        home, footprint = self._hosts[member.host], member.footprint
        if footprint is None or footprint.lots is not home.lots:
            footprint = self.footprint(home, member.claims)
            if footprint is None:
                return self._work_out(member.claims)
            member.host = home.name  # one string for all the members on a host
            member.use_footprint(footprint, home.tree.providers)
        return footprint.charge

    def _sum_up(self, home: Host, claims: tuple[Claim, ...]) -> Footprint:
        usage = home.lots.unused()
        used: Tally = {}
        for claim in claims:
            home.post(usage, claim, +1)
            add_to(used, claim.amounts.held)
        parts = [Part(home.tree.index[claim.path], claim.amounts, claim.group) for claim in claims]
        cells = [(cell, amount) for cell, amount in enumerate(usage.cells) if amount]
        return Footprint(home.lots, parts, cells, self._shared(used), self._shared(self._work_out(claims)))

    def _shared(self, tally: Tally) -> Tally:
        key = tuple(tally.items())
        return self._tallies.get(key) or self._tallies.keep(key, tally)

    def _work_out(self, claims: tuple[Claim, ...]) -> Tally:
        taken: dict[tuple[str, str], Tally] = {}
        for claim in claims:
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
    taken = [(amount, stocks[name].capacity) for name, amount in amounts.items() if name in stocks]
    return max([capacity * amount // whole for amount, whole in taken if whole], default=0)
