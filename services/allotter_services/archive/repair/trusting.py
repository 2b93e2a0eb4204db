"""Finds the decisions that can be trusted: the unbroken run that leads to a stored state, and on from it."""

from dataclasses import dataclass

from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter_services.archive.checks import require_known_engine
from allotter_services.archive.repair.findings import Findings
from allotter_services.archive.repair.sources import Sources
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import checked_decision


@dataclass(frozen=True, slots=True)
class Trusted:
    """`unfinished` follows the run: the start of a command that does not end."""

    ids: range
    ledger: Ledger
    unfinished: list[Decision]


class _Inapplicable(Exception):
    def __init__(self, command_start: int) -> None:
        self.command_start = command_start


def find_trusted(sources: Sources, findings: Findings) -> Trusted:
    try:
        return _follow(sources, findings, stop=None)
    except _Inapplicable as error:  # which has left the ledger part-changed
        return _follow(sources, findings, stop=error.command_start)


def as_decision(value: bytes) -> Decision | None:
    try:
        return checked_decision(decode_decision(value))
    except ValueError:
        return None


def _follow(sources: Sources, findings: Findings, stop: int | None) -> Trusted:
    ledger, unfinished = sources.stored_state(), list[Decision]()
    stored = ledger.sequence
    first = due = 0
    for value in sources.decisions():
        if not (decision := as_decision(value)):
            findings.note("stray", f"a record is not a decision: {value!r:.60}")
            continue
        sequence = int(decision["id"])
        if due < sequence <= stored + 1:  # the stored state stands for whatever is missing before it
            first = due = sequence
        if sequence != due or not due:
            findings.note("order", f"the log has decision {sequence} where {max(due, stored + 1)} is due")
        elif sequence == stop:
            break
        else:
            require_known_engine(decision)
            due += 1
            unfinished += [decision] if sequence > stored else []
            if decision["causelast"]:
                _apply(ledger, unfinished, findings)
                unfinished.clear()
    return Trusted(range(first if due > stored and first else stored + 1, ledger.sequence + 1), ledger, unfinished)


def _apply(ledger: Ledger, decisions: list[Decision], findings: Findings) -> None:
    for decision in decisions:
        try:
            apply_decision(ledger, decision)
        except Exception as error:
            findings.note("state", f"decision {decision['id']} cannot be applied to the state before it: {error!r}")
            raise _Inapplicable(int(decisions[0]["id"])) from None
