"""A host's tree of providers, as its last report gave it."""

from dataclasses import dataclass
from typing import Any

from msgspec.json import encode

from allotter.amounts import TOO_LARGE, from_number
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.items import Items
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally


@dataclass(frozen=True, slots=True)
class Stock:
    """How much of one type a provider has, and the amounts in which it may be taken."""

    capacity: int
    min: int = 0
    max: int = TOO_LARGE - 1
    step: int = 1
    items: Items | None = None

    def allows(self, amount: int) -> bool:
        return self.min <= amount <= self.max and amount % self.step == 0


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """The parents and stocks of a tree's providers, by index. Hosts of one make share a frame."""

    parents: tuple[int, ...]  # -1 for the root; a parent comes before its children
    stocks: tuple[dict[str, Stock], ...]
    is_device: tuple[bool, ...]
    children: tuple[int, ...]
    has_parts: bool  # whether any device has providers beneath it
    has_steps: bool  # whether any stock has a minimum or a step

    def above(self, provider: int) -> list[int]:
        ancestors = []
        while (provider := self.parents[provider]) >= 0:
            ancestors.append(provider)
        return ancestors

    def devices_above(self, provider: int) -> list[int]:
        return [ancestor for ancestor in self.above(provider) if self.is_device[ancestor]]

    def types_of_parts(self) -> Tally:
        """A 1 for each type that a provider beneath a device has. A claim of it may be charged as that device too."""
        parts = [at for at in range(len(self.stocks)) if self.devices_above(at)] if self.has_parts else []
        return {name: 1 for at in parts for name in self.stocks[at]}

    def rivals(self, provider: int) -> list[int]:
        """The providers that a claim on this one excludes: a device goes whole or by its parts."""
        beneath = range(provider + 1, len(self.parents)) if self.is_device[provider] and self.children[provider] else ()
        return self.devices_above(provider) + [other for other in beneath if provider in self.above(other)]


@dataclass(frozen=True, slots=True, eq=False)
class Provider:
    """A provider's own name and tags; it also inherits those above it."""

    path: str
    traits: tuple[str, ...]
    labels: dict[str, str]
    healthy: bool  # it and everything above it
    function: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Tree:
    frame: Frame
    providers: tuple[Provider, ...]
    paths: tuple[str, ...]
    index: dict[str, int]  # by path


class TreeReader:
    """Reads the providers of a report, sharing every part that another host has too."""

    def __init__(self, types: ResourceTypes) -> None:
        self._types = types
        self._frames: Cache[bytes, Frame] = Cache(2**22)
        self._providers: Cache[bytes, Provider] = Cache(2**20)
        self._indexes: Cache[tuple[str, ...], tuple[tuple[str, ...], dict[str, int]]] = Cache(2**14)

    def read(self, written: list[dict[str, Any]]) -> Tree:
        paths = tuple(provider["path"] for provider in written)
        known = self._indexes.get(paths)
        paths, index = known or self._indexes.keep(paths, (paths, {p: i for i, p in enumerate(paths)}), len(paths))
        parents = tuple(index[path.rpartition("/")[0]] if path else -1 for path in paths)
        resources = [provider.get("resources", {}) for provider in written]
        key = encode([parents, resources])
        frame = self._frames.get(key) or self._frames.keep(key, self._read_frame(parents, resources), len(key))
        return Tree(frame, tuple(map(self._read_provider, written)), paths, index)

    def _read_provider(self, written: dict[str, Any]) -> Provider:
        key = encode(written)
        if known := self._providers.get(key):
            return known
        traits, labels = tuple(written.get("traits", ())), written.get("labels", {})
        provider = Provider(written["path"], traits, labels, written.get("healthy", True), written.get("function"))
        return self._providers.keep(key, provider, len(key))

    def _read_frame(self, parents: tuple[int, ...], resources: list[dict[str, Any]]) -> Frame:
        stocks = tuple({name: self._read_stock(name, stock) for name, stock in own.items()} for own in resources)
        children = [0] * len(parents)
        for parent in parents[1:]:
            children[parent] += 1
        is_device = tuple(any(name in self._types.devices for name in own) for own in stocks)
        has_parts = any(is_device[parent] for parent in parents[1:])
        has_steps = any(stock.min or stock.step > 1 for own in stocks for stock in own.values())
        return Frame(parents, stocks, is_device, tuple(children), has_parts, has_steps)

    def _read_stock(self, name: str, written: Any) -> Stock:
        fields = dict(written) if isinstance(written, dict) else {"capacity": written}
        items = Items.read(fields.pop("capacity")) if self._types[name].kind != "scalar" else None
        held = {field: from_number(amount, self._types[name].scale) for field, amount in fields.items()}
        return Stock(**held, items=None) if items is None else Stock(len(items) * ONE, **held, items=items)
