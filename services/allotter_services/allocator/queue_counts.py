"""Each queue's waits and evictions, counted as they are decided and added up once they are committed."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from allotter.decisions import REVOKED, Decision
from allotter_services.core.state.ledger import Ledger

WAIT_BOUNDS = (0, 1, 10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 86_400, 7 * 86_400)
# A series must exist at 0 for its first increase to show.
_REASONS = ("preempted", "expired", "drained", "provider_lost")


@dataclass(slots=True)
class Counts:
    waits: list[int] = field(default_factory=lambda: [0] * (len(WAIT_BOUNDS) + 1))  # by bucket
    waited: float = 0.0
    evictions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_REASONS, 0))


class QueueCounts:
    def __init__(self) -> None:
        self.by_queue: dict[str, Counts] = {}

    def count(self, decision: Decision, ledger: Ledger) -> None:
        """A grant or a revocation, which the ledger has just applied."""
        data = decision["data"]
        counts = self._of(data["queue"])
        if decision["type"] == REVOKED:
            code = data["reason"]["code"]
            counts.evictions[code] = counts.evictions.get(code, 0) + 1
        elif "request" in data:  # which only the grant of one that never waited carries
            counts.waits[0] += "adopted" not in data["request"]
        elif allocation := ledger.allocations.get(data["name"]):
            seconds = (ledger.time - allocation.since) / 1000
            counts.waits[bisect_left(WAIT_BOUNDS, seconds)] += 1
            counts.waited += seconds

    def add(self, other: "QueueCounts") -> None:
        for queue, more in other.by_queue.items():
            counts = self._of(queue)
            counts.waits = [sum(pair) for pair in zip(counts.waits, more.waits, strict=True)]
            counts.waited += more.waited
            for reason, count in more.evictions.items():
                counts.evictions[reason] = counts.evictions.get(reason, 0) + count

    def expect(self, queues: Iterable[str]) -> None:
        for queue in queues:
            self._of(queue)

    def _of(self, queue: str) -> Counts:
        return self.by_queue.get(queue) or self.by_queue.setdefault(queue, Counts())
