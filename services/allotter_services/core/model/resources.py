"""Resource types, and amounts of them as the ledger holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final, TypeVar

from msgspec.json import encode

from allotter.amounts import THOUSANDTHS, from_number, scale_of, to_number
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.items import Items

ONE: Final = THOUSANDTHS  # one device, or one item of a range or set, as held

K = TypeVar("K")
Tally = dict[str, int]  # held amounts by type

_NO_ITEMS: Final[dict[str, Items]] = {}


@dataclass(frozen=True, slots=True)
class ResourceType:
    name: str
    kind: str
    unit: str | None
    device: str | None
    scale: int

    @property
    def counts_devices(self) -> bool:
        return self.device == self.name

    def number(self, held: int) -> int | float:
        return to_number(held, self.scale) if held % self.scale else held // self.scale

    def show(self, held: int) -> str:
        """An amount as a person reads it in a message."""
        is_whole = held % self.scale == 0 and abs(held) < 10**12  # the same text, several times sooner
        return (str(held // self.scale) if is_whole else f"{held / self.scale:.12g}") + (self.unit or "")


class Amounts:
    """Amounts of several types. Equal ones are usually one object, so none of its parts may be changed."""

    def __init__(self, held: Tally, items: dict[str, Items], written: dict[str, Any], size: int = 2) -> None:
        self.held, self.written, self.size = held, written, size  # and how many bytes of JSON that is
        self.items = items  # for ranges and sets, which ones; `held` has how many


class ResourceTypes(Mapping[str, ResourceType]):
    """The declared types by name. A change of declarations makes a new table."""

    def __init__(self, declared: dict[str, dict[str, Any]]) -> None:
        self.declared = declared
        self._types = {name: _read_type(name, fields) for name, fields in declared.items()}
        self.spellings = {
            spelling: self._types[name]
            for name, fields in declared.items()
            for spelling in (name, *fields.get("aliases", ()))
        }
        self.devices = {name: kind.device for name, kind in self._types.items() if kind.device}
        self.names = list(declared)
        self.columns = {name: column for column, name in enumerate(declared)}
        self.itemised = {name for name, kind in self._types.items() if kind.kind != "scalar"}
        self.counters = set(self.devices.values())
        self._amounts: Cache[bytes, Amounts] = Cache(2**21)

    def __getitem__(self, name: str) -> ResourceType:
        return self._types[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

    def read(self, written: dict[str, Any]) -> Amounts:
        key = encode(written)
        return self._amounts.get(key) or self._amounts.keep(key, self._read(written, len(key)), len(key) + 64)

    def amounts(self, held: Tally, items: Mapping[str, Items] | None = None) -> Amounts:
        written = self.write(held)
        if items:
            written.update({name: which.write() for name, which in items.items()})
        return self.read(written)

    def write(self, held: Tally) -> dict[str, Any]:
        return {name: self._types[name].number(amount) for name, amount in held.items()}

    def number(self, name: str, held: int) -> int | float:
        return self._types[name].number(held)

    def show(self, name: str, held: int) -> str:
        return self._types[name].show(held)

    def _read(self, written: dict[str, Any], size: int) -> Amounts:
        held: Tally = {}
        items = _NO_ITEMS
        for name, amount in written.items():
            if type(amount) is int:
                held[name] = amount * self._types[name].scale
            elif type(amount) is float:
                held[name] = from_number(amount, self._types[name].scale)
            else:
                items = items | {name: Items.read(amount)}
                held[name] = len(items[name]) * ONE
        return Amounts(held, items, written, size)


def add_to(tally: dict[K, int], amounts: dict[K, int], times: int = 1) -> None:
    """Add amounts to a tally, which keeps no zeros."""
    for name, amount in amounts.items():
        if total := tally.get(name, 0) + amount * times:
            tally[name] = total
        else:
            tally.pop(name, None)


def exceeds(charge: Tally, budget: Tally) -> bool:
    """A type that the budget leaves out is unlimited."""
    return any(amount > budget.get(name, amount) for name, amount in charge.items())


def add_under(tallies: dict[str, Tally], key: str, amounts: Tally, times: int) -> None:
    """Add amounts to one of several tallies, which keep no empty one."""
    add_to(tallies.setdefault(key, {}), amounts, times)
    if not tallies[key]:
        del tallies[key]


def _read_type(name: str, fields: dict[str, Any]) -> ResourceType:
    unit = fields.get("unit")
    return ResourceType(name, fields.get("kind", "scalar"), unit, fields.get("device"), scale_of(unit))
