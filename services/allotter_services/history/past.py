"""Questions about the past: the state at one moment, and the life of one name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from allotter.decisions import Decision
from allotter.envelope import encode
from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.codec import rows
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import Log, apply_recorded
from allotter_services.history.names import names_in
from allotter_services.views.filters import EVERY_ROW, Filter
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents, Position, Row
from allotter_services.views.rows import describer, entries


@dataclass(frozen=True, slots=True)
class Moment:
    """Just after the decision with this id, or after every decision up to this time. With neither, the log's end."""

    sequence: int | None = None
    time: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls(sequence=int(text)) if text.isdecimal() else cls(time=parse_time(text))
        except ValueError as error:
            raise AllotterError(f"{error}, nor a decision's id") from None

    def includes(self, sequence: int, time: int) -> bool:
        return (self.sequence is None or sequence <= self.sequence) and (self.time is None or time <= self.time)


def decisions_of(log: Log) -> Iterator[Decision]:
    """The recorded decisions or, given only commands, those that deciding them gives."""
    if log.has_decisions:
        return log.decisions()
    from allotter_services.history.replay import replay  # loads the matcher, which recorded decisions do not need

    return (decision for _, decisions in replay(log.pool, log.commands()) for decision in decisions)


def state_at(log: Log, moment: Moment) -> Ledger:
    """From the nearest snapshot or checkpoint, where the log has those."""
    ledger, decisions = log.resume(moment.includes) if log.has_decisions else (None, decisions_of(log))
    return ledger_at(decisions, moment, ledger)


def ledger_at(decisions: Iterable[Decision], moment: Moment, start: Ledger | None = None) -> Ledger:
    ledger = start or Ledger(remember_commands=False)
    for decision in decisions:
        if ledger.sequence == moment.sequence or (
            moment.time is not None and parse_time(decision["time"]) > moment.time
        ):
            break
        apply_recorded(ledger, decision)
    if moment.sequence not in (None, ledger.sequence):
        raise AllotterError(f"the log ends at decision {ledger.sequence}, before {moment.sequence}")
    return ledger


def describe_state(ledger: Ledger, only: Filter = EVERY_ROW) -> dict[str, Any]:
    """The rows that the views would have held. `only` chooses among hosts, allocations and waiting requests."""
    tables = {table: _rows(ledger, table) for table in Table}
    if only:
        chosen = (Table.HOSTS, Table.ALLOCATIONS, Table.WAITING)
        encoded = {table: list(map(encode, tables[table])) for table in chosen}
        contents = only.select(Contents(Position(ledger.sequence, "", 0), {}, [], encoded), chosen)
        tables |= {table: list(contents.rows(table)) for table in chosen}
    return rows.pool_row(ledger) | {"queues": rows.queue_rows(ledger)} | {str(name): it for name, it in tables.items()}


def _rows(ledger: Ledger, table: Table) -> list[Row]:
    row_of = describer(ledger, table)
    return [row_of(record) for _, record in sorted(entries(ledger, table).items())]


def life_of(name: str, log: Log) -> Iterator[Decision]:
    """The decisions about an allocation or a reservation; or about a host or a provider, and the work placed there."""
    decisions = log.mentioning(name) if log.has_decisions else decisions_of(log)
    return (decision for decision in decisions if name in names_in(decision))
