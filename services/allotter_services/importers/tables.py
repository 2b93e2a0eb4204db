"""Reads CSV as tools print it and as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from allotter_services.importers.sources import BadSource, Source

_SEPARATORS = ",;\t|"
# "12.000" is twelve thousand in half the world, so at most two zeros may follow the point.
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,18})(?:[.,]00?)?", re.A)

_Test = Callable[[list[str]], bool]


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    cells: dict[str, str]  # by column name in lower case
    table: int = 0  # how often the header was repeated above it

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise BadSource(self.place, f"{column} is empty")
        return self.cells[column]

    def whole_number(self, column: str) -> int:
        text = self.text(column)
        if not (match := _WHOLE_NUMBER.fullmatch(text)):
            raise BadSource(self.place, f"{column} is {text!r:.60}; write a whole number in plain digits")
        return int(match[1])


def read_table(source: Source, is_header: _Test, expected: str) -> list[Row]:
    """The rows under the first line that `is_header` accepts. Titles above it and empty rows are passed over."""
    lines = source.lines()
    for start, line in enumerate(lines):
        separator = max(_SEPARATORS, key=line.count)
        columns = _column_names(line.split(separator))
        if is_header(columns):
            if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
                raise BadSource(source.at(start + 1), f"the column {repeated[0]} appears twice")
            return list(_rows(source, lines, start + 1, separator, columns, is_header))
    raise BadSource(source.at(1), f"found no header; expected {expected}")


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.strip().strip('"').strip().lower()) for cell in cells]


def _rows(
    source: Source, lines: list[str], start: int, separator: str, columns: list[str], is_header: _Test
) -> Iterator[Row]:
    width = max(index for index, name in enumerate(columns, 1) if name)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    table = 0
    try:
        for record in reader:
            place, cells = source.at(start + reader.line_num), [" ".join(cell.split()) for cell in record]
            names = _column_names(cells)
            if not any(cells) or names == columns:
                table += any(cells)
                continue
            if is_header(names):
                raise BadSource(place, "starts a table with other columns; give a file one table")
            if len(cells) < width or any(cells[width:]):
                raise BadSource(place, f"has {len(cells)} values, and the header has {width}")
            if cells[0].lower().rstrip(":") in ("total", "totals", "sum"):
                raise BadSource(place, "is a row of totals; delete it")
            yield Row(place, dict(zip(columns, cells, strict=False)), table)
    except csv.Error as error:
        raise BadSource(source.at(start + reader.line_num), f"is not valid CSV: {error}") from None
