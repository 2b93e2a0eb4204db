"""Archiving, in an order that is safe to kill at any step, and to run twice at once.

1. Write a segment's files under new names, and read them back.
2. Move the head to that segment. Of two archivers only one can, and the other starts again from there.
3. Write the segment's description, by which readers find it once it is no longer the last.
4. When the archive has every decision so far, read again the files of what is to be trimmed, and trim Kafka.

No file is ever deleted. One that a kill leaves before step 2 is never read.
"""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace
from rich.progress import Progress

from allotter.archive import Archive, BadArchive
from allotter.archive.formats import Segment, seal
from allotter.archive.head import move_head
from allotter.archive.segments import file_name
from allotter.errors import AllotterError
from allotter.kafka.pools import create_topic
from allotter.settings import Settings
from allotter_services.archive.checks import unsound
from allotter_services.archive.locating import locate
from allotter_services.archive.locks import is_rewriting
from allotter_services.archive.rechecking import check_before_trim, mend
from allotter_services.archive.segmenting import SEGMENT_BYTES, drafts
from allotter_services.archive.states import first_decision_after, state_after
from allotter_services.archive.trimming import trim
from allotter_services.archive.writing import write_segment
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import require_in_log
from allotter_services.recovery.errors import LogLost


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
    if asyncio.run(is_rewriting(settings)):
        raise AllotterError(f"a restore or a repair of {settings.pool} is unfinished, so nothing was archived")
    added = 0
    while True:
        archive = asyncio.run(locate(settings, url))
        try:
            require_in_log(settings, archive)
            _describe_last(archive)
            ledger = state_after(archive)
            with PoolLog(settings, progress) as log:
                for draft in drafts(log, archive, ledger, segment_bytes):
                    if not (longer := _append(settings, archive, write_segment(archive, draft, ledger))):
                        break
                    archive, added = longer, added + len(draft.decisions)
                else:
                    return Outcome(archive.store.url, added, archive.sequence, _trim(settings, archive, ledger, cutoff))
        except LogLost as error:
            raise unsound(error) from None
        except BadArchive:
            if not mend(settings, archive):
                raise


def _trim(settings: Settings, archive: Archive, ledger: Ledger, cutoff: int) -> int:
    """Returns the id of the first decision that stays. The last command always does: a new owner checks it."""
    if not archive.count:
        return 1
    kept = first_decision_after(archive, cutoff)
    if kept["id"] != "1":
        check_before_trim(settings, archive, int(kept["id"]))
        asyncio.run(trim(settings, archive, ledger, kept))
    return int(kept["id"])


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
