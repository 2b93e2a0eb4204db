"""Finds the newest snapshot that is whole and belongs to the pool's present log."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from aiokafka import ConsumerRecord

from allotter import kafka
from allotter.envelope import decode_decision
from allotter.errors import NoSuchPool
from allotter.settings import Settings
from allotter_services.codec.checkpoints import READABLE_FORMATS
from allotter_services.recovery import store
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.packing import Anchor, Manifest, digest, unpacked_size

log = logging.getLogger(__name__)

T = TypeVar("T")
# Takes a packed ledger, or raises BadSnapshot.
Load = Callable[[bytes, Manifest], Awaitable[T]]


@dataclass(frozen=True, slots=True)
class Start(Generic[T]):
    """`offset` is where to read on in the decisions topic. The rest is of the snapshot, if there is one."""

    offset: int
    loaded: T | None = None
    anchor: Anchor | None = None
    size: int = 0  # in bytes, before compression


async def find_start(settings: Settings, pool: str | None, load: Load[T]) -> Start[T]:
    """Load the newest good snapshot, or else start from the first decision."""
    topics = settings.topics(pool)
    async with kafka.open_reader(settings, topics.decisions) as decisions:
        with suppress(NoSuchPool):  # the snapshots topic is safe to lose
            async with (
                kafka.open_reader(settings, topics.snapshots, fetch_max_wait_ms=10) as snapshots,
                aclosing(store.newest_first(snapshots)) as manifests,
            ):
                async for manifest in manifests:
                    try:
                        return await _load(manifest, snapshots, decisions, load)
                    except BadSnapshot as fault:
                        fields = {"pool": topics.pool, "sequence": manifest.anchor.sequence}
                        log.warning("refused a snapshot: %s", fault, extra=fields)
        offset = await _resume_at(decisions, offset=0, sequence=1)
    if offset is None:
        raise LogLost(f"retention has removed the first decisions of {topics.decisions}, and no snapshot covers them")
    return Start(offset)


async def _load(
    manifest: Manifest, snapshots: kafka.TopicReader, decisions: kafka.TopicReader, load: Load[T]
) -> Start[T]:
    if manifest.format not in READABLE_FORMATS:
        raise BadSnapshot(f"its format is {manifest.format}, and this version reads up to {READABLE_FORMATS[-1]}")
    anchor = await _in_log(manifest.anchor, decisions)
    offset = await _resume_at(decisions, anchor.offset + 1, anchor.sequence + 1)
    if offset is None:
        raise BadSnapshot("retention has removed decisions that follow it")
    packed = await store.read(snapshots, manifest)
    return Start(offset, await load(packed, manifest), anchor, unpacked_size(packed))


async def _in_log(anchor: Anchor, decisions: kafka.TopicReader) -> Anchor:
    """The anchor as the log has it, or as it is if the log no longer reaches back to it."""
    if anchor.offset >= await decisions.end():
        raise BadSnapshot("it is beyond the end of the log")
    if anchor.offset < await decisions.beginning():
        return anchor
    record = await _first_from(decisions, anchor.offset)
    if record is None or record.offset != anchor.offset or digest(record.value or b"") != anchor.sha256:
        raise BadSnapshot("it is of another log of the same name")
    return Anchor.at(anchor.sequence, anchor.offset, record.value)


async def _resume_at(decisions: kafka.TopicReader, offset: int, sequence: int) -> int | None:
    """Where to read the decision `sequence`, which is the first from `offset` on. None if it may have been removed."""
    beginning = await decisions.beginning()
    if beginning <= offset:
        return offset
    first = await _first_from(decisions, beginning)
    # With nothing left to look at, only the marker that closed the last transaction may be missing.
    intact = decode_decision(first.value)["id"] == str(sequence) if first else beginning == offset + 1
    return beginning if intact else None


async def _first_from(reader: kafka.TopicReader, offset: int) -> ConsumerRecord | None:
    reader.seek(offset)
    async with aclosing(reader.read_to(max_records=1)) as batches:
        records = await anext(batches, None)
    return records[0] if records else None
