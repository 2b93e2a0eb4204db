"""Where in a ledger each table's rows come from."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from allotter_services.codec import rows
from allotter_services.core.model.claims import write_reservation
from allotter_services.core.state.ledger import Ledger
from allotter_services.views.keys import Table
from allotter_services.views.results import Row


def entries(ledger: Ledger, table: Table) -> Mapping[str, Any]:
    """The records that the table has a row for, by name."""
    match table:
        case Table.HOSTS:
            return ledger.hosts
        case Table.ALLOCATIONS:
            return ledger.allocations
        case Table.WAITING:
            return ledger.waiting
        case Table.RESERVATIONS:
            return ledger.reservations


def describer(ledger: Ledger, table: Table) -> Callable[[Any], Row]:
    """What turns one of those records into its row."""
    match table:
        case Table.HOSTS:
            return partial(rows.host_row, ledger)
        case Table.ALLOCATIONS:
            return rows.allocation_row
        case Table.WAITING:
            return partial(rows.waiting_row, ledger)
        case Table.RESERVATIONS:
            return write_reservation
