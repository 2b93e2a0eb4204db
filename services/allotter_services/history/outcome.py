"""What a run of a log came to: how much was allocated, how long requests waited, and what was cut short."""

from collections import Counter, defaultdict
from typing import Any

from allotter import decisions as kinds
from allotter.decisions import Decision
from allotter.times import to_seconds
from allotter_services.core.state.ledger import Ledger

COUNTS = ("granted", "denied", "withdrawn", "waiting", "preempted", "revoked", "rejected")


class Waits:
    """Keeps each wait to three significant digits, so that its size does not grow with their number."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._total = self._longest = 0

    def add(self, milliseconds: int) -> None:
        self._counts[round(milliseconds, 3 - len(str(milliseconds)))] += 1
        self._total += milliseconds
        self._longest = max(self._longest, milliseconds)

    def summary(self) -> dict[str, float]:
        """In seconds; empty if nothing was granted."""
        if not self._counts:
            return {}
        mean = round(self._total / self._counts.total())
        figures = {"mean": mean, "median": self._percentile(50), "p95": self._percentile(95), "longest": self._longest}
        return {name: to_seconds(milliseconds) for name, milliseconds in figures.items()}

    def _percentile(self, percent: int) -> int:
        short_by = self._counts.total() * percent
        for wait, count in sorted(self._counts.items()):
            if (short_by := short_by - 100 * count) <= 0:
                return min(wait, self._longest)
        return self._longest


class Fates:
    """What became of the requests of a pool, or of one queue."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.waits = Waits()

    def summary(self) -> dict[str, Any]:
        return {name: self.counts[name] for name in COUNTS} | {"wait_seconds": self.waits.summary()}


class Outcome:
    """Shown each command's decisions, and the ledger after them."""

    def __init__(self) -> None:
        self._pool = Fates()
        self._queues: defaultdict[str, Fates] = defaultdict(Fates)
        self._queued_at: dict[str, int] = {}
        self._time = 0
        self._used: dict[str, int] = {}
        self._capacity: dict[str, int] = {}
        self._used_time: Counter[str] = Counter()
        self._capacity_time: Counter[str] = Counter()
        self._peak: dict[str, float] = {}

    def observe(self, decisions: list[Decision], ledger: Ledger) -> None:
        for decision in decisions:
            self._count(decision, ledger.time)
        # Commands with no time stand at 1970, and the years from then to the first time given are no part of the run.
        if self._time and (elapsed := ledger.time - self._time):
            self._used_time.update({name: amount * elapsed for name, amount in self._used.items()})
            self._capacity_time.update({name: amount * elapsed for name, amount in self._capacity.items()})
        self._time, self._used, self._capacity = ledger.time, dict(ledger.used), dict(ledger.capacity)
        for name, capacity in ledger.capacity.items():
            self._peak[name] = max(self._peak.get(name, 0), ledger.used.get(name, 0) / capacity)

    def summary(self) -> dict[str, Any]:
        allocated = {
            name: {
                "mean": _percent(self._used_time[name], self._capacity_time[name]),
                "peak": _percent(peak, 1),
                "end": _percent(self._used.get(name, 0), self._capacity.get(name, 0)),
            }
            for name, peak in sorted(self._peak.items())
        }
        queues = {path: fates.summary() for path, fates in sorted(self._queues.items())}
        return self._pool.summary() | {"allocated_percent": allocated, "queues": queues}

    def _count(self, decision: Decision, time: int) -> None:
        kind, data = decision["type"], decision["data"]
        if kind == kinds.REJECTED:
            self._pool.counts["rejected"] += 1
        if kind not in (kinds.QUEUED, kinds.GRANTED, kinds.DENIED, kinds.RELEASED, kinds.REVOKED):
            return
        queued_at = self._queued_at.pop(data["name"], None)
        if kind == kinds.QUEUED:
            self._queued_at[data["name"]] = time
        for fates in (self._pool, self._queues[data["queue"]]):
            fates.counts["waiting"] += (kind == kinds.QUEUED) - (queued_at is not None)
            if kind == kinds.GRANTED:
                fates.counts["granted"] += 1
                fates.waits.add(0 if queued_at is None else time - queued_at)
            elif kind == kinds.DENIED:
                fates.counts["denied"] += 1
            elif kind == kinds.REVOKED:
                fates.counts["revoked"] += data["reason"]["code"] != "preempted"
                fates.counts["preempted"] += data["reason"]["code"] == "preempted"
            elif kind == kinds.RELEASED and queued_at is not None:
                fates.counts["withdrawn"] += 1


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None
