"""One book: entries in the order of time, on pages that each open with the balances so far.

So the totals at any instant take one page to work out, however many there are. A book is stored as named fields:

    NAME:page:N   a closed page, which never changes
    NAME:open     the cells so far, when each closed page ends, and the opening balances of the open page
    NAME:part:N   a run of the open page's entries, and the cells that are new in it
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from msgspec import Struct
from msgspec.json import Decoder, encode

from allotter_services.accounts.entries import Account, Balances, Entries

Fields = dict[str, bytes | None]  # None deletes one
Cell = tuple[str, ...]  # a measure, and the book's columns of an account

# Each book has some of an account's columns. A narrow one has few cells, so a question goes to the first that will do.
_SPANS = {"queues": slice(0, 1), "users": slice(0, 3), "hosts": slice(2, 5), "all": slice(0, 5)}
COLUMNS: dict[str, tuple[str, ...]] = {name: tuple(Account._fields)[span] for name, span in _SPANS.items()}
# A small page is quick to read. But each has a balance for every cell, and closing one writes the list of them all.
LEAST_PAGE = 512
_ENTRIES_PER_CELL = 2
_PAGES_PER_ENTRY = 64
_MOST_PARTS = 32  # each is over twice the size of the next


class _Cells(Struct, array_like=True):
    """Each text stands once, since a host's labels are long and many cells have them."""

    texts: list[str]
    columns: list[list[int]]

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        numbers: dict[str, int] = {}
        columns = [[numbers.setdefault(text, len(numbers)) for text in column] for column in zip(*cells, strict=True)]
        return cls(list(numbers), columns)

    def read(self) -> Iterable[Cell]:
        return zip(*[map(self.texts.__getitem__, column) for column in self.columns], strict=True)


_PAGE = Decoder(tuple[Balances, Entries])
_OPEN = Decoder(tuple[_Cells, list[int], Balances])
_PART = Decoder(tuple[_Cells, Entries])


class Book:
    def __init__(self, name: str) -> None:
        self.name = name
        self.cells: list[Cell] = []
        self._ends: list[int] = []  # the time of each closed page's last entry
        self._opening = Balances.zero(0)
        self._entries = Entries()
        self._parts: list[tuple[int, int]] = []  # how many entries and cells there were at the end of each
        self._columns = _SPANS[name]
        self._numbers: dict[tuple[str, ...], dict[str, int]] | None = None  # of cells, by their columns and measure

    @staticmethod
    def open_fields(name: str) -> list[str]:
        """Those that `load` takes."""
        return [f"{name}:open", *(f"{name}:part:{number}" for number in range(_MOST_PARTS))]

    @classmethod
    def load(cls, name: str, fields: Mapping[str, bytes | None]) -> Self:
        book = cls(name)
        opened, *parts = map(fields.get, cls.open_fields(name))
        if opened:
            cells, book._ends, book._opening = _OPEN.decode(zlib.decompress(opened))
            book.cells += cells.read()
        for part in filter(None, parts):
            cells, entries = _PART.decode(zlib.decompress(part))
            book.cells += cells.read()
            book._entries.extend(entries)
            book._parts.append((len(book._entries), len(book.cells)))
        return book

    def post(self, account: Account, measures: Iterable[str], entries: Entries) -> None:
        """An entry for each measure. Their cells are left empty, since each book numbers its own."""
        if self._numbers is None:  # only now, since most who load a book only read it
            self._numbers = {}
            for number, cell in enumerate(self.cells):
                self._numbers.setdefault(cell[1:], {})[cell[0]] = number
        key = tuple(account)[self._columns]
        numbers = self._numbers.get(key) or self._numbers.setdefault(key, {})
        for measure in measures:
            if measure not in numbers:
                numbers[measure] = len(self.cells)
                self.cells.append((measure, *key))
            self._entries.cells.append(numbers[measure])
        self._entries.extend(entries)

    def stop_all(self, time: int) -> None:
        """Bring every rate to nothing."""
        rates = {cell: -rate for cell, rate in enumerate(self._balances_after(self._entries).rates) if rate}
        self._entries.extend(Entries([time] * len(rates), list(rates), list(rates.values()), [0] * len(rates)))

    def take_changes(self) -> Fields:
        """The fields that have changed since the last call."""
        had_parts = len(self._parts)
        fields = self._close_pages()
        if len(self._entries) > self._end_of(len(self._parts))[0]:
            fields |= self._add_part()
        return fields | {f"{self.name}:part:{number}": None for number in range(len(self._parts), had_parts)}

    def field_before(self, time: int) -> str | None:
        """That of the closed page that gives the balances just before this time. None if the open page does."""
        number = bisect_left(self._ends, time)
        return f"{self.name}:page:{number}" if number < len(self._ends) else None

    def page(self, closed: bytes | None) -> tuple[Balances, Entries]:
        """The opening balances and the entries of this closed page, or else of the open one."""
        return (self._opening, self._entries) if closed is None else _PAGE.decode(zlib.decompress(closed))

    def _balances_after(self, entries: Entries) -> Balances:
        balances = self._opening.widened(len(self.cells))
        balances.enter(entries)
        return balances

    def _close_pages(self) -> Fields:
        size = max(LEAST_PAGE, _ENTRIES_PER_CELL * len(self.cells), len(self._ends) // _PAGES_PER_ENTRY)
        if not (full := len(self._entries) // size * size):
            return {}
        fields: Fields = {}
        for start in range(0, full, size):
            entries = self._entries[start : start + size]
            fields[f"{self.name}:page:{len(self._ends)}"] = _pack((self._opening, entries))
            self._ends.append(entries.times[-1])
            self._opening = self._balances_after(entries)
        self._entries, self._parts = self._entries[full:], []
        return fields | {f"{self.name}:open": _pack((_Cells.of(self.cells), self._ends, self._opening))}

    def _add_part(self) -> Fields:
        """It takes in the small parts before it, so that there are few, and no entry is written often."""
        number = len(self._parts)
        while number:
            start, end = self._end_of(number - 1)[0], self._end_of(number)[0]
            if end - start > 2 * (len(self._entries) - end):
                break
            number -= 1
        entries, cells = self._end_of(number)
        self._parts[number:] = [(len(self._entries), len(self.cells))]
        return {f"{self.name}:part:{number}": _pack((_Cells.of(self.cells[cells:]), self._entries[entries:]))}

    def _end_of(self, parts: int) -> tuple[int, int]:
        return self._parts[parts - 1] if parts else (0, len(self._opening.rates))


def _pack(content: object) -> bytes:
    return zlib.compress(encode(content), 1)
