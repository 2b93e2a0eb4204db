"""Whether claims that are already chosen fit. The audit, adoption and holds all ask this."""

from collections.abc import Callable, Mapping

from allotter_services.core.model.claims import Claim, Member, Members, claims_of, members_by_host
from allotter_services.core.model.items import NO_ITEMS
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage, lot_of


def own_usage(host: Host) -> Usage:
    return host.usage.copy()


def misfit(
    members: Members, hosts: Mapping[str, Host], types: ResourceTypes, usage_of: Callable[[Host], Usage] = own_usage
) -> str | None:
    """Why the members do not fit on top of what is used, if they do not. `usage_of` gives a copy to work on."""
    usages: dict[str, Usage] = {}
    for member in members:
        if member.host not in hosts:
            return f"there is no host {member.host}"
        for claim in member.claims:
            host = hosts.get(claim.host)
            if host is None or claim.path not in host.tree.index:
                return f"there is no provider {claim.provider}"
            usage = usages.get(host.name) or usages.setdefault(host.name, usage_of(host))
            if fault := _clash(host, usage, claim, member) or _shortage(host, usage, claim, types):
                return fault
            host.post(usage, claim, +1)
            host.load(usage, claim)
    return None


def has_room(members: Members, hosts: dict[str, Host], types: ResourceTypes, usage_of: Callable[[Host], Usage]) -> bool:
    """The same test, for members that the placer chose on the hosts as they now are. `usage_of` need not copy."""
    for name, there in members_by_host(members).items():
        host = hosts[name]
        if host.tree.frame.has_parts or host.lots.reserved or any(member.footprint is None for member in there):
            return not misfit(members, hosts, types, lambda it: usage_of(it).copy())
        if not fits_on(host, there, usage_of(host)):
            return False
    return True


def fits_on(host: Host, members: Members, usage: Usage) -> bool:
    """Whether what these members take of one host, in amounts, items and parts of devices, is free in `usage`."""
    taken, sizes = usage.cells, host.lots.cell_sizes
    for cell, amount in host.cells_of(members).items():
        if taken[cell] + amount > sizes[cell]:
            return False
    if host.lots.reserved and _passes_a_stock(host, members, usage):
        return False
    for claim in claims_of(members) if usage.items or host.tree.frame.has_parts else []:
        if claim.host == host.name:
            at = host.tree.index[claim.path]
            if any(items & usage.items.get((at, name), NO_ITEMS) for name, items in claim.amounts.items.items()):
                return False
            if any(host.lots.is_busy(usage, rival) for rival in host.tree.frame.rivals(at)):
                return False
    return True


def _passes_a_stock(host: Host, members: Members, usage: Usage) -> bool:
    """Once a stock has shrunk, its lots may come to more than it has."""
    after = usage.copy()
    host.post_members(after, members, None, +1)
    for claim in [claim for claim in claims_of(members) if claim.host == host.name]:
        at = host.tree.index[claim.path]
        for name, stock in host.tree.frame.stocks[at].items():
            if name in claim.amounts.held and host.lots.used(after, at, name) > stock.capacity:
                return True
    return False


def _clash(host: Host, usage: Usage, claim: Claim, member: Member) -> str | None:
    at = host.tree.index[claim.path]
    if not host.tree.providers[at].healthy:
        return f"{claim.provider} is unhealthy"
    for rival in host.tree.frame.rivals(at):
        if host.lots.is_busy(usage, rival):
            return f"{claim.provider} cannot be used together with {host.name}/{host.tree.providers[rival].path}"
    if claim.function and usage.functions.get(at) != claim.function:
        others = usage.copy()
        for earlier in member.claims[: member.claims.index(claim)]:
            if earlier.provider == claim.provider and not earlier.function:
                host.post(others, earlier, -1)
        if host.lots.is_busy(others, at):
            return f"{claim.provider} is in use, and does not hold {claim.function}"
    return None


def _shortage(host: Host, usage: Usage, claim: Claim, types: ResourceTypes) -> str | None:
    at = host.tree.index[claim.path]
    for name, amount in claim.amounts.held.items():
        if (stock := host.tree.frame.stocks[at].get(name)) is None:
            return f"{claim.provider} has no {name}"
        lot = lot_of(host.lots.by_provider[at][name], claim)
        left = min(stock.capacity - host.lots.used(usage, at, name), lot.size - usage.cells[lot.cell])
        if amount > left:
            return f"{claim.provider} has {types.show(name, max(0, left))} {name} left, not {types.show(name, amount)}"
        free = (lot.items or NO_ITEMS) - usage.items.get((at, name), NO_ITEMS) if claim.amounts.items else NO_ITEMS
        if missing := claim.amounts.items.get(name, NO_ITEMS) - free:
            return f"{claim.provider} does not have {name} {missing.write()} free"
    return None
