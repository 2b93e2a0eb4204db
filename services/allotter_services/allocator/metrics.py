"""What the allocator tells Prometheus. Nothing here runs for each record."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from allotter_services.allocator.batches import Batch
from allotter_services.allocator.queue_counts import WAIT_BOUNDS, QueueCounts
from allotter_services.allocator.state import PoolState, Reading
from allotter_services.allocator.state_process import StateProcess

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
COMMANDS = Counter("allotter_commands", "Commands decided and committed.", ["pool"])
DECISIONS = Counter("allotter_decisions", "Decisions committed.", ["pool", "type"])
LATENCY = Histogram(
    "allotter_decision_latency_seconds",
    "From a command's append to the commit of its decisions, for the oldest command of each commit.",
    ["pool"],
    buckets=_SECONDS,
)
COMMITS = Histogram("allotter_commit_seconds", "How long each commit took.", ["pool"], buckets=_SECONDS)
FAULTS = Counter("allotter_pool_faults", "Times that a pool's state was dropped and rebuilt.", ["pool", "cause"])
SNAPSHOTS = Counter("allotter_snapshots", "Snapshots, by outcome.", ["pool", "outcome"])

_GAUGES = {
    "pool_role": ("1 for what this process is to the pool, and 0 for the other roles.", "role"),
    "sequence": ("The id of the last decision.",),
    "command_lag": ("Offsets of the commands topic that are not decided yet.",),
    "busy_seconds": ("How long the pool has been at work on its present commands.",),
    "waiting_requests": ("The backlog of requests.",),
    "allocations": ("Live allocations.",),
    "hosts": ("Hosts in the inventory.",),
    "capacity": ("The pool's total, in the type's unit.", "resource"),
    "used": ("What live allocations hold, in the type's unit.", "resource"),
    "queue_used": ("What a queue is charged, in the type's unit.", "queue", "resource"),
    "queue_guarantee": ("A queue's effective guarantee.", "queue", "resource"),
    "queue_limit": ("A queue's effective limit.", "queue", "resource"),
    "queue_allocations": ("A queue's live allocations.", "queue"),
    "queue_waiting_requests": ("A queue's backlog.", "queue"),
    "queue_longest_wait_seconds": ("How long a queue's oldest waiting request has waited.", "queue"),
}
_OBSERVE_SECONDS = 0.5


class Role(StrEnum):
    RECOVERING = "recovering"
    STANDBY = "standby"
    OWNER = "owner"
    STOPPED = "stopped"


@dataclass
class PoolStatus:
    """What other tasks and threads may know of a pool. They never touch its ledger."""

    pool: str
    role: Role = Role.RECOVERING
    fault: str = ""
    next_offset: int = 0
    lag: int = 0
    queues: QueueCounts = field(default_factory=QueueCounts)
    _state: StateProcess | None = None
    _readings: list[Reading] = field(default_factory=list)
    _observed: float = 0.0

    def __post_init__(self) -> None:
        # A series must exist at 0 for its first increase to show.
        for cause in ("kafka", "core", "log", "settings", "version", "unexpected"):
            FAULTS.labels(self.pool, cause)
        SNAPSHOTS.labels(self.pool, "failed")
        self._commands = COMMANDS.labels(self.pool)
        self._latency, self._commits = LATENCY.labels(self.pool), COMMITS.labels(self.pool)

    def committed(self, batches: list[Batch], seconds: float) -> None:
        self.next_offset = batches[-1].next_offset
        self._commits.observe(seconds)
        if awaited := next((batch for batch in batches if not batch.is_unhurried), None):
            self._latency.observe(max(0, time.time() - awaited.oldest / 1000))
        for batch in batches:
            self._commands.inc(batch.commands)
            self.queues.add(batch.queues)
            for kind, count in batch.types.items():
                DECISIONS.labels(self.pool, kind.removeprefix("allotter.")).inc(count)

    def observe(self, state: StateProcess) -> None:
        self._state = state
        if time.monotonic() >= self._observed + _OBSERVE_SECONDS:
            self._observed = time.monotonic()
            state.call(PoolState.readings).add_done_callback(self._keep)

    def _keep(self, readings: "asyncio.Future[list[Reading]]") -> None:
        if not readings.exception():
            self._readings = readings.result()
            paths = {labels[0] for name, labels, _ in self._readings if name == "queue_allocations"}
            self.queues.expect(paths - {path.rpartition(".")[0] for path in paths})

    def readings(self) -> Iterator[Reading]:
        """Only the owner reports the pool's state, so that a sum over processes counts it once."""
        yield from (("pool_role", [role.value], role is self.role) for role in Role)
        if self.role is Role.OWNER:
            yield "command_lag", [], self.lag
            yield "busy_seconds", [], self._state.busy_seconds if self._state else 0
            yield from self._readings


class PoolGauges(Collector):
    """`statuses` is a live view, so the gauges of a deleted pool go with it."""

    def __init__(self, statuses: Iterable[PoolStatus]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterable[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"allotter_{name}", meaning, labels=["pool", *labels])
            for name, (meaning, *labels) in _GAUGES.items()
        }
        for status in list(self._statuses):
            for name, labels, value in status.readings():
                gauges[name].add_metric([status.pool, *labels], value)
        return [*gauges.values(), *self._queue_counts()]

    def _queue_counts(self) -> list[Metric]:
        waits = HistogramMetricFamily(
            "allotter_queue_wait_seconds", "From a request to its grant.", labels=["pool", "queue"]
        )
        evictions = CounterMetricFamily(
            "allotter_queue_evictions", "Allocations that were revoked.", labels=["pool", "queue", "reason"]
        )
        bounds = [*map(floatToGoString, WAIT_BOUNDS), "+Inf"]
        for status in list(self._statuses):
            for queue, counts in list(status.queues.by_queue.items()):
                buckets = list(zip(bounds, accumulate(counts.waits), strict=True))
                waits.add_metric([status.pool, queue], buckets, counts.waited)
                for reason, count in list(counts.evictions.items()):
                    evictions.add_metric([status.pool, queue, reason], count)
        return [waits, evictions]
