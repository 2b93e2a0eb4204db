"""A pool's two logs, wherever they are read from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from operator import itemgetter
from typing import cast

from rich.progress import Progress

from allotter.decisions import DATA, Decision
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.codec.errors import unknown_type
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery.checkpoints import IsEarly

# The first and the last id of a run of decisions. With no last, it runs to the log's end.
Stretch = tuple[int, int | None]

_TEXTS = ("id", "source", "type", "subject", "time", "causeid", "causesource", "causeoffset", "engine")
_ATTRIBUTES = dict.fromkeys(_TEXTS, str) | {"reply": bool, "causelast": bool, "data": dict}


class Log(ExitStack, ABC):
    """Streams commands and decisions from the start. Leaving its `with` block closes what is still being read."""

    pool: str
    has_commands: bool = True
    has_decisions: bool = True

    def __init__(self, progress: Progress | None) -> None:
        super().__init__()
        self._progress = progress or Progress(disable=True)

    @abstractmethod
    def commands(self) -> Iterator[Envelope]: ...

    @abstractmethod
    def decisions(self) -> Iterator[Decision]: ...

    def resume(self, is_early: IsEarly) -> tuple[Ledger, Iterator[Decision]]:
        """The latest stored state that is early enough, and the decisions after it."""
        return Ledger(remember_commands=False), self.decisions()

    def mentioning(self, name: str) -> Iterator[Decision]:
        """At least the decisions that are about this name."""
        return self.decisions()

    @abstractmethod
    def place(self, command: Envelope) -> str:
        """Where a person finds the command that was read last."""


def checked_decision(event: object) -> Decision:
    """Refuses what lacks a decision's envelope or a known type. Its `data` is for the checker to judge."""
    if not isinstance(event, dict):
        raise ValueError("not a decision: it is not a JSON object")
    for name, kind in _ATTRIBUTES.items():
        if type(event.get(name)) is not kind:
            raise ValueError(f"not a decision: {name!r} is missing or is not of type {kind.__name__}")
    for name in ("id", "causeoffset"):
        if not re.fullmatch(r"[0-9]{1,19}", event[name]):
            raise ValueError(f"not a decision: {name!r} is not a whole number")
    parse_time(event["time"])
    if event["type"] not in DATA:
        raise unknown_type(event["id"], event["type"])
    return cast(Decision, event)


def apply_recorded(ledger: Ledger, decision: Decision) -> None:
    """The ledger trusts its decisions, but a log may have been cut or edited."""
    if int(decision["id"]) != ledger.sequence + 1:
        raise AllotterError(f"decision {decision['id']} follows decision {ledger.sequence}; run `allotter audit`")
    try:
        apply_decision(ledger, decision)
    except Exception as error:
        raise AllotterError(f"decision {decision['id']} cannot be applied ({error!r}); run `allotter audit`") from error


def by_command(decisions: Iterable[Decision]) -> Iterator[tuple[int, list[Decision]]]:
    """Each run of decisions that has one cause, with that command's offset."""
    for offset, run in groupby(decisions, key=itemgetter("causeoffset")):
        yield int(offset), list(run)


def reply_among(decisions: list[Decision]) -> Decision:
    return next(decision for decision in decisions if decision["reply"])


def refusal(reply: Decision) -> str:
    """Why a command was rejected or ignored, for a message that already names its line."""
    return re.sub(r"^line \d+: ", "", reply["data"]["reason"]["message"])
