"""Finds the newest snapshot that is whole and belongs to the pool's present log, or else an archive's checkpoint."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from allotter import kafka
from allotter.archive import Archive, BadArchive, open_archive
from allotter.archive.formats import Checkpoint
from allotter.errors import NoSuchPool
from allotter.kafka.positions import first_record, id_of
from allotter.kafka.reading import Trimmed
from allotter.settings import Settings
from allotter_services.recovery import checkpoints, store
from allotter_services.recovery.checkpoints import IsEarly
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.packing import Anchor, Manifest, digest, require_readable, unpacked_size

log = logging.getLogger(__name__)

T = TypeVar("T")
# Takes a packed ledger, or raises BadSnapshot.
Load = Callable[[bytes, Manifest], Awaitable[T]]


@dataclass(frozen=True, slots=True)
class Start(Generic[T]):
    """`offset` is where a `DecisionReader` reads on. The rest is of the snapshot, if there is one."""

    offset: int
    loaded: T | None = None
    anchor: Anchor | None = None
    size: int = 0  # in bytes, before compression

    @property
    def sequence(self) -> int:
        return self.anchor.sequence if self.anchor else 0


async def find_start(
    settings: Settings, pool: str | None, load: Load[T], *, is_early: IsEarly | None = None, full: bool = True
) -> Start[T]:
    """Load the newest good snapshot or checkpoint, or else start from the first decision.

    Unless it must be `full`, it may lack the duplicate window.
    """
    settings = settings.model_copy(update={"pool": pool or settings.pool})
    async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10) as decisions:
        while True:
            with suppress(Trimmed):  # by the archiver or the owner, just now
                return await newest_snapshot(settings, decisions, load, is_early) or await _without_snapshot(
                    settings, decisions, load, is_early, full
                )


async def newest_snapshot(
    settings: Settings, decisions: kafka.TopicReader, load: Load[T], is_early: IsEarly | None = None
) -> Start[T] | None:
    with suppress(NoSuchPool):  # the snapshots topic is safe to lose
        async with (
            kafka.open_reader(settings, settings.topics().snapshots, fetch_max_wait_ms=10) as snapshots,
            aclosing(store.newest_first(snapshots)) as manifests,
        ):
            async for manifest in manifests:
                anchor = manifest.anchor
                if is_early and not (anchor.cause and is_early(anchor.sequence, anchor.cause.time)):
                    continue
                try:
                    require_readable(manifest.format)
                    anchor = await in_log(anchor, decisions)
                    offset = await _resume_at(decisions, anchor.offset + 1, anchor.sequence + 1)
                    if offset is None:
                        raise BadSnapshot("retention has removed decisions that follow it")
                    packed = await store.read(snapshots, manifest)
                    return Start(offset, await load(packed, manifest), anchor, unpacked_size(packed))
                except BadSnapshot as fault:
                    fields = {"pool": settings.pool, "sequence": anchor.sequence}
                    log.warning("refused a snapshot: %s", fault, extra=fields)
    return None


async def in_log(anchor: Anchor, decisions: kafka.TopicReader) -> Anchor:
    """The anchor as the log has it, or as it is if the log no longer reaches back to it."""
    if anchor.offset >= await decisions.end():
        raise BadSnapshot("it is beyond the end of the log")
    if anchor.offset < await decisions.beginning():
        return anchor
    record = await first_record(decisions, anchor.offset)
    if record is None or record.offset != anchor.offset or digest(record.value or b"") != anchor.sha256:
        raise BadSnapshot("it is of another log of the same name")
    return Anchor.at(anchor.sequence, anchor.offset, record.value)


async def _without_snapshot(
    settings: Settings, decisions: kafka.TopicReader, load: Load[T], is_early: IsEarly | None, full: bool
) -> Start[T]:
    offset = await _resume_at(decisions, offset=0, sequence=1)
    try:
        if archive := await open_archive(settings):
            found = checkpoints.newest_first(archive, is_early, full=full)
            while checkpoint := await asyncio.to_thread(next, found, None):
                try:
                    return await _load_checkpoint(archive, checkpoint, decisions, load)
                except BadSnapshot as fault:
                    log.warning("refused a checkpoint: %s", fault, extra={"pool": settings.pool})
            return Start(0)
    except BadArchive:
        if offset is None:
            raise
    if offset is None:
        raise LogLost(
            f"retention has removed the first decisions of {decisions.partition.topic}, and no snapshot or archive "
            "that this user may read covers them"
        )
    return Start(offset)


async def _load_checkpoint(
    archive: Archive, checkpoint: Checkpoint, decisions: kafka.TopicReader, load: Load[T]
) -> Start[T]:
    packed, manifest = await asyncio.to_thread(checkpoints.read, archive, checkpoint)
    anchor, offset = manifest.anchor, 0
    first = await first_record(decisions, await decisions.beginning())
    if not first or (id_of(first.value) or 0) <= anchor.sequence:
        place = {"offset": await kafka.seek_decision(decisions, anchor.sequence)}
        anchor = await in_log(anchor.model_copy(update=place), decisions)
        offset = anchor.offset + 1
    return Start(offset, await load(packed, manifest), anchor, unpacked_size(packed))


async def _resume_at(decisions: kafka.TopicReader, offset: int, sequence: int) -> int | None:
    """Where to read the decision `sequence`, which is the first from `offset` on. None if it may have been removed."""
    beginning = await decisions.beginning()
    if beginning <= offset:
        return offset
    first = await first_record(decisions, beginning)
    # With nothing left to look at, only the marker that closed the last transaction may be missing.
    intact = id_of(first.value) == sequence if first else beginning == offset + 1
    return beginning if intact else None
