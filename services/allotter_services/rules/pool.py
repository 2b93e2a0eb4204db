"""What every rule works with: the ledger, what is derived from it, and the decisions on the present command."""

from dataclasses import dataclass
from typing import Any, Final

from allotter.decisions import GRANTED, QUEUED, Decision
from allotter.envelope import Envelope
from allotter.times import format_time
from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.apply_allocations import enqueue, place
from allotter_services.ledger.cache import Cache
from allotter_services.ledger.claims import Members
from allotter_services.ledger.duplicates import RecentCommands, command_key
from allotter_services.ledger.ledger import Ledger
from allotter_services.ledger.requests import Request
from allotter_services.matching.matcher import Matcher
from allotter_services.matching.misses import Miss
from allotter_services.matching.shapes import Constraints, Shape
from allotter_services.rules.sharing.backlog import Backlog
from allotter_services.rules.sharing.doomed import Doomed
from allotter_services.rules.sharing.openings import Openings

VERSION: Final = "2"


@dataclass(frozen=True, slots=True)
class Admitted:
    """A request that the pool's configuration allows, whatever its name."""

    request: Request
    queue: str
    profile: str | None
    metadata: dict[str, Any] | None


class Pool:
    """Everything but the ledger is derived from it, and can be made again between any two commands."""

    def __init__(self, name: str, ledger: Ledger) -> None:
        self.name, self.ledger = name, ledger
        self.matcher = Matcher(ledger)
        self.openings: Openings | None = None
        self.decisions: list[Decision] = []
        self.envelope = Envelope(0, 0)
        self.met_at: dict[Room, int | None] = {}  # a cache: see `sharing.lending`
        self._recent = ledger.recent or RecentCommands()
        self._time = self._key = ""
        self._blank: Decision = {
            "specversion": "1.0", "id": "", "source": f"/allotter/{name}", "type": "", "subject": "", "time": "",
            "causeid": "", "causesource": "", "causeoffset": "", "reply": False, "causelast": False,
            "engine": VERSION, "data": {},
        }  # fmt: skip
        self.reconfigured()

    def reconfigured(self) -> None:
        self.admitted: Cache[bytes, Admitted] = Cache(2**21)
        self.best_cases: Cache[object, Members | Miss] = Cache(2**16)
        self._shapes: Cache[object, Shape] = Cache(2**20)
        self._alternatives: Cache[object, tuple[Shape, ...]] = Cache(2**12)
        self.doomed = Doomed(self.ledger)
        self.backlog = Backlog(self.ledger, self.shapes)

    @property
    def largest_data(self) -> int:
        return self.ledger.policy.record_bytes - 2**16  # the rest is for the envelope

    @property
    def largest_members(self) -> int:
        """Later decisions about an allocation repeat its members, and add reasons and notices."""
        return self.ledger.policy.record_bytes - 2**18

    def begin(self, envelope: Envelope) -> None:
        ledger = self.ledger
        if envelope.time > ledger.time or not self._time:
            ledger.time = max(ledger.time, envelope.time)
            self._time = format_time(ledger.time)
        self.envelope, self.decisions = envelope, []
        self._key = command_key(envelope.source, envelope.id)

    def first_reply(self) -> int | None:
        """The id of the reply that the present command has had, if it is a duplicate."""
        return self._recent.first_reply(self._key)

    def emit(self, kind: str, subject: str, data: dict[str, Any], reply: bool = False) -> None:
        """Make a decision, and apply it before the next is chosen."""
        self.ledger.record(self._append(kind, subject, data, reply), kind, data)

    def emit_grant(self, allocation: Allocation, members: Members, data: dict[str, Any]) -> None:
        self.ledger.sequence = self._append(GRANTED, allocation.name, data, "request" in data)
        place(self.ledger, allocation, members, data)

    def emit_queued(self, waiter: Allocation, data: dict[str, Any]) -> None:
        self.ledger.sequence = self._append(QUEUED, waiter.name, data, True)
        enqueue(self.ledger, waiter, data)

    def _append(self, kind: str, subject: str, data: dict[str, Any], reply: bool) -> int:
        envelope, sequence = self.envelope, self.ledger.sequence + 1
        decision = self._blank.copy()  # twice as quick as building it
        decision["id"], decision["type"], decision["subject"] = str(sequence), kind, subject
        decision["time"], decision["causeid"], decision["causesource"] = self._time, envelope.id, envelope.source
        decision["causeoffset"], decision["data"] = str(envelope.offset), data
        if reply:
            decision["reply"] = True
            self._recent.note(self._key, sequence)
        self.decisions.append(decision)
        return sequence

    def finish(self) -> list[Decision]:
        self.decisions[-1]["causelast"] = True
        self.ledger.offset = self.envelope.offset
        return self.decisions

    def opened(self) -> Openings:
        if self.openings is None:
            self.openings = Openings()
        return self.openings

    def inventory_changed(self, host: str) -> None:
        self.opened().hosts[host] = None
        self.best_cases.clear()
        self.backlog.forget_marks()

    def shapes(self, allocation: Allocation) -> tuple[Shape, ...]:
        """One for each of the request's alternatives."""
        key = allocation.request, allocation.queue, allocation.profile
        return self._alternatives.get(key) or self._alternatives.keep(key, self._compile(allocation))

    def _compile(self, allocation: Allocation) -> tuple[Shape, ...]:
        ledger, request, profile = self.ledger, allocation.request, allocation.profile
        confining = [queue for queue in ledger.queues[allocation.queue].lineage if queue.where]
        cap = ledger.configuration.profiles.get(profile or "", {}).get("max_concurrent")
        constraints = Constraints(
            request.role, tuple(it.where for it in confining), cap and profile, cap, request.max_per_host
        )
        shapes = []
        for demand in request.demands:
            key = (
                demand.key,
                request.role,
                confining[-1].path if confining else None,
                cap and profile,
                request.max_per_host,
            )
            if (shape := self._shapes.get(key)) is None:
                shape = Shape(demand, constraints, ledger.types, ledger.configuration.functions)
                self._shapes.keep(key, shape, len(demand.key) + 192)
            shapes.append(shape)
        return tuple(shapes)
