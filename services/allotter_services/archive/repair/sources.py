"""What is left to repair from: Kafka's records, the archive and a snapshot."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, closing, suppress

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from allotter import kafka
from allotter.archive import Archive, open_archive
from allotter.errors import NoSuchPool
from allotter.kafka.pools import describe_topic, no_such_topic
from allotter.kafka.positions import id_of
from allotter.settings import Settings
from allotter_services.archive.repair.findings import Findings
from allotter_services.archive.states import first_decision_after, state_after
from allotter_services.core.state.ledger import Ledger
from allotter_services.history import blocking
from allotter_services.recovery import store
from allotter_services.recovery.errors import BadSnapshot
from allotter_services.recovery.packing import require_readable, unpack
from allotter_services.recovery.snapshots import in_log


class Sources:
    """`archive` is all that was archived, and `agreed` as much of it as Kafka does not contradict."""

    def __init__(self, settings: Settings, findings: Findings) -> None:
        self._settings, self._findings = settings, findings
        self.archive = self.agreed = blocking.run(open_archive(settings))
        self._archived = range(0)  # the ids that are taken from the archive
        if self.archive:
            self._compare(self.archive)

    def stored_state(self) -> Ledger:
        """The later of the archive's end and the newest snapshot, whatever has become of the decisions after it."""
        snapshot = blocking.run(_newest_snapshot(self._settings))
        if self.agreed and self.agreed.sequence > snapshot.sequence:
            return state_after(self.agreed)
        return snapshot

    def decisions(self) -> Iterator[bytes]:
        """Every record that should be one, from the last command that stays archived."""
        ids = self._archived
        while self.archive and ids:
            yield from (values := self.archive.decisions_from(ids.start)[: len(ids)])
            ids = ids[len(values) :]
        for record in self.records(self._settings.topics().decisions):
            if not (ids.stop and 0 < (id_of(record.value) or 0) < ids.stop):
                yield record.value or b""

    def records(self, topic: str, partition: int = 0) -> Iterator[ConsumerRecord]:
        with closing(blocking.each_of(_batches(self._settings, topic, partition))) as records:
            yield from records

    def misplaced(self, topic: str) -> Iterator[ConsumerRecord]:
        """The records in partitions that a pool should not have."""
        if not (described := blocking.run(describe_topic(self._settings, topic))):
            raise no_such_topic(self._settings, topic)
        for partition in range(1, described.partitions):
            self._findings.note(topic, f"{topic} has {described.partitions} partitions")
            yield from self.records(topic, partition)

    def _compare(self, archive: Archive) -> None:
        """If Kafka lost archived decisions and the pool then decided otherwise, its later word stands."""
        last, start, values = 0, 0, list[bytes]()
        for record in self.records(self._settings.topics().decisions):
            if last < (sequence := id_of(record.value) or 0) <= archive.sequence:
                last = sequence
                if sequence >= start + len(values):
                    start, values = sequence, archive.decisions_from(sequence)
                if values[sequence - start] != record.value:
                    self._findings.note("archive", f"Kafka and the archive differ from decision {sequence} on")
                    self._agree_until(archive, sequence)
                    return
        if last < archive.sequence:
            self._findings.note("archive", f"Kafka has lost decision {archive.sequence}, which the archive has")
        self._agree_until(archive, archive.sequence + 1)

    def _agree_until(self, archive: Archive, sequence: int) -> None:
        count = archive.first_where(lambda it: it.last >= sequence) - 1
        self.agreed = Archive(replace(archive.head, last=archive.segment(count))) if count else None
        first = int(first_decision_after(self.agreed, archive.segment(count).time)["id"]) if self.agreed else 1
        self._archived = range(first, sequence)


async def _batches(settings: Settings, topic: str, partition: int) -> AsyncGenerator[Sequence[ConsumerRecord]]:
    async with kafka.open_reader(settings, topic, partition=partition, fetch_max_wait_ms=10) as reader:
        async for records in reader.read_to():
            yield records


async def _newest_snapshot(settings: Settings) -> Ledger:
    topics = settings.topics()
    async with kafka.open_reader(settings, topics.decisions, fetch_max_wait_ms=10) as decisions:
        with suppress(NoSuchPool):
            async with (
                kafka.open_reader(settings, topics.snapshots, fetch_max_wait_ms=10) as snapshots,
                aclosing(store.newest_first(snapshots)) as manifests,
            ):
                async for manifest in manifests:
                    with suppress(BadSnapshot):
                        require_readable(manifest.format)
                        await in_log(manifest.anchor, decisions)
                        return unpack(await store.read(snapshots, manifest), manifest)
    return Ledger()
