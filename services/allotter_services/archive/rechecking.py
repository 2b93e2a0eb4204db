"""Checks an archive's files while Kafka still has what they hold, and writes damaged ones again from there."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from allotter import kafka
from allotter.archive import Archive, BadArchive, formats
from allotter.archive.formats import File, Segment
from allotter.kafka.positions import first_record, id_of
from allotter.kafka.reading import Trimmed
from allotter.settings import Settings
from allotter_services.history import blocking
from allotter_services.history.pool_log import PoolLog

log = logging.getLogger(__name__)


def check_before_trim(settings: Settings, archive: Archive, kept: int) -> None:
    """Reads the files of all that a trim up to the decision `kept` removes. They may have been written days ago."""
    for segment in _segments(archive, range(_first_in_kafka(settings), kept)):
        archive.read(segment.decisions)
        archive.read(segment.commands)


def mend(settings: Settings, archive: Archive) -> bool:
    """Whether any file was written again."""
    first, is_mended = _first_in_kafka(settings), False
    for segment in _segments(archive, range(first, archive.sequence + 1)):
        if segment.first >= first and not _is_sound(archive, segment.decisions, segment.commands):
            for file, data in _from_kafka(settings, archive, segment).items():
                if formats.digest(data) == file.sha256 and not _is_sound(archive, file):
                    archive.store.write(file.name, data)
                    archive.read(file)  # so that a store which cannot be mended ends the run
                    log.warning("%s/%s was damaged, and is written again", archive.store.url, file.name)
                    is_mended = True
    return is_mended


def _segments(archive: Archive, ids: range) -> Iterator[Segment]:
    numbers = range(archive.first_where(lambda it: it.last >= ids.start), archive.count + 1) if ids else ()
    return takewhile(lambda it: it.first < ids.stop, map(archive.segment, numbers))


def _is_sound(archive: Archive, *files: File) -> bool:
    try:
        for file in files:
            archive.read(file)
    except BadArchive:
        return False
    return True


def _from_kafka(settings: Settings, archive: Archive, segment: Segment) -> dict[File, bytes]:
    start = archive.segment(segment.number - 1).offset + 1 if segment.number > 1 else 0
    with PoolLog(settings) as live:
        decisions = islice(live.decision_records(segment.first), segment.last + 1 - segment.first)
        commands = takewhile(lambda it: it.offset <= segment.offset, live.command_records(start))
        return {
            segment.decisions: formats.pack_decisions(record.value or b"" for record in decisions),
            segment.commands: formats.pack_commands(list(commands)),
        }


def _first_in_kafka(settings: Settings) -> int:
    async def read() -> int:
        async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10) as reader:
            while True:
                with suppress(Trimmed):  # by another archiver
                    first = await first_record(reader, await reader.beginning())
                    return (first and id_of(first.value)) or 1

    return blocking.run(read())
