"""Tables that fit the terminal. A line breaks only between values, and every cell is plain text, never markup."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.text import Text

from allotter_services.cli.consoles import out
from allotter_services.cli.terminal import plain

Cell = list[Text]  # the values in it, each with its separator, which a line may break between
_GAP = 2
_INDENT = 2


class Table:
    def __init__(self, *headers: str) -> None:
        self._headers = [Text(header, style="bold") for header in headers]
        self._rows: list[list[Cell]] = []

    def add(self, *cells: object) -> None:
        """A list is several values. Anything else is one."""
        self._rows.append([_cell(cell) for cell in cells])

    def lines(self, width: int) -> Iterator[Text]:
        """An empty column is left out. While the others do not fit, the widest goes beneath each row instead."""
        rows = [[[header] for header in self._headers], *self._rows]
        columns = list(zip(*rows, strict=True))
        least = [max(value.cell_len for cell in column for value in cell) for column in columns]
        kept = [at for at, column in enumerate(columns) if not self._rows or any(column[1:])]
        beside = list(kept)
        while (spare := width - sum(least[at] + _GAP for at in beside) + _GAP) < 0 and len(beside) > 1:
            beside.remove(max(beside[1:], key=least.__getitem__))
        widths = _widen([columns[at] for at in beside], [least[at] for at in beside], max(spare, 0))
        for row in rows:
            yield from _side_by_side([row[at] for at in beside], widths)
            if row is not rows[0]:
                yield from _beneath([(self._headers[at], row[at]) for at in kept if at not in beside], width)


def draw(table: Table) -> None:
    """In a pipe or a file each row stays on one line, so that it can be searched for, unless COLUMNS is set."""
    width = out.width if out.is_terminal or os.environ.get("COLUMNS", "").isdecimal() else sys.maxsize
    for line in table.lines(width):
        line.rstrip()
        out.print(line, soft_wrap=True)


def sentence(text: str) -> Cell:
    return [Text(plain(word)) for word in text.split(" ")]


def _cell(value: object) -> Cell:
    if isinstance(value, Text):
        return [value]
    if not isinstance(value, list):
        return [] if value in ("", None) else [Text(plain(value))]
    ends = [","] * (len(value) - 1) + [""]
    return [item if isinstance(item, Text) else Text(plain(item) + ends[at]) for at, item in enumerate(value)]


def _widen(columns: list[Sequence[Cell]], widths: list[int], spare: int) -> list[int]:
    """Shares out the spare width, first to the columns that lack least to have each cell on one line."""
    whole = [max(sum(value.cell_len + 1 for value in cell) - 1 for cell in column) for column in columns]
    for at in sorted(range(len(columns)), key=lambda at: whole[at] - widths[at]):
        more = min(spare, whole[at] - widths[at])
        widths[at], spare = widths[at] + more, spare - more
    return widths


def _side_by_side(row: list[Cell], widths: list[int]) -> Iterator[Text]:
    for parts in zip_longest(*map(_wrap, row, widths), fillvalue=Text()):
        yield Text().join(
            part + " " * (width + _GAP - part.cell_len) for part, width in zip(parts, widths, strict=True)
        )


def _beneath(fields: list[tuple[Text, Cell]], width: int) -> Iterator[Text]:
    for header, cell in fields:
        if cell:
            for line in _wrap([header + ":", *cell] if header else cell, width - _INDENT):
                yield Text(" " * _INDENT) + line


def _wrap(cell: Cell, width: int) -> list[Text]:
    lines: list[Text] = []
    for value in cell:
        if lines and lines[-1].cell_len + 1 + value.cell_len <= width:
            lines[-1] = lines[-1] + " " + value
        else:
            lines.append(value)
    return lines
