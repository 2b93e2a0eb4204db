"""Dividing an allocation's charge among the hosts and devices that it holds."""

from msgspec.json import encode

from allotter_services.accounts.entries import Account
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import Claim, Member
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

Shares = dict[Account, Tally]
_Place = tuple[str, str, str]  # an account's model, host and labels


class Divider:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._places: dict[str, dict[str, _Place]] = {}  # by host and path
        self._texts: Cache[str, str] = Cache(2**22)

    def forget(self, host: str) -> None:
        """Its providers or labels may have changed."""
        self._places.pop(host, None)

    def divide(self, allocation: Allocation) -> Shares:
        """The shares add up to the recorded charge. The first is that of a device with a model, if it holds one."""
        claims: dict[_Place, list[Claim]] = {}
        for member in allocation.members:
            for claim in member.claims:
                claims.setdefault(self._place_of(claim), []).append(claim)
        places = sorted(claims, key=lambda place: not place[0]) or [("", allocation.members[0].host, "{}")]
        groups = [claims.get(place, []) for place in places]
        tallies = [allocation.charge] if len(groups) == 1 else self._apportion(allocation, groups)
        queue, user = allocation.queue, allocation.request.user
        return {Account(queue, user, *place): tally for place, tally in zip(places, tallies, strict=True)}

    def _apportion(self, allocation: Allocation, groups: list[list[Claim]]) -> list[Tally]:
        """As each group would be charged now, which differs from what was recorded if a host has changed since."""
        present = [self._ledger.charger.charge((Member(claims[0].host, tuple(claims)),)) for claims in groups]
        whole: Tally = {}
        for tally in present:
            add_to(whole, tally)
        if whole == allocation.charge:
            return present
        recorded = allocation.charge
        shares = [{name: recorded.get(name, 0) * part // whole[name] for name, part in it.items()} for it in present]
        for name, amount in recorded.items():
            taker = next((share for share in shares if name in share), shares[0])
            add_to(taker, {name: amount - sum(share.get(name, 0) for share in shares)})
        return shares

    def _place_of(self, claim: Claim) -> _Place:
        if claim.host not in self._places:
            self._places[claim.host] = self._places_on(self._ledger.hosts[claim.host])
        return self._places[claim.host][claim.path]

    def _places_on(self, host: Host) -> dict[str, _Place]:
        places = {}
        for provider, (_, labels) in zip(host.tree.providers, host.tags(), strict=True):
            text = encode(labels, order="sorted").decode()
            text = self._texts.get(text) or self._texts.keep(text, text, len(text))
            places[provider.path] = (labels.get("model", ""), host.name, text)
        return places
