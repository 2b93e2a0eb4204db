"""A slow matcher that tries every provider for every part of a request. It shares no code with the real one."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product

from tests.core.oracle_pool import DEVICE_OF, Provider, held, items_of, selects


@dataclass
class Pick:
    """What one provider supplies to one group, or outside any."""

    provider: Provider
    group: int | None
    amounts: dict
    items: dict
    is_whole: bool
    function: str | None


def can_place(pool, request, placed=()):
    """Whether all of the members fit, beside the (host, picks) of those that are already `placed`."""
    if len(placed) == request.get("count", 1):
        return True
    for host, picks in next_members(pool, request, placed):
        if can_place(pool.with_picks(picks, request.get("role")), request, (*placed, (host, picks))):
            return True
    return False


def next_members(pool, request, placed):
    """Every (host, picks) that one more member could have."""
    label, homes = request.get("colocate"), [host for host, _ in placed]
    for host in pool.open_hosts():
        if homes.count(host) >= request.get("max_per_host", 99):
            continue
        if label and (label not in host.labels or any(it.labels[label] != host.labels[label] for it in homes)):
            continue
        for choice in product(*_choices(pool, request, pool.providers_for(host))):
            picks = [pick for picks in choice for pick in picks]
            fits = _go_together(request, picks) and _have_room(pool, request, picks) and pool.is_within_limit(picks)
            if fits and _is_selected(request.get("where", {}), host, picks):
                yield host, picks


def _is_selected(where, host, picks):
    devices = [it.provider for it in picks if any(above.is_device for above in (it.provider, *it.provider.above))]
    return selects(where | {"labels": {}}, host) and all(
        host.labels.get(label) in values or (devices and all(it.labels.get(label) in values for it in devices))
        for label, values in where.get("labels", {}).items()
    )


def _choices(pool, request, providers):
    """For each part of the request, every set of providers that could supply it alone."""
    loose = {}
    for name, amount in request["resources"].items():
        loose.setdefault(DEVICE_OF.get(name, name), {})[name] = amount
    parts = [(None, {"resources": asks}) for asks in loose.values()] + list(enumerate(request.get("groups", ())))
    for group, part in parts:
        wholes = max(
            (int(amount) for name, amount in part["resources"].items() if DEVICE_OF.get(name) == name), default=0
        )
        picks = [_pick(provider, group, part, wholes > 0) for provider in providers]
        possible = [
            pick for pick in picks if pick and _is_usable(pool, request, pick) and _have_room(pool, request, [pick])
        ]
        yield list(combinations(possible, max(1, wholes) * part.get("count", 1)))


def _pick(provider, group, part, is_whole):
    asks = {name: held(name, amount) for name, amount in part["resources"].items()}
    if not selects(part.get("where", {}), provider) or any(name not in provider.stocks for name in asks):
        return None
    device = next((DEVICE_OF[name] for name in asks if name in DEVICE_OF), None)
    capacities = {
        name: stock.capacity for name, stock in provider.stocks.items() if device and DEVICE_OF.get(name) == device
    }
    if is_whole:
        asks |= {name: max(whole, 0 if name == device else asks.get(name, 0)) for name, whole in capacities.items()}
    elif device:
        fraction = max(Fraction(asks[name], whole) for name, whole in capacities.items() if name in asks)
        asks = {name: int(whole * fraction) for name, whole in capacities.items()} | asks
    items = {name: items_of(amount) for name, amount in part["resources"].items() if isinstance(amount, str | list)}
    return Pick(provider, group, {name: it for name, it in asks.items() if it}, items, is_whole, part.get("function"))


def _is_usable(pool, request, pick):
    provider = pick.provider
    if not all(provider.stocks[name].allows(amount) for name, amount in pick.amounts.items()):
        return False
    for rival in filter(provider.excludes, pool.providers.values()):
        if pool.is_busy(rival) or pool.is_reserved_against(rival, request.get("role")):
            return False
    must_program = pick.function and pool.loaded.get(provider.path) != pick.function
    if must_program and not (
        pick.function in pool.functions and selects(pool.functions[pick.function].get("where", {}), provider)
    ):
        return False
    return not ((must_program or pick.is_whole) and pool.is_busy(provider))


def _go_together(request, picks):
    grouped = [pick for pick in picks if pick.group is not None]
    for label in request.get("align", ()):
        values = {pick.provider.labels.get(label) for pick in grouped}
        if None in values or len(values) > 1:
            return False
    if request.get("isolate") and len({pick.provider.path for pick in grouped}) < len(grouped):
        return False
    for one, other in combinations(picks, 2):
        are_at_odds = one.is_whole or other.is_whole or len({one.function, other.function} - {None}) > 1
        if one.provider.excludes(other.provider) or (one.provider is other.provider and are_at_odds):
            return False
    return True


def _have_room(pool, request, picks):
    sums = Counter()
    for pick in picks:
        sums.update({(pick.provider, name): amount for name, amount in pick.amounts.items()})
        if any(not items <= pool.free_items(pick.provider, name) for name, items in pick.items.items()):
            return False
    return all(
        amount <= min(pool.free(provider, name, request.get("role")), provider.stocks[name].max)
        for (provider, name), amount in sums.items()
    )
