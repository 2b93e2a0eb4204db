"""All that is done with a pool's ledger. It lives in a process of its own, and touches no server."""

import time
from collections.abc import Iterator
from concurrent.futures import Future

from allotter.decisions import Decision
from allotter_services.allocator.batches import Batch, Poison
from allotter_services.allocator.deciding import Command, Decider
from allotter_services.allocator.replica import Replica
from allotter_services.allocator.sizes import Sizes
from allotter_services.codec.rows import pool_row, queue_rows
from allotter_services.core.state.ledger import Ledger
from allotter_services.operations.forking import call_in_fork
from allotter_services.recovery.commands import whole_commands
from allotter_services.recovery.packing import Cause, Manifest, pack, unpack
from allotter_services.recovery.records import Stored

# A gauge's name, its labels after the pool, and its value.
Reading = tuple[str, list[str], float]

_REST_PER_READING = 100


class PoolState:
    def __init__(self, pool: str) -> None:
        self._pool = pool
        self._replica = Replica(pool, Ledger())
        self._unfinished: list[Decision] = []  # what has been read of a command that has not ended
        self._decider: Decider | None = None
        self._packing: Future[bytes] | None = None
        self._queue_readings: list[Reading] = []
        self._queues_due = 0.0

    @property
    def _ledger(self) -> Ledger:
        return self._replica.ledger

    def load(self, packed: bytes, manifest: Manifest) -> Cause:
        """Returns as much as a ledger knows of its last command."""
        self._replica = Replica(self._pool, unpack(packed, manifest))
        return Cause(offset=self._ledger.offset, time=self._ledger.time)

    def apply(self, values: list[tuple[int, bytes]]) -> tuple[int, bytes] | None:
        """Take records of decisions, as offsets and values. Returns the last that ends a command."""
        ledger, last = self._ledger, None
        for decisions, record in whole_commands([Stored(*it) for it in values], ledger, self._unfinished):
            self._replica.apply(decisions)
            last = record.offset, record.value or b""
        return last

    def warm(self) -> None:
        self._replica.warm()

    def start_deciding(self, poison: Poison, sizes: Sizes) -> Batch:
        self._decider = Decider(self._replica.engine(), self._unfinished, poison)
        self._unfinished = []
        return self.decide([], sizes)

    def decide(self, commands: list[Command], sizes: Sizes) -> Batch:
        assert self._decider
        batch = self._decider.decide(commands, sizes)
        batch.next_due = self._decider.engine.next_due()
        batch.record_bytes = self._ledger.policy.record_bytes
        return batch

    def stop_deciding(self) -> None:
        self._decider = None

    def start_packing(self) -> None:
        self._packing = None  # so that a fork that fails leaves no earlier result
        self._packing = call_in_fork(lambda: pack(self._ledger))

    def packed(self) -> bytes | None:
        """The ledger as it was at `start_packing`, once that is done."""
        assert self._packing
        if not self._packing.done():
            return None
        packing, self._packing = self._packing, None
        return packing.result()

    def readings(self) -> list[Reading]:
        """Those of queues cost as much as the tree and the backlog, so in a large pool they are taken less often."""
        if (began := time.monotonic()) >= self._queues_due:
            self._queue_readings = list(_queue_readings(self._ledger))
            self._queues_due = began + _REST_PER_READING * (time.monotonic() - began)
        return [*_readings(self._ledger), *self._queue_readings]


def _readings(ledger: Ledger) -> Iterator[Reading]:
    yield "sequence", [], ledger.sequence
    yield "waiting_requests", [], len(ledger.waiting)
    yield "allocations", [], len(ledger.allocations)
    yield "hosts", [], len(ledger.hosts)
    for name, figures in pool_row(ledger)["resources"].items():
        yield "capacity", [name], figures["total"]
        yield "used", [name], figures["used"]


def _queue_readings(ledger: Ledger) -> Iterator[Reading]:
    """A queue's figures include those of the queues beneath it."""
    rows, now = queue_rows(ledger), time.time()
    oldest: dict[str, int] = {}
    for waiter in ledger.waiting.values():
        if waiter.since < oldest.get(waiter.queue, waiter.since + 1):
            oldest[waiter.queue] = waiter.since
    for row in reversed(rows):  # children first
        queue, since = row["name"], oldest.get(row["name"])
        if since is not None and row["parent"]:
            oldest[row["parent"]] = min(since, oldest.get(row["parent"], since))
        yield "queue_allocations", [queue], row["running"]
        yield "queue_waiting_requests", [queue], row["waiting"]
        yield "queue_longest_wait_seconds", [queue], 0 if since is None else max(0, now - since / 1000)
        used = dict.fromkeys(row["guarantee"] | row["limit"], 0) | row["used"]
        for gauge, amounts in (("used", used), ("guarantee", row["guarantee"]), ("limit", row["limit"])):
            yield from ((f"queue_{gauge}", [queue, name], amount) for name, amount in amounts.items())
