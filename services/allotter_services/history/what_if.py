"""Decides one log several ways in a single pass: as it is, and under each set of changes."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from allotter import decisions as kinds
from allotter.commands import Release, Renew
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter_services.history.changes import Changes
from allotter_services.history.log import refusal, reply_among
from allotter_services.history.outcome import Outcome
from allotter_services.history.replay import Replay

_ENDINGS = (kinds.RELEASED, kinds.REVOKED, kinds.DENIED)
_NO_ALLOCATION = "0"


def what_if(pool: str, commands: Iterable[Envelope], alternatives: Sequence[Changes]) -> list[dict[str, Any]]:
    """A summary of each run, the unchanged one first."""
    with ExitStack() as replays:
        unchanged, outcome = replays.enter_context(Replay(pool)), Outcome()
        runs = [_ChangedRun(replays.enter_context(Replay(pool)), changes) for changes in alternatives]
        for number, command in enumerate(commands):
            decisions = unchanged.decide(command)
            outcome.observe(decisions, unchanged.ledger)
            for run in runs:
                if number == 0:
                    run.begin(command.time)
                run.follow(command, reply_among(decisions))
    return [{"name": "as it is"} | outcome.summary(), *(run.summary() for run in runs)]


class _ChangedRun:
    def __init__(self, replay: Replay, changes: Changes) -> None:
        self._replay = replay
        self._changes = changes
        self._outcome = Outcome()
        # An id is a place in the log, so it differs from run to run: by name, the log's id and this run's.
        self._ids: dict[str, tuple[str | None, str]] = {}

    def begin(self, time: int) -> None:
        for place, command in self._changes.first:
            reply = reply_among(self._decide(replace(command, time=time)))
            if reply["type"] == kinds.REJECTED:
                raise AllotterError(f"{place}: {refusal(reply)}")

    def follow(self, command: Envelope, unchanged_reply: Decision) -> None:
        for decision in self._decide(self._with_own_id(self._changes.applied_to(command))):
            data = decision["data"]
            if decision["type"] in _ENDINGS:
                self._ids.pop(data["name"], None)
            elif decision["reply"] and decision["type"] in (kinds.GRANTED, kinds.QUEUED):
                self._ids[data["name"]] = unchanged_reply["data"].get("allocation_id"), data["allocation_id"]

    def summary(self) -> dict[str, Any]:
        return {"name": self._changes.name} | self._outcome.summary()

    def _decide(self, command: Envelope) -> list[Decision]:
        decisions = self._replay.decide(command)
        self._outcome.observe(decisions, self._replay.ledger)
        return decisions

    def _with_own_id(self, command: Envelope) -> Envelope:
        data = command.data
        if command.type not in (Release.TYPE, Renew.TYPE) or not isinstance(data, dict) or data.get("if_id") is None:
            return command
        logged, own = self._ids.get(str(data.get("name")), (None, _NO_ALLOCATION))
        return replace(command, data=data | {"if_id": own if str(data["if_id"]) == logged else _NO_ALLOCATION})
