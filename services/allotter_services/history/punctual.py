"""A replay that meets its deadlines as a live pool would, by appending the ticks that a log lacks."""

from dataclasses import replace

from allotter.commands import Tick
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter_services.history.replay import Replay

SOURCE = "/allotter/what-if"
# A live pool's own tick comes a little late. One that is added ahead of it would change what really happened.
_TOLERANCE = 1000
_SPACING = 50  # between ticks that go on with deferred work, as in the allocator


class PunctualReplay(Replay):
    def __init__(self, pool: str) -> None:
        super().__init__(pool)
        self.last_tick = -1
        self._sent = 0

    def tick_due(self, next_command: int) -> int | None:
        """When a tick is needed, if the next command comes too late to stand in for it."""
        if (due := self.next_due()) is None:
            return None
        due = max(due, self.ledger.time)
        if due <= self.last_tick:
            due = self.last_tick + _SPACING
        return due if due + _TOLERANCE <= next_command else None

    def tick(self, time: int) -> list[Decision]:
        self.last_tick = time
        return self.send(Envelope(0, time, SOURCE, "", Tick.TYPE, {}))

    def send(self, command: Envelope) -> list[Decision]:
        """Decides a command that the log does not have, under an id of its own."""
        self._sent += 1
        return self.decide(replace(command, offset=max(self.ledger.offset, 0), id=f"{SOURCE}/{self._sent}"))
