"""Where in a ledger each table's rows come from."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from allotter_services.ledger import describe
from allotter_services.ledger.claims import write_reservation
from allotter_services.ledger.ledger import Ledger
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
            return partial(describe.host_row, ledger)
        case Table.ALLOCATIONS:
            return describe.allocation_row
        case Table.WAITING:
            return partial(describe.waiting_row, ledger)
        case Table.RESERVATIONS:
            return write_reservation
