"""The pool's configuration, hosts and pods' allocations: read once from a view, and then kept by its decisions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from allotter import decisions
from allotter.decisions import Decision, Notice, Reason
from allotter_services.importers.kubernetes.names import MARK
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.pool.seats import Seat, read_seat

_CONFIGURATION = "configuration"
_STATES = (decisions.GRANTED, decisions.QUEUED, decisions.REVOKING, decisions.REPRIEVED)
_ENDS = (decisions.RELEASED, decisions.REVOKED, decisions.DENIED)


@dataclass(slots=True)
class Allocation:
    name: str
    id: str
    queue: str
    mark: Json  # what the scheduler put in its metadata
    seats: list[Seat]  # none while it waits
    reason: Reason | None  # why it waits
    notice: Notice | None
    ends_at: str | None
    expected_start: str | None = None


class Mirror:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self.allocations: dict[str, Allocation] = {}
        self.types: dict[str, Json] = {}
        self.on_revoked: Callable[[str, Reason], None] = lambda name, reason: None
        self.on_host_removed: Callable[[str], None] = lambda name: None
        self._leaves: set[str] = set()
        self._by_last_name: dict[str, list[str]] = {}

    def load(self, configuration: Json, rows: Iterable[Json]) -> None:
        self._configure(configuration)
        for row in rows:
            self._keep(row)

    def has_type(self, kind: str) -> bool:
        self._agenda.reads(_CONFIGURATION)
        return kind in self.types

    def is_device(self, kind: str) -> bool:
        return self.types.get(kind, {}).get("device") == kind

    def leaf_named(self, name: str) -> str | None:
        """The leaf with this path, or else the only one with this last name."""
        self._agenda.reads(_CONFIGURATION)
        namesakes = self._by_last_name.get(name, [])
        return name if name in self._leaves else namesakes[0] if len(namesakes) == 1 else None

    def apply(self, decision: Decision) -> None:
        kind, data = decision["type"], decision["data"]
        if kind in _STATES:
            self._keep(data)
        elif kind in _ENDS and data["name"] in self.allocations:
            del self.allocations[data["name"]]
            self._agenda.mark(data["name"])
            if kind == decisions.REVOKED:
                self.on_revoked(data["name"], data["reason"])
        elif kind == decisions.EXPLAINED and data["state"] == "waiting" and (it := self.allocations.get(data["name"])):
            it.reason, it.expected_start = data.get("reason", it.reason), data.get("expected_start")
            self._agenda.mark(it.name)
        elif kind == decisions.POOL_CONFIGURED:
            self._configure(data)
        elif kind == decisions.INVENTORY_REMOVED:
            self.on_host_removed(data["name"])

    def _keep(self, data: Json) -> None:
        if isinstance(mark := data.get("metadata", {}).get(MARK), dict):
            self.allocations[data["name"]] = Allocation(
                name=data["name"],
                id=data["allocation_id"],
                queue=data["queue"],
                mark=mark,
                seats=[read_seat(member) for member in data.get("members", ())],
                reason=data.get("reason"),
                notice={"deadline": data["deadline"], "reason": data["reason"]} if "deadline" in data else None,
                ends_at=data.get("ends_at"),
            )
            self._agenda.mark(data["name"])

    def _configure(self, change: Json) -> None:
        merged = self.types | change.get("resource_types", {})
        self.types = {name: fields for name, fields in merged.items() if fields is not None}
        if "queues" in change:
            self._leaves, self._by_last_name = set(_leaves(change["queues"])), {}
            for path in self._leaves:
                self._by_last_name.setdefault(path.rpartition(".")[2], []).append(path)
        self._agenda.changed(_CONFIGURATION)
        self._agenda.end_pauses()


def _leaves(queues: dict[str, Any], above: str = "") -> Iterable[str]:
    for name, queue in queues.items():
        if queue is not None:
            yield from list(_leaves(queue.get("queues", {}), f"{above}{name}.")) or [above + name]
