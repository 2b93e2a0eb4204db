"""Archiving, in an order that is safe to kill at any step, and to run twice at once.

1. Write a segment's files under new names, and read them back.
2. Move the head to that segment. Of two archivers only one can, and the other starts again from there.
3. Write the segment's description, by which readers find it once it is no longer the last.
4. When the archive has every decision so far, trim Kafka.

No file is ever deleted. One that a kill leaves before step 2 is never read.
"""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace
from rich.progress import Progress

from allotter.archive import Archive
from allotter.archive.formats import Segment, seal
from allotter.archive.head import move_head
from allotter.archive.segments import file_name
from allotter.kafka.pools import create_topic
from allotter.settings import Settings
from allotter_services.archive.locating import locate
from allotter_services.archive.segmenting import SEGMENT_BYTES, drafts
from allotter_services.archive.states import state_after
from allotter_services.archive.trimming import trim
from allotter_services.archive.writing import write_segment
from allotter_services.history.pool_log import PoolLog


@dataclass(frozen=True, slots=True)
class Outcome:
    """`added` counts this run's decisions. `kept_from` is the id of the first that Kafka was told to keep."""

    place: str
    added: int
    archived: int
    kept_from: int


def archive_pool(
    settings: Settings, url: str, cutoff: int, progress: Progress | None = None, segment_bytes: int = SEGMENT_BYTES
) -> Outcome:
    """Copy every decided command, and trim from Kafka those up to the time `cutoff`."""
    added = 0
    while True:
        archive = asyncio.run(locate(settings, url))
        _describe_last(archive)
        ledger = state_after(archive)
        with PoolLog(settings, progress) as log:
            for draft in drafts(log, archive, ledger, segment_bytes):
                if not (longer := _append(settings, archive, write_segment(archive, draft, ledger))):
                    break
                archive, added = longer, added + len(draft.decisions)
            else:
                kept_from = asyncio.run(trim(settings, archive, ledger, cutoff))
                return Outcome(archive.store.url, added, archive.sequence, kept_from)


def _append(settings: Settings, archive: Archive, segment: Segment) -> Archive | None:
    """None if another archiver came first."""
    if not archive.count:
        asyncio.run(create_topic(settings, settings.topics().archive))
    longer = Archive(replace(archive.head, last=segment))
    if not asyncio.run(move_head(settings, archive.head if archive.count else None, longer.head)):
        return None
    _describe_last(longer)
    return longer


def _describe_last(archive: Archive) -> None:
    if segment := archive.head.last:
        archive.store.write(file_name(segment.number, "json"), seal(segment))
