"""What a what-if changes: settings and hosts that are fixed from some time on, whatever the log says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Self

from allotter.commands import ConfigurePool, ConfigureQueue, RemoveInventory, Tick, UpdateInventory
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.files import display_name, read_entries, read_envelopes
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.punctual import SOURCE

_INVENTORY = (UpdateInventory.TYPE, RemoveInventory.TYPE)


@dataclass(slots=True)
class Changes:
    """`first` are the commands that make the changes, each with where it came from."""

    name: str
    first: list[tuple[str, Envelope]] = field(default_factory=list)
    hosts: set[str] = field(default_factory=set)
    removed_hosts: set[str] = field(default_factory=set)
    host_patterns: Sequence[str] = ()
    unmatched_patterns: set[str] = field(default_factory=set)
    settings: dict[str, set[str]] = field(default_factory=dict)  # the entries fixed in each part of pool.configure

    @classmethod
    def of_placement(cls, placement: str) -> Self:
        changes = cls(placement)
        data = {"policy": {"placement": placement}}
        changes._add(f"--placement {placement}", Envelope(0, 0, SOURCE, "1", ConfigurePool.TYPE, data))
        return changes

    @classmethod
    def of_file(cls, path: str) -> Self:
        changes = cls(display_name(path))
        for line, command in read_envelopes(read_entries(path)):
            changes._add(f"{changes.name}:{line}", replace(command, source=SOURCE))
        return changes

    @classmethod
    def without_hosts(cls, patterns: Sequence[str]) -> Self:
        return cls(f"without {', '.join(patterns)}", host_patterns=patterns, unmatched_patterns=set(patterns))

    def opening(self, ledger: Ledger) -> Iterator[tuple[str, Envelope]]:
        """The commands that make the changes in a pool, which may already have hosts and queues."""
        for name in [name for name in ledger.hosts if self._matches(name) or name in self.removed_hosts]:
            yield self.name, Envelope(0, 0, SOURCE, "", RemoveInventory.TYPE, {"name": name})
        for place, command in self.first:
            data: Any = command.data
            if command.type == UpdateInventory.TYPE and isinstance(data, dict):
                data = data | {"replace": True, "ttl": None}
            elif command.type == ConfigurePool.TYPE and isinstance(data, dict) and data.get("queues"):
                data = data | {"queues": _replacing(data["queues"], ledger.configuration.queues)}
            yield place, replace(command, data=data)

    def applied_to(self, command: Envelope) -> Envelope:
        """A command of the log, less what it says of things that are fixed."""
        if not isinstance(command.data, dict):
            return command
        if command.type == ConfigurePool.TYPE:
            return replace(command, data=self._unfixed(command.data))
        is_fixed_queue = command.type == ConfigureQueue.TYPE and "queues" in self.settings
        if is_fixed_queue or (command.type in _INVENTORY and self._fixes_host(str(command.data.get("name")))):
            return replace(command, type=Tick.TYPE, data={})
        return command

    def _add(self, place: str, command: Envelope) -> None:
        data = command.data if isinstance(command.data, dict) else {}
        if command.type == ConfigureQueue.TYPE and "queues" not in self.settings:
            raise AllotterError(
                f"{place}: the log's queues would undo this; first give the whole tree, in pool.configure"
            )
        if command.type in _INVENTORY:
            self.hosts.add(str(data.get("name")))
        if command.type == ConfigurePool.TYPE:
            for part, entries in data.items():
                if isinstance(entries, dict):
                    self.settings.setdefault(part, set()).update(entries)
        if command.type == RemoveInventory.TYPE and not command.fault:  # the host may not be there yet
            self.removed_hosts.add(str(data.get("name")))
        else:
            self.first.append((place, command))

    def _fixes_host(self, name: str) -> bool:
        return self._matches(name) or name in self.hosts

    def _matches(self, name: str) -> bool:
        matching = {pattern for pattern in self.host_patterns if fnmatchcase(name, pattern)}
        self.unmatched_patterns -= matching
        return bool(matching)

    def _unfixed(self, configuration: dict[str, Any]) -> dict[str, Any]:
        left = dict(configuration)
        for part, fixed in self.settings.items():
            if part == "queues":  # the tree is fixed whole
                left.pop(part, None)
            elif isinstance(left.get(part), dict):
                left[part] = {name: entry for name, entry in left[part].items() if name not in fixed}
        return left


def _replacing(tree: Any, present: Any) -> Any:
    """A tree of queues that deletes each of the present ones that it leaves out."""
    if not isinstance(tree, dict):
        return tree
    whole = dict.fromkeys(present or ()) | tree
    for name, queue in tree.items():
        if isinstance(queue, dict) and (beneath := (present or {}).get(name, {}).get("queues")):
            whole[name] = queue | {"queues": _replacing(queue.get("queues", {}), beneath)}
    return whole
