"""Which of a book's cells add up to which figure of a report."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import itemgetter

from msgspec.json import decode
from msgspec.structs import replace

from allotter_services.accounts.book import COLUMNS, Book, Cell
from allotter_services.accounts.entries import WAITING, Balances, Entries
from allotter_services.accounts.question import PERIODS, Question, column_of, label_of

Figure = tuple[str, ...]  # a measure, and the values of the question's fields but for the period


class Groups:
    """Numbers the figures. Cells that the question leaves out go to one more number, which is never reported."""

    def __init__(self, question: Question, book: Book) -> None:
        columns = ("measure", *COLUMNS[book.name])
        readers: list[Callable[[Cell], str]] = [itemgetter(0)]
        readers += [_reader(field, columns) for field in question.by if field not in PERIODS]
        figures = zip(*[map(reader, book.cells) for reader in readers], strict=True)
        numbers: dict[Figure, int] = {}
        self._of_cell = [
            numbers.setdefault(figure, len(numbers)) if is_wanted else -1
            for figure, is_wanted in zip(figures, _wanted(question, book.cells, columns), strict=True)
        ]
        self.figures = list(numbers)

    def balances(self, of_cells: Balances) -> Balances:
        sums = Balances.zero(len(self.figures) + 1)
        rates, bases = sums.rates, sums.bases
        for figure, rate, base in zip(self._of_cell, of_cells.rates, of_cells.bases, strict=False):  # later cells are 0
            rates[figure] += rate
            bases[figure] += base
        return sums

    def entries(self, of_cells: Entries) -> Entries:
        return replace(of_cells, cells=list(map(self._of_cell.__getitem__, of_cells.cells)))


def _reader(field: str, columns: Sequence[str]) -> Callable[[Cell], str]:
    place = columns.index(column_of(field))
    if columns[place] != "labels":
        return itemgetter(place)
    value_in: Callable[[str], str] = cache(lambda labels: decode(labels).get(label_of(field), ""))
    return lambda cell: value_in(cell[place])


def _wanted(question: Question, cells: Sequence[Cell], columns: Sequence[str]) -> list[bool]:
    is_anywhere = not question.is_by_place  # a request waits on no host
    wanted = [is_anywhere or cell[0] != WAITING for cell in cells]
    if users := set(question.users):
        place = columns.index("user")
        wanted = [so_far and cell[place] in users for so_far, cell in zip(wanted, cells, strict=True)]
    if tops := tuple(f"{queue}." for queue in question.queues):
        place = columns.index("queue")
        wanted = [so_far and f"{cell[place]}.".startswith(tops) for so_far, cell in zip(wanted, cells, strict=True)]
    return wanted
