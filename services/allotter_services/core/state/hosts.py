"""One host, or one provider that hosts share: what it reported, what operators said of it, and what is taken."""

from dataclasses import dataclass, field

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.calendar import Window
from allotter_services.core.model.claims import Claim, Members, Reservation, is_within
from allotter_services.core.model.providers import Tree
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.core.model.selectors import Mismatch, Selector, mismatch
from allotter_services.core.state.lots import Lots, Usage


@dataclass(frozen=True, slots=True)
class Wording:
    """A command with this digest, read with these types, gave this report and ttl."""

    digest: bytes
    types: ResourceTypes
    report: bytes
    ttl: int | None


@dataclass(slots=True, eq=False)
class Host:
    name: str
    report: bytes  # as JSON, which tells a changed report from a repeated one
    tree: Tree
    static_reservations: tuple[Reservation, ...]
    shared_with: Selector | None
    lots: Lots
    usage: Usage
    revision: int = 0  # rises with every change but those of usage, earmarks and the time of the last report
    reported_taints: tuple[str, ...] = ()
    source: str | None = None  # of its last report, if the log says
    generation: int | None = None
    ttl: int | None = None
    reported_at: int = 0
    silent: bool = False
    wording: Wording | None = None  # only a cache
    labels: dict[str, str] = field(default_factory=dict)  # the operator's
    traits: tuple[str, ...] = ()
    taints: tuple[str, ...] = ()
    drains: dict[str, int | None] = field(default_factory=dict)  # deadlines, by path within the host
    reservations: dict[str, Reservation] = field(default_factory=dict)
    allocations: dict[str, Allocation] = field(default_factory=dict)
    earmarks: tuple[Earmark, ...] = ()
    windows: tuple[Window, ...] = ()  # those that select it, the earliest first
    maintenance: str | None = None  # the name of one that has started

    @property
    def is_closed(self) -> bool:
        """Whether no part of it takes work."""
        return self.silent or self.maintenance is not None or "" in self.drains

    def is_draining(self, path: str) -> bool:
        return any(is_within(path, drained) for drained in self.drains)

    def all_taints(self) -> list[str]:
        return sorted({*self.reported_taints, *self.taints})

    def capacity(self) -> Tally:
        capacity: Tally = {}
        for provider, stocks in zip(self.tree.providers, self.tree.frame.stocks, strict=True):
            if provider.healthy:
                add_to(capacity, {name: stock.capacity for name, stock in stocks.items()})
        return capacity

    def idle(self) -> Tally:
        """By type, zeros included."""
        idle: Tally = {}
        for cell, name in enumerate(self.lots.cell_types):
            idle[name] = idle.get(name, 0) + max(0, self.lots.cell_sizes[cell] - self.usage.cells[cell])
        return idle

    def tags(self) -> list[tuple[frozenset[str], dict[str, str]]]:
        """Each provider's traits and labels, inherited ones included."""
        root = self.tree.providers[0]
        tags = [(frozenset(root.traits + self.traits), root.labels | self.labels)]
        for provider, parent in zip(self.tree.providers[1:], self.tree.frame.parents[1:], strict=True):
            traits, labels = inherited = tags[parent]
            own = provider.traits or provider.labels
            tags.append((traits.union(provider.traits), labels | provider.labels) if own else inherited)
        return tags

    def mismatch(self, selector: Selector) -> Mismatch | None:
        traits, labels = self.tags()[0]
        return mismatch(selector, self.name, traits, labels)

    def label(self, key: str) -> str | None:
        return self.labels.get(key, self.tree.providers[0].labels.get(key))

    def post(self, usage: Usage, claim: Claim, sign: int) -> None:
        """Count a claim in or out of `usage`, which is this host's own or a trial's copy."""
        self.lots.post(usage, self.tree.index[claim.path], claim, sign)

    def post_members(self, usage: Usage, members: Members, profile: str | None, sign: int) -> None:
        """Count whatever these members have on this host."""
        for member in members:
            if profile and member.host == self.name:
                add_to(usage.profiles, {profile: sign})
            footprint = member.footprint
            if footprint is not None and footprint.lots is self.lots:
                if member.host == self.name:
                    for cell, amount in footprint.cells.items():
                        usage.cells[cell] += sign * amount
                continue
            for claim in member.claims:
                if claim.host == self.name:
                    self.post(usage, claim, sign)

    def cells_of(self, members: Members) -> dict[int, int]:
        """What these members, which all touch this host, take of it by cell. It must not be changed."""
        footprint = members[0].footprint if len(members) == 1 else None
        if footprint is not None and footprint.lots is self.lots:
            return footprint.cells
        cells: dict[int, int] = {}
        for member in members:
            if member.footprint is None or member.footprint.lots is not self.lots:
                usage = self.lots.unused()
                self.post_members(usage, members, None, +1)
                return {cell: usage.cells[cell] for cell in range(self.lots.count) if usage.cells[cell]}
            add_to(cells, member.footprint.cells)
        return cells

    def closed_capacity(self) -> Tally:
        """What stands idle on the healthy providers that take no work."""
        idle: Tally = {}
        for at, provider in enumerate(self.tree.providers):
            if provider.healthy and (self.is_closed or self.is_draining(provider.path)):
                for name, stock in self.tree.frame.stocks[at].items():
                    add_to(idle, {name: max(0, stock.capacity - self.lots.used(self.usage, at, name))})
        return idle

    def load(self, usage: Usage, claim: Claim) -> None:
        """Note the function of a claim. Programming a card wipes its regions, and the reverse."""
        provider = self.tree.index[claim.path]
        if claim.function and usage.functions.get(provider) != claim.function:
            for rival in self.tree.frame.rivals(provider):
                usage.functions.pop(rival, None)
            usage.functions[provider] = claim.function
