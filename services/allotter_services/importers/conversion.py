"""What an import produces: checked commands, the types they need, and what did not carry over."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any

from allotter.amounts import to_number
from allotter.commands import Command, ConfigurePool, InvalidCommand, ResourceType, parse_command
from allotter.standard_types import standard_types
from allotter_services.importers.sources import BadSource

Data = dict[str, Any]
Event = dict[str, Any]  # a line of a command file: `type`, `data` and perhaps `time`


def event(place: object, command: type[Command], data: Data) -> Event:
    """A command, checked here so that a fault is reported at the input that caused it."""
    try:
        parse_command(command.TYPE, data)
    except InvalidCommand as error:
        raise BadSource(place, error) from None
    return {"type": command.TYPE, "data": data}


def number(exact: Fraction | int) -> int | float:
    return to_number(exact.numerator, exact.denominator)


def without_empty(data: Data) -> Data:
    return {key: value for key, value in data.items() if value not in (None, [], {})}


@cache
def _standard_names() -> dict[str, str]:
    return {spelling: name for name, known in standard_types().items() for spelling in (name, *known.aliases)}


def canonical(type_name: str) -> str:
    """The name that decisions use for a resource type."""
    return _standard_names().get(type_name, type_name)


def is_device(type_name: str) -> bool:
    known = standard_types().get(type_name)
    return known is not None and known.device == type_name


@dataclass
class Conversion:
    host: str | None = None  # for a source that names no host
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _types: dict[str, ResourceType] = field(default_factory=dict)
    _configuration: Data | None = None
    _events: list[Event] = field(default_factory=list)

    def warn(self, place: object, loss: str) -> None:
        """Report a setting that affects allocation and does not carry over. A strict import fails on it."""
        self.warnings.append(f"{place}: {loss}")

    def note(self, place: object, remark: str) -> None:
        """Report something worth knowing that loses no setting."""
        self.notes.append(f"{place}: {remark}")

    def host_for(self, place: object) -> str:
        if not self.host:
            raise BadSource(place, "describes a host but does not name it; give --host NAME")
        return self.host

    def declare(self, place: object, type_name: str, **fields: str) -> str:
        """Make sure that the pool will have a type, and return its canonical name."""
        name, wanted = canonical(type_name), fields.get("kind", "scalar")
        if name not in standard_types() and name not in self._types:
            self.configure(place, resource_types={name: fields})
            self._types[name] = ResourceType.model_validate(fields)
        if (kind := self.type_of(name).kind) != wanted:
            raise BadSource(place, f"{type_name} is a {wanted} here, but is already a {kind}")
        return name

    def type_of(self, name: str) -> ResourceType:
        return standard_types().get(name) or self._types[name]

    def configure(self, place: object, **sections: Data) -> None:
        """Add entries to the one `pool.configure` that comes before everything else."""
        event(place, ConfigurePool, sections)
        self._configuration = self._configuration or {}
        for section, entries in sections.items():
            self._configuration.setdefault(section, {}).update(entries)

    def add(self, place: object, command: type[Command], **data: Any) -> None:
        self._events.append(event(place, command, without_empty(data)))

    def extend(self, events: list[Event]) -> None:
        self._events += events

    def events(self) -> list[Event]:
        if self._configuration is None:
            return self._events
        return [event("the pool's configuration", ConfigurePool, self._configuration), *self._events]
