"""Tables that fit the terminal. A line breaks only between values, and every cell is plain text, never markup."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.text import Text

from allotter_services.cli.terminal import out, plain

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
        """A column that is empty throughout is left out."""
        rows = [[[header] for header in self._headers], *self._rows]
        kept = [at for at in range(len(self._headers)) if not self._rows or any(row[at] for row in self._rows)]
        rows = [[row[at] for at in kept] for row in rows]
        if widths := _fit(list(zip(*rows, strict=True)), width):
            for row in rows:
                yield from _side_by_side(row, widths)
        else:
            for row in rows[1:]:
                yield from _one_below_another(rows[0], row, width)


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


def _fit(columns: list[Sequence[Cell]], width: int) -> list[int] | None:
    """Each column's width, or None if not even their longest values fit. Those that lack least are widened first."""
    widths = [max(value.cell_len for cell in column for value in cell) for column in columns]
    whole = [max(sum(value.cell_len + 1 for value in cell) - 1 for cell in column) for column in columns]
    spare = width - sum(widths) - _GAP * (len(columns) - 1)
    if spare < 0:
        return None
    for at in sorted(range(len(columns)), key=lambda at: whole[at] - widths[at]):
        more = min(spare, whole[at] - widths[at])
        widths[at], spare = widths[at] + more, spare - more
    return widths


def _side_by_side(row: list[Cell], widths: list[int]) -> Iterator[Text]:
    for parts in zip_longest(*map(_wrap, row, widths), fillvalue=Text()):
        yield Text().join(
            part + " " * (width + _GAP - part.cell_len) for part, width in zip(parts, widths, strict=True)
        )


def _one_below_another(headers: list[Cell], row: list[Cell], width: int) -> Iterator[Text]:
    """For a row with values too long to stand side by side: its name, and then its fields."""
    yield Text(" ").join(row[0])
    fields = []
    for [header], cell in zip(headers[1:], row[1:], strict=True):
        if cell:
            fields += [header + ": " + cell[0] if header else cell[0], *cell[1:]]
            fields[-1] += " "
    for line in _wrap(fields, width - _INDENT):
        yield Text(" " * _INDENT) + line


def _wrap(cell: Cell, width: int) -> list[Text]:
    lines: list[Text] = []
    for value in cell:
        if lines and lines[-1].cell_len + 1 + value.cell_len <= width:
            lines[-1] = lines[-1] + " " + value
        else:
            lines.append(value)
    return lines
