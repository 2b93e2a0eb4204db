"""Reading one topic, whose only partition is assigned by hand."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.client import ConnectionGroup
from aiokafka.errors import OffsetOutOfRangeError

from allotter.errors import AllotterError
from allotter.kafka.connections import OUTAGE_SECONDS, answered, new_consumer, started, unreachable
from allotter.kafka.pools import require_topic
from allotter.settings import Settings

POLL_SECONDS = 0.5
# Transaction markers move the position but end no poll, so a reader that is near the end looks often.
_GLANCE_SECONDS = 0.01


class Rewritten(AllotterError):
    """The topic lost records that were already read, and others have taken their offsets."""


class Trimmed(AllotterError):
    """The topic now begins after the reader's position."""


class TopicReader:
    """Offsets have gaps, so the end is tested with `position`, never with a record's offset.

    A broker can come back from a power cut with a shorter log, which then grows past the reader's position again. So
    after any new connection, the last record is read once more, and must be the same.
    """

    def __init__(self, consumer: AIOKafkaConsumer, topic: str, settings: Settings, partition: int = 0) -> None:
        self.consumer = consumer
        self.partition = TopicPartition(topic, partition)
        self._settings = settings
        self._last_fetch: int | None = None
        self._waited = 0.0
        self._last: ConsumerRecord | None = None
        self._trusted: object = None  # the connection over which `_last` is known to hold
        self._is_rereading = False

    @property
    def silence(self) -> float:
        """The seconds spent polling since Kafka last answered a fetch, even with nothing."""
        return self._waited

    async def beginning(self) -> int:
        async with answered(self._settings):
            return int((await self.consumer.beginning_offsets([self.partition]))[self.partition])

    async def end(self) -> int:
        """The offset after the last record that this reader may see now."""
        async with answered(self._settings):
            return int((await self.consumer.end_offsets([self.partition]))[self.partition])

    async def position(self) -> int:
        return int(await self.consumer.position(self.partition))

    def seek(self, offset: int) -> None:
        self.consumer.seek(self.partition, offset)
        self._last, self._trusted, self._is_rereading = None, self._connection(), False

    async def poll(
        self, seconds: float = POLL_SECONDS, max_records: int | None = None, outage: float | None = OUTAGE_SECONDS
    ) -> list[ConsumerRecord]:
        """The next records, or none after `seconds`. Unreachable once Kafka has been silent for `outage`."""
        began = time.monotonic()
        async with answered(self._settings, None):
            fetched = await self._fetch(seconds, max_records)
        last_fetch = self.consumer.last_poll_timestamp(self.partition)
        if fetched or last_fetch != self._last_fetch:
            self._last_fetch, self._waited = last_fetch, 0.0
        else:
            # A process that was suspended has not been waiting all that time.
            self._waited += min(time.monotonic() - began, 2 * seconds)
        if outage is not None and self._waited > outage:
            raise unreachable(self._settings)
        records: list[ConsumerRecord] = fetched.get(self.partition, [])
        if records and self._last:
            records = await self._continuing(self._last, records)
        if records:
            self._last = records[-1]
        return records

    async def read_to(
        self, end: int | None = None, max_records: int | None = None
    ) -> AsyncGenerator[list[ConsumerRecord]]:
        """Batches from the position to just before `end` (by default the present end), where the position is left."""
        end = await self.end() if end is None else end
        while await self.position() < end:
            records = await self.poll(_GLANCE_SECONDS, max_records)
            if await self.position() > end:
                records = [record for record in records if record.offset < end]
                self.consumer.seek(self.partition, end)
                self._last = records[-1] if records else None
            if records:
                yield records

    async def _fetch(self, seconds: float, max_records: int | None) -> Any:
        try:
            return await self.consumer.getmany(self.partition, timeout_ms=seconds * 1000, max_records=max_records)
        except OffsetOutOfRangeError:
            if (position := await self.position()) < await self.beginning():
                raise Trimmed(f"{self.partition.topic} no longer holds offset {position}") from None
            raise

    async def _continuing(self, last: ConsumerRecord, records: list[ConsumerRecord]) -> list[ConsumerRecord]:
        """These records if they are known to follow `last`. Otherwise none, and they are fetched again."""
        if self._is_rereading:
            self.consumer.seek(self.partition, last.offset)  # so that a caller who tries again fails again
            if (records[0].offset, records[0].timestamp, records[0].value) != (last.offset, last.timestamp, last.value):
                raise Rewritten(f"Kafka has lost records of {self.partition.topic}: offset {last.offset} has changed")
            self.consumer.seek(self.partition, last.offset + 1)
            self._is_rereading = False
        elif (connection := self._connection()) and connection is self._trusted:
            return records
        else:
            self.consumer.seek(self.partition, records[0].offset)
            if await self.beginning() <= last.offset:
                self.consumer.seek(self.partition, last.offset)
                self._is_rereading = True
            self._trusted = connection
        return []

    def _connection(self) -> object:
        """The one to the partition's leader. These names are private to aiokafka, which is pinned."""
        client = self.consumer._client
        return client._conns.get((client.cluster.leader_for_partition(self.partition), ConnectionGroup.DEFAULT))


@asynccontextmanager
async def open_reader(
    settings: Settings, topic: str, *, partition: int = 0, **overrides: Any
) -> AsyncIterator[TopicReader]:
    """A reader at the topic's beginning. `overrides` go to the consumer."""
    async with started(new_consumer(settings, **overrides), settings) as consumer:
        await require_topic(settings, topic, consumer.topics)
        reader = TopicReader(consumer, topic, settings, partition)
        consumer.assign([reader.partition])
        consumer.pause(reader.partition)  # most callers seek at once, so fetch nothing yet
        reader.seek(0)
        reader.seek(await reader.beginning())
        consumer.resume(reader.partition)
        yield reader
