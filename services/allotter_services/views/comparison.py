"""Checking a view against the ledger that it should show."""

from collections.abc import Iterator
from typing import Any

from msgspec import json

from allotter_services.codec import rows
from allotter_services.core.state.ledger import Ledger
from allotter_services.views.keys import Table
from allotter_services.views.outlook import without_outlook
from allotter_services.views.results import Contents
from allotter_services.views.rows import describer, entries


def differences(contents: Contents, ledger: Ledger) -> list[str]:
    """A sentence for each thing in which the tables that were read differ from a ledger at the same position."""
    if contents.position.sequence != ledger.sequence:
        return [f"the view is at decision {contents.position.sequence}, and the log at {ledger.sequence}"]
    found = []
    if contents.capacity != _as_stored(rows.pool_row(ledger)):
        found.append("capacity differs from the log")
    if contents.queues != _as_stored(rows.queue_rows(ledger)):
        found.append("queues differ from the log")
    return found + [sentence for table in contents.encoded for sentence in _of_table(contents, ledger, table)]


def _of_table(contents: Contents, ledger: Ledger, table: Table) -> Iterator[str]:
    unseen, row_of = dict(entries(ledger, table)), describer(ledger, table)
    for row in map(without_outlook, contents.rows(table)):
        if row["name"] not in unseen:
            yield f"{table}: {row['name']!r} is in the view, but not in the log"
        elif row != (expected := _as_stored(row_of(unseen.pop(row["name"])))):
            fields = sorted(field for field in row | expected if row.get(field) != expected.get(field))
            yield f"{table}: {row['name']!r} differs from the log in {', '.join(fields)}"
    for name in unseen:
        yield f"{table}: {name!r} is in the log, but not in the view"


def _as_stored(row: object) -> Any:
    return json.decode(json.encode(row))
