"""Checks commands with no server, by deciding them in a pool of their own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rich.progress import Progress

from allotter.commands import ConfigurePool
from allotter.commands.parsing import suggestion
from allotter.decisions import POOL_CONFIGURED, REJECTED, Decision
from allotter.envelope import Envelope
from allotter.files import Timeline, display_name, entries_in
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.file_log import open_watched
from allotter_services.history.log import refusal, reply_among
from allotter_services.history.queue_checks import errors_of_tree, unkeepable_guarantees
from allotter_services.history.queue_lines import Source
from allotter_services.history.replay import Replay

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Finding:
    """A warning is about a command that may yet be right in the pool it is meant for."""

    file: str
    line: int
    severity: Severity
    code: str
    message: str


class Validation:
    def __init__(self) -> None:
        self.commands = 0
        self._setters: dict[str, Source] = {}  # by queue, the command that last changed it

    def findings(self, paths: Iterable[str], progress: Progress) -> Iterator[Finding]:
        """The files are decided in turn, so each may use what those before it declare."""
        with Replay("validation") as replay:
            timeline = Timeline()
            for path in paths:
                name, before = display_name(path), self.commands
                with open_watched(path, progress) as stream:
                    for line, command in timeline.envelopes(entries_in(stream)):
                        self.commands += 1
                        yield from self._check(command, Source(path, line), replay)
                if self.commands == before:
                    yield Finding(name, 1, "warning", "empty", "the file holds no commands")
            # Only now is all the capacity known.
            for queue, code, message in unkeepable_guarantees(replay.ledger):
                source = self._setters[queue]
                yield Finding(source.name, source.line_of(queue), "warning", code, message)

    def _check(self, command: Envelope, source: Source, replay: Replay) -> Iterator[Finding]:
        reply = reply_among(replay.decide(command))
        if reply["type"] == POOL_CONFIGURED and "queues" in reply["data"]:
            data: Any = command.data
            changed = replay.ledger.queues if command.type == ConfigurePool.TYPE else [data["name"]]
            self._setters |= dict.fromkeys(changed, source)
        if reply["type"] == REJECTED and (errors := errors_of_tree(command, reply, replay.ledger)):
            found = [Finding(source.name, source.line_of(queue), "error", code, text) for queue, code, text in errors]
            yield from sorted(found, key=lambda finding: finding.line)
        elif fault := _fault(command, reply, replay.ledger):
            yield Finding(source.name, source.line, *fault)


def _fault(command: Envelope, reply: Decision, ledger: Ledger) -> tuple[Severity, str, str] | None:
    code = reply["data"].get("reason", {}).get("code")
    if reply["type"] == REJECTED and code != "unknown_name":
        return "error", code, refusal(reply)
    if reply["type"] == REJECTED:
        # The rules stop at the first fault, and a queue or a host that the file lacks must not hide a misspelt type.
        known = ledger.types.spellings
        for name in _resource_names(command.data):
            if name not in known:
                return "error", "unknown_resource", f"{name!r} is not a resource type{suggestion(name, known)}"
    if code in ("unknown_name", "duplicate") or (code == "never_fits" and ledger.hosts):
        return "warning", code, refusal(reply)
    return None


def _resource_names(data: object) -> Iterator[str]:
    if not isinstance(data, dict):
        return
    yield from data.get("resources") or ()
    for part in ("groups", "alternatives", "members", "claims"):
        for inner in data.get(part) or ():
            yield from _resource_names(inner)
