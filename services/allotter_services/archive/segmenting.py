"""Cuts the log that follows an archive into segments, and refuses one that is not sound."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from allotter.archive import Archive
from allotter.archive.decisions import Record
from allotter.archive.formats import Command
from allotter_services.archive.checks import Causes, require_known_engine
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import apply_recorded
from allotter_services.history.names import names_in
from allotter_services.history.pool_log import PoolLog
from allotter_services.recovery.commands import whole_commands

# Before compression. A question about the past reads about this much.
SEGMENT_BYTES = 8 * 2**20


@dataclass(slots=True)
class Draft:
    decisions: list[bytes] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    size: int = 0


def drafts(log: PoolLog, archive: Archive, ledger: Ledger, segment_bytes: int) -> Iterator[Draft]:
    """`ledger` starts at the archive's end, and stands at the end of each draft when that is given."""
    draft, values = Draft(), list[bytes]()
    causes = Causes(log.command_records(archive.offset + 1))
    for decisions, _ in whole_commands(_noting(log.decision_records(archive.sequence + 1), values), ledger, []):
        require_known_engine(decisions[0])
        command = causes.take(decisions[0])
        for decision in decisions:
            apply_recorded(ledger, decision)
            draft.names |= names_in(decision)
        draft.decisions += values
        draft.commands.append(command)
        draft.size += len(command.value or b"") + sum(map(len, values))
        values.clear()
        if draft.size >= segment_bytes:
            yield draft
            draft = Draft()
    if draft.decisions:
        yield draft


def _noting(records: Iterable[Record], values: list[bytes]) -> Iterator[Record]:
    for record in records:
        values.append(record.value or b"")
        yield record
