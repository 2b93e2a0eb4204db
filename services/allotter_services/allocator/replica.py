"""A ledger that follows recorded decisions, with an engine that is ready to decide the next command.

Indexing a long backlog takes seconds, which a takeover cannot spare. So a standby's indexes follow the decisions too.
"""

from collections.abc import Iterable

from allotter.decisions import Decision
from allotter_services.allocator.newer import require_understood
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import apply_decision
from allotter_services.core.engine import VERSION
from allotter_services.core.state.ledger import Ledger


class Replica:
    def __init__(self, pool: str, ledger: Ledger) -> None:
        self.ledger = ledger
        self._pool = pool
        self._engine: Engine | None = None

    def engine(self) -> Engine:
        self._engine = self._engine or Engine(self._pool, self.ledger)
        return self._engine

    def warm(self) -> None:
        """Build the indexes, or bring them up to date. They follow only what this version's rules have decided."""
        if self.ledger.engine == VERSION:
            self.engine().warm()

    def apply(self, decisions: Iterable[Decision]) -> None:
        """All those of one command."""
        for decision in decisions:
            if decision["engine"] != VERSION:
                require_understood(decision)
                self._engine = None
            if self._engine:
                self._engine.follow(decision)
            else:
                apply_decision(self.ledger, decision)
