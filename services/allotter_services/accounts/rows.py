"""A report's rows, from the sums of its figures in each part of its period."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from allotter.amounts import THOUSANDTHS, UNITS
from allotter_services.accounts.entries import EVICTED, LOST, STARTED, USED, WAITED, WAITING
from allotter_services.accounts.groups import Figure
from allotter_services.accounts.question import Question

Row = dict[str, Any]
_HOUR = 3_600_000


def rows_of(
    question: Question, figures: Sequence[Figure], units: Mapping[str, str], parts: Iterable[tuple[str, list[int]]]
) -> list[Row]:
    """In the order of the fields: periods by time, and names by their text, with a missing one last."""
    lines: dict[tuple[str, ...], dict[str, int]] = {}  # the number of each measure's figure
    for number, figure in enumerate(figures):
        lines.setdefault(figure[1:], {})[figure[0]] = number
    keys = sorted(lines, key=lambda key: [(not text, text) for text in key])
    period, is_by_place = question.period, question.is_by_place
    blank, named = dict.fromkeys(question.fields), [field for field in question.fields if field != period]
    heads = [blank | {field: text for field, text in zip(named, key, strict=True) if text} for key in keys]
    leading = question.fields.index(period) if period else 0
    ranks = {first: rank for rank, first in enumerate(key[:leading] for key in keys)}
    hourly = _hourly({figure[0] for figure in figures}, units)
    ranked = []
    for name, sums in parts:
        for key, head in zip(keys, heads, strict=True):
            if found := {measure: sums[number] for measure, number in lines[key].items() if sums[number]}:
                row = head | _written(found, hourly, is_by_place)
                if period:
                    row[period] = name
                ranked.append((ranks[key[:leading]], row))
    return [row for _, row in sorted(ranked, key=itemgetter(0))]


def _hourly(measures: Iterable[str], units: Mapping[str, str]) -> list[tuple[str, str, str, int]]:
    """Each measure of resources, with its field and its type in a row, and what makes one hour of it."""
    return [
        (measure, field, kind, THOUSANDTHS * UNITS.get(units.get(kind, ""), 1) * _HOUR)
        for measure in sorted(measures)
        for prefix, field in ((USED, "hours"), (LOST, "lost_hours"))
        if (kind := measure.removeprefix(prefix)) != measure
    ]


def _written(sums: dict[str, int], hourly: list[tuple[str, str, str, int]], is_by_place: bool) -> Row:
    started = sums.get(STARTED, 0)
    row: Row = {
        "hours": {},
        "lost_hours": {},
        "started": started,
        "evicted": sums.get(EVICTED, 0),
        "mean_wait_seconds": sums.get(WAITED, 0) / (started * 1000) if started else None,
    }
    for measure, field, kind, hour in hourly:
        if measure in sums:
            row[field][kind] = sums[measure] / hour
    if not is_by_place:
        row["waiting_hours"] = sums.get(WAITING, 0) / _HOUR
    return row
