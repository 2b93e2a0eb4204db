"""Removes from Kafka what the archive holds and nobody needs at hand."""

from contextlib import suppress

from allotter import kafka
from allotter.archive import Archive
from allotter.archive.formats import digest
from allotter.decisions import Decision
from allotter.errors import NoSuchPool
from allotter.kafka.pools import delete_records
from allotter.kafka.positions import first_record, id_of
from allotter.kafka.reading import Trimmed
from allotter.settings import Settings
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery import store
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.packing import Anchor, Manifest, pack
from allotter_services.recovery.snapshots import newest_snapshot


async def trim(settings: Settings, archive: Archive, ledger: Ledger, kept: Decision) -> None:
    """Up to the decision `kept` and its command. `ledger` stands at the archive's end."""
    async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10) as reader:
        while True:
            with suppress(Trimmed):  # by another archiver
                return await _trim_to(kept, settings, reader, archive, ledger)


async def _trim_to(
    kept: Decision, settings: Settings, reader: kafka.TopicReader, archive: Archive, ledger: Ledger
) -> None:
    assert archive.head.last
    last = await first_record(reader, await kafka.seek_decision(reader, archive.sequence))
    if last and (id_of(last.value) or 0) > archive.sequence:
        return  # another archiver has gone further
    if not last or digest(last.value) != archive.head.last.sha256:
        raise LogLost(f"Kafka has lost or changed decision {archive.sequence} just now; nothing was trimmed")
    # With a snapshot, no service needs the archive in order to start.
    snapshot = await newest_snapshot(settings, reader, _check)
    if snapshot is None or snapshot.sequence + 1 < int(kept["id"]):
        with suppress(NoSuchPool):
            await store.write(settings, pack(ledger), Anchor.at(archive.sequence, last.offset, last.value))
    offset = await kafka.seek_decision(reader, int(kept["id"]))
    await delete_records(settings, settings.topics().commands, before=int(kept["causeoffset"]))
    await delete_records(settings, settings.topics().decisions, before=offset)


async def _check(packed: bytes, manifest: Manifest) -> None:
    if digest(packed) != manifest.sha256:
        raise BadSnapshot("its checksum does not match")
