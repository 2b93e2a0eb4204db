"""What it takes to make a pool as the files give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from allotter.commands import Command

Data = dict[str, Any]


@dataclass(frozen=True)
class Change:
    """One thing that differs. `before` is None if it is new, and `after` if it goes."""

    kind: str
    name: str
    before: Data | None
    after: Data | None
    losses: tuple[str, ...] = ()  # what else it ends, such as "revokes job-1"

    @property
    def needs_consent(self) -> bool:
        return self.after is None or bool(self.losses)


@dataclass
class Plan:
    """A stage of commands is sent only if all of those before it were accepted."""

    changes: list[Change] = field(default_factory=list)
    stages: list[list[Data]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # with any, nothing may be sent
    resource_types: Data = field(default_factory=dict)  # as declared before or after, for the units of amounts
    hosts_left_alone: int = 0


def event(model: type[Command], data: Mapping[str, Any]) -> Data:
    return {"type": model.TYPE, "data": data}


def differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    return (name for name in {**before, **after} if before.get(name) != after.get(name))
