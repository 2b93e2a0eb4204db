"""The projector's copy of a pool's ledger, and the names of the rows that have changed in it."""

import asyncio
import time
from collections.abc import Collection

from allotter import decisions
from allotter.decisions import Decision
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from allotter_services.projector.fetching import Batch, Cursor
from allotter_services.recovery.commands import whole_commands
from allotter_services.views.keys import Table

_ABOUT_REQUESTS = ("allotter.allocation.", "allotter.room.", "allotter.notices.")
_POLL_SECONDS = 0.05


class Replica:
    """Between calls the ledger is always at the end of a command."""

    def __init__(self, ledger: Ledger, cursor: Cursor) -> None:
        self.ledger = ledger
        self.cursor = cursor
        self.calendar_revision = 0
        self._unfinished: list[Decision] = []
        self._hosts: set[str] = set()
        self._requests: set[str] = set()
        self._reservations: set[str] = set()
        self._moved = asyncio.Event()

    def take(self, batch: Batch) -> int:
        """Apply the commands that end in this batch, and return how many decisions they had."""
        if batch.fault:
            raise batch.fault
        before = self.ledger.sequence
        if self.cursor.advance(batch):
            for command, _ in whole_commands(batch.records, self.ledger, self._unfinished):
                for decision in command:
                    self._note(decision)
                    changes = apply_decision(self.ledger, decision)
                    self._hosts.update(changes.hosts, changes.replanned)
                    if changes.calendar or (changes.inventory and self.ledger.windows):  # they list their hosts
                        self.calendar_revision += 1
            self._moved.set()
        return self.ledger.sequence - before

    def take_changes(self) -> dict[Table, Collection[str]]:
        """The names whose rows may have come, changed or gone since the last call."""
        hosts, requests, reservations = self._hosts, self._requests, self._reservations
        self._hosts, self._requests, self._reservations = set(), set(), set()
        self._moved.clear()
        return {
            Table.HOSTS: hosts,
            Table.ALLOCATIONS: requests,
            Table.WAITING: requests,
            Table.RESERVATIONS: reservations,
        }

    async def moved(self) -> None:
        """Wait for a change, or for word that there is none."""
        await self._moved.wait()

    async def reach_end(self) -> None:
        """Wait until the ledger holds all that is committed now."""
        now = time.time()
        while self.cursor.current_at < now:
            await asyncio.sleep(_POLL_SECONDS)

    def _note(self, decision: Decision) -> None:
        kind, data = decision["type"], decision["data"]
        if kind.startswith(_ABOUT_REQUESTS):
            self._requests.add(data["name"])
        elif kind in (decisions.RESERVATION_CREATED, decisions.RESERVATION_DELETED):
            self._reservations.add(data["name"])
        elif kind == decisions.INVENTORY_REMOVED:
            self._reservations.update(self.ledger.hosts[data["name"]].reservations)
