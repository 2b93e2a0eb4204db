"""Grouping a log's records into whole commands."""

from collections.abc import Iterable, Iterator

from allotter.archive.decisions import Record
from allotter.decisions import DATA, Decision
from allotter.envelope import decode_decision
from allotter_services.codec.errors import unknown_type
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery.errors import LogLost


def whole_commands(
    records: Iterable[Record], ledger: Ledger, unfinished: list[Decision]
) -> Iterator[tuple[list[Decision], Record]]:
    """The decisions of each command that ends here, and its last record. Apply them before asking for the next.

    `unfinished` carries the start of a command over from one call to the next.
    """
    for record in records:
        try:
            decision = decode_decision(record.value or b"")
            found, ends_command = int(decision["id"]), decision["causelast"]
            is_known = decision["type"] in DATA
        except (ValueError, TypeError, KeyError):
            raise LogLost(f"the record at offset {record.offset} of the decisions is not a decision") from None
        unfinished.append(decision)
        if found != (due := ledger.sequence + len(unfinished)):
            raise LogLost(f"the log has decision {found} at offset {record.offset}, where {due} is due")
        if not is_known:  # before any of its command is applied
            raise unknown_type(found, decision["type"])
        if ends_command:
            yield unfinished, record
            unfinished.clear()
