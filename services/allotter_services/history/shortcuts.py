"""What spares a question the whole log: the pool's archive or, if it has none, its index."""

import logging
from contextlib import aclosing, suppress

from allotter import kafka
from allotter.archive import Archive, BadArchive, DecisionReader, Removed, open_archive
from allotter.archive.formats import digest
from allotter.errors import NoSuchPool
from allotter.settings import Settings
from allotter_services.core.state.ledger import Ledger
from allotter_services.history import blocking, name_index
from allotter_services.history.log import Stretch
from allotter_services.history.log_index import open_index
from allotter_services.recovery import checkpoints
from allotter_services.recovery.checkpoints import IsEarly
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.packing import unpack

log = logging.getLogger(__name__)


def stretches_with(settings: Settings, name: str) -> list[Stretch]:
    """In order. No decision outside them is about the name, and the last runs to the log's end."""
    try:
        if archive := blocking.run(open_archive(settings)):
            require_in_log(settings, archive)
            return _stretches(archive, name)
        with suppress(NoSuchPool), open_index(settings) as index:
            if is_in_log(settings, index):
                return _stretches(index, name)
    except BadArchive as error:
        log.warning("%s; reading the whole log", error)
    return [(1, None)]


def indexed_state(settings: Settings, is_early: IsEarly) -> Ledger | None:
    """The index's latest checkpoint that is early enough."""
    with suppress(NoSuchPool, BadArchive), open_index(settings) as index:
        for checkpoint in checkpoints.newest_first(index, is_early, full=False) if is_in_log(settings, index) else ():
            with suppress(BadSnapshot):
                return unpack(*checkpoints.read(index, checkpoint), remember_commands=False)
    return None


def require_in_log(settings: Settings, archive: Archive) -> None:
    if not is_in_log(settings, archive):
        raise LogLost(f"Kafka has lost or changed decision {archive.sequence}, which is archived")


def is_in_log(settings: Settings, archive: Archive) -> bool:
    """Whether it ends with a decision of the pool's present log, or is empty."""
    last = archive.head.last
    return last is None or digest(blocking.run(_decision(settings, last.last))) == last.sha256


async def _decision(settings: Settings, sequence: int) -> bytes:
    async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10) as reader:
        decisions = DecisionReader(reader, settings)
        with suppress(Removed):
            await decisions.find(sequence)
            async with aclosing(decisions.read_to(max_records=1)) as batches:
                async for records in batches:
                    return records[0].value or b""
    return b""


def _stretches(archive: Archive, name: str) -> list[Stretch]:
    """Segments that follow each other make one stretch."""
    numbers = {*name_index.segments_with(archive, name), archive.count + 1}
    firsts = [archive.segment(it - 1).last + 1 if it > 1 else 1 for it in sorted(numbers) if it - 1 not in numbers]
    lasts = [archive.segment(it).last for it in sorted(numbers)[:-1] if it + 1 not in numbers]
    return list(zip(firsts, [*lasts, None], strict=True))
