"""The pool as the slow matcher knows it: from the reports that were sent, and the claims that were granted."""

import math
from collections import Counter
from copy import copy
from dataclasses import dataclass
from fractions import Fraction

DEVICE_OF = {"gpu": "gpu", "gpu_memory": "gpu", "fpga": "fpga", "fpga_region": "fpga_region"}
IN_MEBIBYTES = {"memory", "disk", "gpu_memory"}


def items_of(amount):
    if isinstance(amount, list):
        return set(amount)
    ranges = (map(int, part.split("-")) for part in amount.strip("[]").split(","))
    return {port for low, high in ranges for port in range(low, high + 1)}


def held(name, amount):
    number = len(items_of(amount)) if isinstance(amount, str | list) else amount
    return round(number * (2**20 if name in IN_MEBIBYTES else 1000))


def selects(where, provider):
    return (
        set(where.get("traits", ())) <= provider.traits
        and provider.path.partition("/")[0] in where.get("hosts", [provider.path.partition("/")[0]])
        and not set(where.get("without", ())) & provider.traits
        and all(provider.labels.get(label) in values for label, values in where.get("labels", {}).items())
    )


def serves(reserved_for, role):
    return f"{role}/".startswith(f"{reserved_for}/")


class Stock:
    def __init__(self, name, given):
        given = given if isinstance(given, dict) else {"total": given}
        self.capacity = (held(name, given["total"]) - held(name, given.get("reserved", 0))) * given.get("ratio", 1)
        self.items = items_of(given["total"]) if isinstance(given["total"], str | list) else set()
        self.min, self.step = held(name, given.get("min", 0)), held(name, given.get("step", 0)) or 1
        self.max = held(name, given["max"]) if "max" in given else math.inf

    def allows(self, amount):
        return self.min <= amount <= self.max and amount % self.step == 0


@dataclass(eq=False)
class Provider:
    path: str
    above: list
    stocks: dict
    traits: set
    labels: dict
    healthy: bool
    children: int
    shared_with: dict | None

    @property
    def is_device(self):
        return not DEVICE_OF.keys().isdisjoint(self.stocks)

    def excludes(self, other):
        return (self.is_device and self in other.above) or (other.is_device and other in self.above)


class OraclePool:
    def __init__(self, functions, limit):
        self.functions, self.limit = functions, limit
        self.providers, self.loaded, self.drained = {}, {}, set()
        self.reserved = Counter()  # by path, type and role
        self.members = {}  # by allocation: for each member, its claims as (provider, amounts, role, items)

    def report(self, report, above=()):
        parent = above[-1] if above else Provider("", [], {}, set(), {}, True, 0, None)
        path, resources = f"{parent.path}/{report['name']}".lstrip("/"), dict(report["resources"])
        children = list(report.get("children", ()))
        if not above and "gpu" in resources:
            each = {"gpu": 1, "gpu_memory": resources.pop("gpu_memory")}
            children += [{"name": f"gpu{at}", "resources": each} for at in range(resources.pop("gpu"))]
        provider = self.providers[path] = Provider(
            path, list(above), {name: Stock(name, given) for name, given in resources.items()},
            parent.traits | set(report.get("traits", ())), parent.labels | report.get("labels", {}),
            parent.healthy and report.get("healthy", True), len(children), report.get("shared_with"),
        )  # fmt: skip
        self.loaded[path] = report.get("function")
        for reservation in report.get("reservations", ()):
            self.reserve(path, reservation["role"], reservation["resources"])
        for child in children:
            self.report(child, (*above, provider))

    def reserve(self, path, role, resources):
        self.reserved.update({(path, name, role): held(name, amount) for name, amount in resources.items()})

    def with_picks(self, picks, role=None):
        """A copy in which one more member runs. It draws on what is reserved for its role first."""
        pool = copy(self)
        pool.loaded, claims = dict(self.loaded), []
        pool.members = self.members | {object(): [claims]}
        for pick in picks:
            for name, wanted in pick.amounts.items():
                for lot, free in pool.lots(pick.provider, name, role):
                    claims.append((pick.provider, {name: min(wanted, free)}, lot, pick.items))
                    wanted -= min(wanted, free)
            pool.load(pick.provider, pick.function)
        return pool

    def load(self, provider, function):
        if function and self.loaded[provider.path] != function:
            self.loaded |= {it.path: None for it in self.providers.values() if it.excludes(provider)}
            self.loaded[provider.path] = function

    def vacant(self):
        pool = copy(self)
        pool.members, pool.drained, pool.limit = {}, set(), {}
        return pool

    def open_hosts(self):
        return [it for it in self.providers.values() if not it.above and it.shared_with is None and self._is_open(it)]

    def providers_for(self, host):
        return [
            it
            for it in filter(self._is_open, self.providers.values())
            if host in (it, *it.above) or (it.shared_with is not None and selects(it.shared_with, host))
        ]

    def lots(self, provider, name, role):
        """What is free in each reservation that serves the role, and then unreserved."""
        sizes = {key[2]: size for key, size in self.reserved.items() if key[:2] == (provider.path, name)}
        usable = sorted((it for it in sizes if serves(it, role)), key=len, reverse=True)
        sizes[None] = provider.stocks[name].capacity - sum(sizes.values())
        for _, amounts, lot, _ in self._claims_on(provider):
            if name in amounts:
                sizes[lot] -= amounts[name]
        return [(lot, sizes[lot]) for lot in (*usable, None)]

    def free(self, provider, name, role):
        return sum(free for _, free in self.lots(provider, name, role))

    def free_items(self, provider, name):
        return provider.stocks[name].items.difference(*(claim[3].get(name, ()) for claim in self._claims_on(provider)))

    def is_busy(self, provider):
        return bool(self._claims_on(provider))

    def is_reserved_against(self, provider, role):
        return any(path == provider.path and not serves(reserved_for, role) for path, _, reserved_for in self.reserved)

    def is_within_limit(self, picks):
        members = [claims for members in self.members.values() for claims in members] if self.limit else []
        charge = sum(map(charge_of, [*members, [(pick.provider, pick.amounts) for pick in picks]]), Counter())
        return all(charge[name] <= held(name, most) for name, most in self.limit.items())

    def _is_open(self, provider):
        return provider.healthy and not any(it.path in self.drained for it in (provider, *provider.above))

    def _claims_on(self, provider):
        return [it for members in self.members.values() for claims in members for it in claims if it[0] is provider]


def charge_of(claims):
    taken, charge = {}, Counter()
    for provider, amounts, *_ in claims:
        taken.setdefault(provider, Counter()).update(amounts)
    for provider, amounts in taken.items():
        fraction = max(Fraction(amount, provider.stocks[name].capacity) for name, amount in amounts.items())
        charge.update({name: amount for name, amount in amounts.items() if name not in DEVICE_OF})
        for device in (it for it in (provider, *provider.above) if it.is_device):
            share = fraction if device is provider else fraction / device.children
            charge.update({name: int(stock.capacity * share) for name, stock in device.stocks.items()})
    return charge
