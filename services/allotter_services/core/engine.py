"""Decides commands. The events depend on the command log alone."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from allotter import commands, limits
from allotter.commands import InvalidCommand, parse_command
from allotter.envelope import Envelope
from allotter_services.core.handlers import (
    adoption,
    allocations,
    calendar,
    configuration,
    hosts,
    inventory,
    reservations,
)
from allotter_services.core.handlers.deadlines import Deadlines
from allotter_services.core.handlers.repeats import take_report
from allotter_services.core.handlers.requests import Requests
from allotter_services.core.model import events
from allotter_services.core.model.refusals import Ignored, Refusal, Rejected
from allotter_services.core.model.timers import Timer
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.occupants import FOREVER
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.state.changes import Changes
from allotter_services.core.state.duplicates import RecentCommands, command_key
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder

VERSION: Final = "6"

# What was being decided when a command raised: a timer and its name, "turn" and a waiting request, or two blanks.
Failure = tuple[str, str]
# After a failure, what was being decided is set aside. After two, so is every timer due. Then the command is rejected.
MOST_FAILURES: Final = 3


def _tick(command: commands.Tick, recorder: Recorder) -> None:
    raise Ignored("nothing_to_do", "a tick only moves time")


_REQUEST: Final = commands.Request.TYPE
_TICK: Final = commands.Tick.TYPE
_RELEASE: Final = commands.Release.TYPE
_REPORT: Final = commands.UpdateInventory.TYPE
_HANDLERS: Final[dict[str, Callable[[Any, Recorder], None]]] = {
    commands.ConfigurePool.TYPE: configuration.configure_pool,
    commands.ConfigureQueue.TYPE: configuration.configure_queue,
    commands.Tick.TYPE: _tick,
    commands.RemoveInventory.TYPE: inventory.remove_inventory,
    commands.ConfigureHost.TYPE: hosts.configure_host,
    commands.Drain.TYPE: hosts.drain,
    commands.Resume.TYPE: hosts.resume,
    commands.CreateReservation.TYPE: reservations.create_reservation,
    commands.DeleteReservation.TYPE: reservations.delete_reservation,
    commands.Renew.TYPE: allocations.renew,
}
_CALENDAR: Final[dict[str, Callable[[Any, Recorder, Scheduler], None]]] = {
    commands.CreateBooking.TYPE: calendar.create_booking,
    commands.DeleteBooking.TYPE: calendar.delete_booking,
    commands.CreateMaintenance.TYPE: calendar.create_maintenance,
    commands.DeleteMaintenance.TYPE: calendar.delete_maintenance,
}


class Outcome:
    """The events of one command, with the ids of the first and of the reply."""

    def __init__(self, events: list[events.Event], first: int, reply: int, time: int) -> None:
        self.events, self.first, self.reply, self.time = events, first, reply, time


class Core:
    """Wires the parts to the change feed. All but the ledger can be made again between any two commands."""

    def __init__(self, ledger: Ledger, steps: int = limits.STEPS_PER_COMMAND) -> None:
        self._ledger, self._recent = ledger, ledger.recent or RecentCommands()
        self._recorder = recorder = Recorder(ledger)
        matcher = Matcher(ledger)
        self._scheduler = Scheduler(recorder, matcher, steps)
        self._requests = Requests(recorder, self._scheduler)
        self._deadlines = Deadlines(recorder, self._scheduler)
        recorder.followers += [matcher, self._scheduler]

    def decide(self, command: Envelope, failures: Sequence[Failure] = ()) -> Outcome:
        """`failures` are those of this same command, on earlier copies of the ledger."""
        ledger, recorder = self._ledger, self._recorder
        before, first, key = ledger.time, ledger.sequence + 1, command_key(command.source, command.id)
        ledger.time = max(before, command.time)
        recorder.begin(command.source)
        self._scheduler.begin(is_new_engine=ledger.engine != VERSION)
        ledger.engine = VERSION
        if failures and (len(failures) >= MOST_FAILURES or failures[-1] == ("", "")):
            self._refuse(command, Rejected("internal_error", "deciding this command failed, and nothing was changed"))
            self._scheduler.skip_to(ledger.time)
        else:
            if failures:
                self._set_aside(failures)
            self._decide(command, key, before)
        self._recent.note(key, recorder.reply, ledger.time)
        ledger.offset = command.offset
        return Outcome(recorder.events, first, recorder.reply, ledger.time)

    def follow(self, changes: Changes, is_last: bool) -> None:
        """Take in what a recorded decision changed. Whoever decided it has also served those whom it woke."""
        for follower in self._recorder.followers:
            follower.follow(changes)
        if is_last:
            self._scheduler.skip_to(self._ledger.time)

    def warm(self) -> None:
        self._scheduler.warm()

    @property
    def failure(self) -> Failure:
        """After `decide` has raised, what it was deciding."""
        if self._scheduler.turn is not None:
            return "turn", self._scheduler.turn.name
        return self._deadlines.deciding or ("", "")

    @property
    def steps_spent(self) -> int:
        return self._scheduler.steps_spent

    def next_due(self) -> int | None:
        first = self._ledger.timers.first()
        due = min(self._scheduler.next_due(), first[0] if first else FOREVER)
        return due if due < FOREVER else None

    def _decide(self, command: Envelope, key: str, before: int) -> None:
        if self._ledger.timers.may_be_due(self._ledger.time):
            self._deadlines.decide_what_is_due()
        self._scheduler.prepare(before, command.type == _TICK)
        try:
            self._handle(command, key)
        except Refusal as refusal:
            self._refuse(command, refusal)
        except InvalidCommand as error:
            self._refuse(command, Rejected(error.code, str(error)))
        if self._ledger.bookings or self._ledger.windows:  # one may start at once
            self._scheduler.upkeep.tend()
            self._deadlines.decide_what_is_due()
        self._scheduler.finish()

    def _handle(self, command: Envelope, key: str) -> None:
        if first := self._recent.first_reply(key):
            message = f"this command was already answered, by decision {first}"
            raise Ignored("duplicate", message, first_reply=str(first))
        if command.fault is not None:
            raise Rejected("unreadable", command.fault)
        # These three parse the command themselves, and mostly need not.
        if command.type == _REQUEST:
            self._requests.request(command.data)
        elif command.type == _RELEASE:
            allocations.release(command.data, self._recorder)
        elif command.type == _REPORT:
            take_report(command.data, self._recorder)
        elif isinstance(parsed := parse_command(command.type, command.data), commands.DryRun):
            self._requests.dry_run(parsed)
        elif isinstance(parsed, commands.Explain):
            self._requests.explain(parsed)
        elif isinstance(parsed, commands.Adopt):
            adoption.adopt(parsed, self._recorder, self._scheduler)
        elif command.type in _CALENDAR:
            _CALENDAR[command.type](parsed, self._recorder, self._scheduler)
        else:
            _HANDLERS[command.type](parsed, self._recorder)

    def _set_aside(self, failures: Sequence[Failure]) -> None:
        for kind, name in failures:
            if kind == "turn":
                self._scheduler.set_aside(name)
            else:
                self._deadlines.postpone(Timer[kind], name)
        if len(failures) == MOST_FAILURES - 1:
            self._deadlines.postpone_what_is_due()

    def _refuse(self, command: Envelope, refusal: Refusal) -> None:
        name = command.data.get("name") if isinstance(command.data, dict) else None
        name = name if isinstance(name, str) and 0 < len(name) <= 4 * limits.NAME_LENGTH else None
        event = events.Refused(isinstance(refusal, Rejected), refusal.reason, command.type, name)
        self._recorder.emit(event, is_reply=True)
