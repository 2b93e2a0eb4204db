"""What the books are made of: accounts, what is measured of them, and entries."""

from typing import NamedTuple

import msgspec


class Account(NamedTuple):
    """Whose work, and where. What does not apply is empty."""

    queue: str
    user: str
    model: str = ""
    host: str = ""
    labels: str = "{}"  # those of the provider, as JSON


# Measures. The first two are followed by the name of a resource type.
USED = "used:"  # amounts times milliseconds; an amount is in thousandths of a device, a core or a byte
LOST = "lost:"  # the same, of runs that were evicted
WAITING = "waiting"  # requests times milliseconds
STARTED = "started"
WAITED = "waited"  # milliseconds, by the requests that started
EVICTED = "evicted"


class Entries(msgspec.Struct, array_like=True):
    """At each time, a cell's rate changes, and a lump sum is added to its total. Columns compress better than rows."""

    times: list[int] = []
    cells: list[int] = []
    rates: list[int] = []
    lumps: list[int] = []

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, run: slice) -> "Entries":
        return Entries(self.times[run], self.cells[run], self.rates[run], self.lumps[run])

    def extend(self, later: "Entries") -> None:
        self.times += later.times
        self.cells += later.cells
        self.rates += later.rates
        self.lumps += later.lumps


class Balances(msgspec.Struct, array_like=True):
    """Each cell's total as a line through time: `bases[cell] + rates[cell] * time`. Integers keep it exact."""

    rates: list[int]
    bases: list[int]

    @classmethod
    def zero(cls, size: int) -> "Balances":
        return cls([0] * size, [0] * size)

    def widened(self, size: int) -> "Balances":
        more = [0] * (size - len(self.rates))
        return Balances(self.rates + more, self.bases + more)

    def enter(self, entries: Entries) -> None:
        rates, bases = self.rates, self.bases
        for time, cell, rate, lump in zip(entries.times, entries.cells, entries.rates, entries.lumps, strict=True):
            rates[cell] += rate
            bases[cell] += lump - rate * time

    def totals_at(self, time: int) -> list[int]:
        return [base + rate * time for rate, base in zip(self.rates, self.bases, strict=True)]
