"""Decides a log again, and finds the first place where the recorded decisions differ."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

import msgspec

from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter_services.core.engine import VERSION
from allotter_services.history.log import by_command
from allotter_services.history.replay import Replay

# The type of what `allotter pool repair` puts in the place of a command that Kafka lost.
LOST_COMMAND = "allotter.command.lost"
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Difference:
    """`offset` is the command's. `recorded` or `replayed` is None where only the other has a decision."""

    offset: int
    message: str
    recorded: Decision | None
    replayed: Decision | None


@dataclass(slots=True)
class Verdict:
    """`commands` and `decisions` count what came out the same; `other_engines`, commands by the version they had."""

    engine: str = VERSION
    commands: int = 0
    decisions: int = 0
    other_engines: Counter[str] = field(default_factory=Counter)
    lost: int = 0
    undecided: int = 0
    difference: Difference | None = None


def verify(pool: str, commands: Iterable[Envelope], decisions: Iterable[Decision]) -> Verdict:
    """The decisions are opened first, so that on a live pool every command that they name is there to read."""
    verdict = Verdict()
    pending = iter(commands)
    unfinished: Difference | None = None
    with Replay(pool) as replay:
        for offset, recorded in by_command(decisions):
            command = next(pending, None)
            verdict.difference = unfinished or _out_of_step(command, offset, recorded[0])
            if verdict.difference or command is None:
                return verdict
            if command.type == LOST_COMMAND:
                replay.accept(recorded)
                verdict.lost += 1
                continue
            if recorded[0]["engine"] != VERSION:
                replay.accept(recorded)
                verdict.other_engines[recorded[0]["engine"]] += 1
                continue
            difference = _first_difference(offset, recorded, replay.decide(command))
            if difference and difference.recorded:
                verdict.difference = difference
                return verdict
            # The log may end within a command, which the next allocator completes. Anywhere else that is a loss.
            unfinished = difference
            verdict.commands += not unfinished
            verdict.decisions += len(recorded)
    verdict.undecided = bool(unfinished) + sum(1 for _ in pending)
    return verdict


def _out_of_step(command: Envelope | None, offset: int, first: Decision) -> Difference | None:
    if command and command.offset < offset:
        return Difference(
            command.offset, f"it has no decision, yet decision {first['id']} is on a later one", first, None
        )
    if command is None or command.offset > offset:
        hint = "" if command else "; if these are exports, take the decisions first"
        return Difference(offset, f"decision {first['id']} names it, but it is not the next command{hint}", first, None)
    return None


def _first_difference(offset: int, recorded: list[Decision], replayed: list[Decision]) -> Difference | None:
    for was, now in zip_longest(recorded, replayed):
        if was is None:
            return Difference(offset, f"decision {now['id']} is missing from the log", None, now)
        if now is None:
            return Difference(offset, f"decision {was['id']} is one more than the replay gives", was, None)
        if was != now and _without_wording(was) != _without_wording(now):
            path, old, new = _differing_field("", _without_wording(was), _without_wording(now))
            message = f"decision {was['id']} has {path} = {_shown(old)}, but the replay gives {_shown(new)}"
            return Difference(offset, message, was, now)
    return None


def _without_wording(value: object, name: str = "") -> object:
    """A reason is its code and figures. Its sentence may change with any version of allotter or of a library."""
    if isinstance(value, list):
        return [_without_wording(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: inner if key == "metadata" else _without_wording(inner, key)
        for key, inner in value.items()
        if (name, key) != ("reason", "message")
    }


def _differing_field(path: str, old: object, new: object) -> tuple[str, object, object]:
    fields: Iterable[tuple[object, object, object]] = ()
    if isinstance(old, dict) and isinstance(new, dict):
        fields = ((key, old.get(key, _ABSENT), new.get(key, _ABSENT)) for key in old | new)
    elif isinstance(old, list) and isinstance(new, list):
        fields = ((index, *pair) for index, pair in enumerate(zip_longest(old, new, fillvalue=_ABSENT)))
    for key, old_field, new_field in fields:
        if old_field != new_field:
            return _differing_field(f"{path}.{key}", old_field, new_field)
    return path.removeprefix("."), old, new


def _shown(value: object) -> str:
    return "nothing" if value is _ABSENT else f"{msgspec.json.encode(value).decode():.200}"
