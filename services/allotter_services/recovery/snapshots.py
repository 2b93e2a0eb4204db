"""Finds the newest snapshot that is whole and belongs to the pool's present log."""

import asyncio
import logging
from contextlib import aclosing, suppress
from dataclasses import dataclass

from aiokafka import ConsumerRecord

from allotter import kafka
from allotter.envelope import decode_decision
from allotter.errors import NoSuchPool
from allotter.settings import Settings
from allotter_services.ledger.ledger import Ledger
from allotter_services.ledger.snapshot import FORMAT
from allotter_services.recovery import store
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.packing import Anchor, Manifest, digest, unpack, unpacked_size

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Restored:
    """`offset` is where to read on in the decisions topic. `size` is the snapshot's, in bytes before compression."""

    ledger: Ledger
    offset: int
    size: int = 0


async def restore(
    settings: Settings, pool: str | None = None, *, remember_commands: bool = True, at_most: int | None = None
) -> Restored:
    """The newest good snapshot that ends at or before the decision `at_most`, or else an empty ledger."""
    topics = settings.topics(pool)
    async with kafka.open_reader(settings, topics.decisions) as decisions:
        with suppress(NoSuchPool):  # the snapshots topic is safe to lose
            async with (
                kafka.open_reader(settings, topics.snapshots, fetch_max_wait_ms=10) as snapshots,
                aclosing(store.newest_first(snapshots)) as manifests,
            ):
                async for manifest in manifests:
                    if at_most is not None and manifest.anchor.sequence > at_most:
                        continue
                    try:
                        return await _load(manifest, snapshots, decisions, remember_commands)
                    except BadSnapshot as fault:
                        fields = {"pool": topics.pool, "sequence": manifest.anchor.sequence}
                        log.warning("refused a snapshot: %s", fault, extra=fields)
        offset = await _resume_at(decisions, offset=0, sequence=1)
    if offset is None:
        raise LogLost(f"retention has removed the first decisions of {topics.decisions}, and no snapshot covers them")
    return Restored(Ledger(remember_commands=remember_commands), offset)


async def _load(
    manifest: Manifest, snapshots: kafka.TopicReader, decisions: kafka.TopicReader, remember_commands: bool
) -> Restored:
    if manifest.format != FORMAT:
        raise BadSnapshot(f"its format is {manifest.format}, and this version reads {FORMAT}")
    offset = await _offset_after(manifest.anchor, decisions)
    packed = await store.read(snapshots, manifest)
    ledger = await asyncio.to_thread(unpack, packed, manifest, remember_commands=remember_commands)
    return Restored(ledger, offset, unpacked_size(packed))


async def _offset_after(anchor: Anchor, decisions: kafka.TopicReader) -> int:
    if anchor.offset >= await decisions.end():
        raise BadSnapshot("it is beyond the end of the log")
    if anchor.offset >= await decisions.beginning():
        record = await _first_from(decisions, anchor.offset)
        if record is None or record.offset != anchor.offset or digest(record.value or b"") != anchor.sha256:
            raise BadSnapshot("it is of another log of the same name")
    offset = await _resume_at(decisions, anchor.offset + 1, anchor.sequence + 1)
    if offset is None:
        raise BadSnapshot("retention has removed decisions that follow it")
    return offset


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
