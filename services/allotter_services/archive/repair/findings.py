"""What is wrong with a pool's log, and what a repair costs."""

from dataclasses import dataclass, field

from allotter_services.core.state.ledger import Ledger


@dataclass(slots=True)
class Findings:
    """With no fault, there is nothing to repair."""

    ledger: Ledger = field(default_factory=Ledger)  # the last state that can be trusted
    faults: dict[str, str] = field(default_factory=dict)  # the first of each kind
    decisions_set_aside: int = 0
    grants_set_aside: list[str] = field(default_factory=list)  # of allocations that the trusted state lacks
    commands_set_aside: int = 0  # which are older than any decision that is left
    commands_lost: int = 0  # whose decisions stand
    offsets_lost: range = range(0)  # of commands that were never decided
    undecided: int = 0

    def note(self, kind: str, fault: str) -> None:
        self.faults.setdefault(kind, fault)
