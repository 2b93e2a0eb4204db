"""Expected starts: the pool's own rules, run forward on a copy in which nothing more arrives."""

from collections.abc import Iterator
from typing import Final

from allotter import commands
from allotter.envelope import Envelope
from allotter.times import DAY
from allotter_services.codec import checkpoints
from allotter_services.codec.fields import Data
from allotter_services.core.engine import Core, Outcome
from allotter_services.core.model import events
from allotter_services.core.state.ledger import Ledger

# A question may cost no more than another hard command, so the pool has to be quick to copy, and steps are counted.
LARGEST_POOL: Final = 600  # in allocations, live and waiting
MOST_STEPS: Final = 100_000
_STEPS_PER_DECISION: Final = 50
_HOST_WEIGHT: Final = 2
_LONGEST_PERIOD: Final = 32 * DAY
_SOURCE: Final = "/allotter/forecast"


class Forecast:
    """Work runs for its whole duration, or for good if it has none. Leases are renewed, and hosts keep reporting."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = checkpoints.load(_undisturbed(ledger))
        self.starts: dict[str, int] = {}  # of the requests that waited, so far
        self._decisions, self._changed_at = 0, ledger.time
        self._core, self._commands = Core(self.ledger), 0

    def ask(self, kind: str, data: object) -> events.Event:
        """The reply to a command, at the present time of the copy."""
        outcome = self._decide(kind, data, self.ledger.time)
        return outcome.events[outcome.reply - outcome.first]

    def step(self) -> bool:
        """Go on to the next deadline. False if there is none, or no one waits."""
        ledger = self.ledger
        due = self._core.next_due() if ledger.waiting else None
        if due is None or self._is_stuck(due):
            return False  # a request that a fresh budget could not pay for would be woken every day, for ever
        self._decide(commands.Tick.TYPE, {}, due)
        return True

    def start_of(self, name: str) -> int | None:
        while name in self.ledger.waiting and self._steps_spent() < MOST_STEPS and self.step():
            pass
        return self.starts.get(name)

    def _steps_spent(self) -> int:
        return self._core.steps_spent + _STEPS_PER_DECISION * self._decisions

    def _is_stuck(self, due: int) -> bool:
        ledger = self.ledger
        return bool(ledger.budgeted) and not ledger.timers.due and due > self._changed_at + _LONGEST_PERIOD

    def _decide(self, kind: str, data: object, time: int) -> Outcome:
        self._commands += 1
        outcome = self._core.decide(Envelope(self.ledger.offset + 1, time, _SOURCE, str(self._commands), kind, data))
        self._decisions += len(outcome.events)
        self._changed_at = outcome.time if len(outcome.events) > 1 else self._changed_at
        for event in outcome.events:
            if isinstance(event, events.Granted):
                self.starts[event.allocation.name] = outcome.time
        return outcome


def is_foreseeable(ledger: Ledger) -> bool:
    """Whether it is small enough for a question, and anything is due that could let a request start."""
    size = _HOST_WEIGHT * (len(ledger.hosts) + len(ledger.bookings)) + len(ledger.allocations) + len(ledger.waiting)
    if size + len(ledger.queues) > LARGEST_POOL:
        return False
    is_planned = ledger.bookings or ledger.windows or ledger.budgeted or ledger.deferral
    return bool(is_planned) or any(it.grant.ends_at or it.notices for it in ledger.allocations.values())


def _undisturbed(ledger: Ledger) -> Iterator[Data]:
    for row in checkpoints.dump(ledger, with_commands=False):
        ((kind, content),) = row.items()
        if kind in ("host", "allocation", "waiter"):
            content = _without(content, "ttl", "lease_until")
            if "lease" in content.get("request", ()):
                content["request"] = _without(content["request"], "lease")
        if kind != "postponed":
            yield {kind: content}


def _without(data: Data, *fields: str) -> Data:
    return {field: value for field, value in data.items() if field not in fields}
