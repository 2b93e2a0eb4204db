"""The invariants of a decision log. They hold under any version of the rules, so nothing here decides."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from allotter.decisions import IGNORED, REJECTED, Decision
from allotter.envelope import Envelope
from allotter.times import parse_time
from allotter_services.codec.audit import audit_decision
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.audit import audit
from allotter_services.core.state.duplicates import command_key
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import by_command


@dataclass(frozen=True, slots=True)
class Fault:
    """`sequence` is the id of the decision at which it shows."""

    code: str
    sequence: int
    message: str

    def __str__(self) -> str:
        return f"decision {self.sequence}: {self.message}"


class Checker:
    """Follows a log from its start. `after_command` sees the ledger after each command, and may find more faults."""

    def __init__(self, after_command: Callable[[Ledger], Iterable[Fault]] = lambda _: ()) -> None:
        self.ledger = Ledger()
        self.commands = 0
        self.decisions = 0
        self.undecided = 0
        self.knows_state = True
        self._after_command = after_command
        self._sequence = 0
        self._offset = -1
        self._time = 0

    def faults(self, decisions: Iterable[Decision], commands: Iterable[Envelope] | None = None) -> Iterator[Fault]:
        """The decisions are opened first, so that on a live pool every command that they name is there to read."""
        pending = None if commands is None else _Pending(commands)
        unfinished: Fault | None = None
        yield from self._after_command(self.ledger)
        for offset, run in by_command(decisions):
            if unfinished:  # only at its very end may a log stop within a command
                yield unfinished
            yield from self._check_cause(offset, run[0], pending)
            for decision in run:
                yield from self._check_decision(decision)
            yield from _check_marks(offset, run)
            unfinished = None
            if not any(decision["causelast"] for decision in run):
                unfinished = Fault("causelast", self._sequence, f"the command at offset {offset} has no causelast")
            elif self.knows_state:
                yield from self._after_command(self.ledger)
        self.undecided = bool(unfinished) + (pending.count_rest() if pending else 0)
        if self.knows_state and not unfinished:
            yield from (Fault("state", self._sequence, message) for message in audit(self.ledger))

    def _check_cause(self, offset: int, first: Decision, pending: "_Pending | None") -> Iterator[Fault]:
        sequence = int(first["id"])
        if offset <= self._offset:
            yield Fault("decided_twice", sequence, f"the command at offset {offset} is decided again, or out of turn")
            return
        self._offset = offset
        self.commands += 1
        if pending is None:
            return
        for skipped in pending.before(offset):
            yield Fault("not_decided", sequence, f"the command at offset {skipped.offset} was passed over")
        command = pending.take(offset)
        if command is None:
            yield Fault("no_command", sequence, f"its cause, at offset {offset}, is not among the commands")
        elif command.id and (command.source, command.id) != (first["causesource"], first["causeid"]):
            names = f"{first['causeid']!r} from {first['causesource']!r}"
            yield Fault("wrong_cause", sequence, f"it names {names}, but offset {offset} holds {command.id!r}")

    def _check_decision(self, decision: Decision) -> Iterator[Fault]:
        self.decisions += 1
        sequence, time = int(decision["id"]), parse_time(decision["time"])
        if sequence <= self._sequence:
            yield Fault("repeated_id", sequence, f"it comes again, or out of turn, after decision {self._sequence}")
            return
        if sequence > self._sequence + 1:
            yield Fault("gap", sequence, f"it follows decision {self._sequence}, so some are missing")
            self.knows_state = False
        if time < self._time:
            yield Fault("time", sequence, f"its time, {decision['time']}, is earlier than the one before")
        self._sequence, self._time = sequence, time
        if self.knows_state:
            yield from self._apply(decision)

    def _apply(self, decision: Decision) -> Iterator[Fault]:
        messages: list[str] = []
        try:
            messages = audit_decision(self.ledger, decision) or _second_effect(self.ledger, decision)
            apply_decision(self.ledger, decision)
        except Exception as error:
            messages = messages or [f"it cannot be applied to the state before it: {error!r}"]
            self.knows_state = False
        for message in messages:
            yield Fault("state", self._sequence, message.removeprefix(f"decision {self._sequence}: "))


def _second_effect(ledger: Ledger, decision: Decision) -> list[str]:
    if not decision["reply"] or decision["type"] in (IGNORED, REJECTED) or ledger.recent is None:
        return []
    first = ledger.recent.first_reply(command_key(decision["causesource"], decision["causeid"]))
    return [f"the command {decision['causeid']!r} takes effect again after its reply {first}"] if first else []


def _check_marks(offset: int, run: list[Decision]) -> Iterator[Fault]:
    sequence = int(run[-1]["id"])
    replies = sum(decision["reply"] for decision in run)
    if replies > 1 or (replies == 0 and run[-1]["causelast"]):
        yield Fault("reply", sequence, f"the command at offset {offset} has {replies} replies")
    if any(decision["causelast"] for decision in run[:-1]):
        yield Fault("causelast", sequence, f"it follows the causelast of the command at offset {offset}")
    if len({(decision["causesource"], decision["causeid"]) for decision in run}) > 1:
        yield Fault("wrong_cause", sequence, f"the decisions on offset {offset} name different commands")


class _Pending:
    """The commands that no decision has named yet."""

    def __init__(self, commands: Iterable[Envelope]) -> None:
        self._commands = iter(commands)
        self._next: Envelope | None = None

    def before(self, offset: int) -> Iterator[Envelope]:
        self._next = self._next or next(self._commands, None)
        while self._next and self._next.offset < offset:
            yield self._next
            self._next = next(self._commands, None)

    def take(self, offset: int) -> Envelope | None:
        if self._next is None or self._next.offset != offset:
            return None
        command, self._next = self._next, None
        return command

    def count_rest(self) -> int:
        return bool(self._next) + sum(1 for _ in self._commands)
