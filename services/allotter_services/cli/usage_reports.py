"""A report of usage as a table, or as CSV."""

import csv
from collections import Counter
from collections.abc import Mapping
from typing import Any, TextIO

from allotter_services.cli.spelling import amount_text, span_text
from allotter_services.cli.tables import Table
from allotter_services.cli.terminal import plain

Row = Mapping[str, Any]

_COUNTS = ("started", "evicted", "mean_wait_seconds", "waiting_hours")
# What makes a spreadsheet take a cell for a formula. Some take the full-width forms too.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def usage_table(answer: Row) -> Table:
    rows, kinds = answer["rows"], _kinds(answer, "hours")
    headers = [*answer["by"], *(f"{kind} hours" for kind in kinds), "started", "mean wait", "waiting", "evicted"]
    table = Table(*map(plain, headers), "hours lost")

    def add(names: list[str], row: Row) -> None:
        hours = [_hours_text(kind, row["hours"].get(kind), answer["units"]) for kind in kinds]
        lost = [f"{kind}={_hours_text(kind, it, answer['units'])}" for kind, it in row["lost_hours"].items()]
        mean = span_text(row["mean_wait_seconds"]) if row["started"] else ""
        waiting = span_text(row["waiting_hours"] * 3600) if row.get("waiting_hours") else ""
        table.add(*names, *hours, row["started"] or "", mean, waiting, row["evicted"] or "", lost)

    for row in rows:
        add([row[field] or "(none)" for field in answer["by"]], row)
    if len(rows) > 1:
        add(["(all)", *[""] * (len(answer["by"]) - 1)], _total(rows))
    return table


def write_csv(answer: Row, stream: TextIO) -> None:
    """Texts are quoted and figures are not. A column of hours names its unit, as `memory_Mi_hours` does."""
    kinds, units = _kinds(answer, "hours", "lost_hours"), answer["units"]
    counts = [name for name in _COUNTS if all(name in row for row in answer["rows"])]
    amounts = [(measure, kind) for measure in ("hours", "lost_hours") for kind in kinds]
    headers = [*answer["by"], *("_".join(filter(None, (kind, units.get(kind), it))) for it, kind in amounts), *counts]
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_as_text, headers))
    for row in answer["rows"]:
        figures = [*(row[measure].get(kind, 0) for measure, kind in amounts), *(row[name] for name in counts)]
        writer.writerow([*(_as_text(row[field] or "") for field in answer["by"]), *figures])


def _as_text(text: str) -> str:
    text = plain(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _kinds(answer: Row, *measures: str) -> list[str]:
    return sorted({kind for row in answer["rows"] for measure in measures for kind in row[measure]})


def _hours_text(kind: str, hours: float | None, units: Mapping[str, str]) -> str:
    if hours is None:
        return ""
    if kind in units:
        return amount_text(kind, hours, {kind: {"unit": units[kind]}})
    return "<0.01" if hours < 0.005 else f"{hours:,.2f}".rstrip("0").removesuffix(".")


def _total(rows: list[Row]) -> Row:
    hours: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for row in rows:
        hours.update(row["hours"])
        lost.update(row["lost_hours"])
    sums = {name: sum(row.get(name, 0) for row in rows) for name in ("started", "evicted", "waiting_hours")}
    waited = sum(row["started"] * (row["mean_wait_seconds"] or 0) for row in rows)
    return sums | {"hours": hours, "lost_hours": lost, "mean_wait_seconds": waited / max(sums["started"], 1)}
