"""Extends the index of a pool that has no archive. It starts from what Kafka holds, so it may be killed at any time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from allotter import kafka
from allotter.archive import BadArchive
from allotter.archive.formats import Checkpoint, File, Segment, digest
from allotter.archive.head import read_head
from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.errors import NoSuchPool
from allotter.kafka.pools import create_topic, delete_records
from allotter.settings import Settings
from allotter.times import parse_time
from allotter_services.archive.checks import require_known_engine
from allotter_services.archive.segmenting import SEGMENT_BYTES
from allotter_services.archive.writing import LOG_PER_CHECKPOINT, is_due
from allotter_services.codec.checkpoints import FORMAT
from allotter_services.core.state.ledger import Ledger
from allotter_services.history import blocking, name_index
from allotter_services.history.log import apply_recorded, checked_decision
from allotter_services.history.log_index import CHUNK, CHUNK_BYTES, ENTRY, NO_FILE, LogIndex, open_index
from allotter_services.history.names import names_in
from allotter_services.history.past import Moment, state_at
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import is_in_log
from allotter_services.recovery import store
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.packing import pack, unpacked_size

_SEGMENT_DECISIONS = 2_500

# Appends a key and a value to the index topic, and gives their offset.
_Send = Callable[[bytes, bytes], int]


def extend_index(settings: Settings, segment_decisions: int = _SEGMENT_DECISIONS) -> int | None:
    """Returns the id of the last decision that is indexed, or None once an archive has taken the index's place."""
    if blocking.run(read_head(settings)):
        with suppress(NoSuchPool):
            blocking.run(_clear(settings))
        return None
    try:
        return _extend(settings, segment_decisions)
    except NoSuchPool:
        blocking.run(_create(settings))
    except BadArchive:
        blocking.run(_clear(settings))
    return _extend(settings, segment_decisions)


def _extend(settings: Settings, segment_decisions: int) -> int:
    with open_index(settings) as index, PoolLog(settings) as log, _sending(settings) as send:
        if index.count and not (index.segment(1) and is_in_log(settings, index)):
            raise BadArchive("the index is of another log")
        writer = _Writer(index, log, send, segment_decisions)
        for due, record in enumerate(log.decision_records(index.sequence + 1), index.sequence + 1):
            writer.add(record.value or b"", due)
        return writer.index.sequence


class _Writer:
    """Writes each segment once it is full. What is left over is read again by the next run."""

    def __init__(self, index: LogIndex, log: PoolLog, send: _Send, segment_decisions: int) -> None:
        self.index = index
        self._log, self._send, self._segment_decisions = log, send, segment_decisions
        self._names, self._size = set[str](), 0
        self._ledger: Ledger | None = None  # only from the first checkpoint on, which a large state seldom needs

    def add(self, value: bytes, due: int) -> None:
        decision = checked_decision(decode_decision(value))
        if decision["id"] != str(due):
            raise LogLost(f"the log has decision {decision['id']} where {due} is due")
        require_known_engine(decision)
        self._names |= names_in(decision)
        self._size += len(value)
        if self._ledger:
            apply_recorded(self._ledger, decision)
        is_full = due - self.index.sequence >= self._segment_decisions or self._size >= SEGMENT_BYTES
        if is_full and decision["causelast"]:
            entry = self.index.entry_for(self._segment(decision, digest(value)))
            self.index, self._names, self._size = self.index.at(self._send(ENTRY, entry)), set(), 0

    def _segment(self, last: Decision, sha256: str) -> Segment:
        number, before = self.index.count + 1, self.index.head.last
        log_bytes, checkpoint = (before.log_bytes + self._size, before.checkpoint) if before else (self._size, None)
        if is_due(checkpoint, log_bytes, LOG_PER_CHECKPOINT):
            self._ledger = self._ledger or state_at(self._log, Moment(int(last["id"])))
            packed = pack(self._ledger, with_commands=False)
            checkpoint = Checkpoint(self._file(packed), FORMAT, number, unpacked_size(packed), log_bytes)
        return Segment(
            number=number,
            first=self.index.sequence + 1,
            last=int(last["id"]),
            time=parse_time(last["time"]),
            offset=int(last["causeoffset"]),
            sha256=sha256,
            log_bytes=log_bytes,
            decisions=NO_FILE,
            commands=NO_FILE,
            names=self._file(name_index.build(self.index, self._names)),
            checkpoint=checkpoint,
            full_checkpoint=None,
        )

    def _file(self, data: bytes) -> File:
        offsets = [self._send(CHUNK, data[at : at + CHUNK_BYTES]) for at in range(0, len(data), CHUNK_BYTES)]
        return File(" ".join(map(str, offsets)), len(data), digest(data))


@contextmanager
def _sending(settings: Settings) -> Iterator[_Send]:
    topic = settings.topics().index

    async def start() -> kafka.Producer:
        await kafka.start(producer := kafka.new_producer(settings, topic), settings)
        return producer

    with blocking.running() as run:
        producer = run(start())
        try:
            yield lambda key, value: run(store.append(settings, producer, topic, key, value))
        finally:
            run(kafka.stop(producer))


async def _create(settings: Settings) -> None:
    """Not for a pool that has just been deleted."""
    async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10):
        await create_topic(settings, settings.topics().index)


async def _clear(settings: Settings) -> None:
    async with kafka.open_reader(settings, topic := settings.topics().index, fetch_max_wait_ms=10) as reader:
        await delete_records(settings, topic, before=await reader.end())
