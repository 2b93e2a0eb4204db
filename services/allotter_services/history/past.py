"""Questions about the past: the state at one moment, and the life of one name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from allotter.decisions import Decision
from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.codec import rows
from allotter_services.core.model.claims import write_reservation
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import Log, apply_recorded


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


def decisions_of(log: Log) -> Iterator[Decision]:
    """The recorded decisions or, given only commands, those that deciding them gives."""
    if log.has_decisions:
        return log.decisions()
    from allotter_services.history.replay import replay  # loads the matcher, which recorded decisions do not need

    return (decision for _, decisions in replay(log.pool, log.commands()) for decision in decisions)


def ledger_at(decisions: Iterable[Decision], moment: Moment) -> Ledger:
    ledger = Ledger(remember_commands=False)
    for decision in decisions:
        if ledger.sequence == moment.sequence or (
            moment.time is not None and parse_time(decision["time"]) > moment.time
        ):
            break
        apply_recorded(ledger, decision)
    if moment.sequence not in (None, ledger.sequence):
        raise AllotterError(f"the log ends at decision {ledger.sequence}, before {moment.sequence}")
    return ledger


def describe_state(ledger: Ledger) -> dict[str, Any]:
    """The rows that the views would have held."""
    return rows.pool_row(ledger) | {
        "queues": rows.queue_rows(ledger),
        "hosts": [rows.host_row(ledger, host) for _, host in sorted(ledger.hosts.items())],
        "allocations": [rows.allocation_row(held) for _, held in sorted(ledger.allocations.items())],
        "waiting": [rows.waiting_row(ledger, waiter) for _, waiter in sorted(ledger.waiting.items())],
        "reservations": [write_reservation(reserved) for _, reserved in sorted(ledger.reservations.items())],
    }


def life_of(name: str, decisions: Iterable[Decision]) -> Iterator[Decision]:
    """The decisions about an allocation or a reservation; or about a host or a provider, and the work placed there."""
    beneath = f"{name}/"
    for decision in decisions:
        if decision["subject"] == name or any(f"{path}/".startswith(beneath) for path in _places(decision)):
            yield decision


def _places(decision: Decision) -> Iterator[str]:
    data = decision["data"]
    if decision["type"].startswith("allotter.host."):
        yield decision["subject"]
    for holder in (data, *data.get("members", ())):
        if "host" in holder:
            yield holder["host"]
        yield from (claim["provider"] for claim in holder.get("claims", ()))
