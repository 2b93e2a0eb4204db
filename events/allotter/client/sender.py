"""Appending records to a pool's commands topic."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from aiokafka.producer.message_accumulator import BatchBuilder

from allotter import kafka
from allotter.client.outgoing import Record
from allotter.envelope import STRUCTURED_HEADERS, Headers
from allotter.errors import AllotterError
from allotter.kafka.connections import OUTAGE_SECONDS
from allotter.kafka.pools import require_topic
from allotter.settings import Settings


class Sender:
    """One producer for all callers. It connects on first use, and again after a failure."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topic = settings.topics().commands
        self._connecting: asyncio.Task[kafka.Producer] | None = None

    async def open(self) -> kafka.Producer:
        if self._connecting is None or (self._connecting.done() and self._connecting.exception()):
            self._connecting = asyncio.create_task(self._connect())
        return await asyncio.shield(self._connecting)

    async def aclose(self) -> None:
        connecting, self._connecting = self._connecting, None
        if connecting:
            connecting.cancel()
            (outcome,) = await asyncio.gather(connecting, return_exceptions=True)
            if isinstance(outcome, kafka.Producer):
                await kafka.stop(outcome)

    async def send(self, value: bytes | None, headers: Headers = STRUCTURED_HEADERS) -> int:
        """The record's offset, once Kafka has it. Concurrent calls share batches."""
        (await self.open()).check_size(value, headers)
        async with self._producing() as producer:
            return int((await producer.send_and_wait(self._topic, value, partition=0, headers=list(headers))).offset)

    async def send_all(self, records: Sequence[Record]) -> list[int]:
        """The records' offsets, once Kafka has them all, in order."""
        if len(records) == 1 and records[0][0]:
            return [await self.send(*records[0])]
        offsets: list[int] = []
        opened = await self.open()
        for value, headers in records:  # so that one that is too large stops them all
            opened.check_size(value, headers)
        for batch in _batches(opened, records):
            async with self._producing() as producer:
                written = await (await producer.send_batch(batch, self._topic, partition=0))
            offsets.extend(range(written.offset, written.offset + batch.record_count()))
        return offsets

    async def _connect(self) -> kafka.Producer:
        producer = kafka.new_producer(self._settings, compression_type="gzip")

        async def all_topics() -> set[str]:
            return set((await producer.client.fetch_all_metadata()).topics())

        try:
            await kafka.start(producer, self._settings)
            await require_topic(self._settings, self._topic, all_topics)
        except BaseException:
            await kafka.stop(producer)
            raise
        return producer

    @asynccontextmanager
    async def _producing(self) -> AsyncIterator[kafka.Producer]:
        producer, connection = await self.open(), self._connecting
        try:
            async with kafka.answered(self._settings, OUTAGE_SECONDS):
                yield producer
        except AllotterError:
            # After a failed batch, an idempotent producer's sequence numbers no longer match the broker's.
            if self._connecting is connection:
                await self.aclose()
            raise


def _batches(producer: kafka.Producer, records: Sequence[Record]) -> Iterator[BatchBuilder]:
    batch = producer.create_batch()
    for value, headers in records:
        # An empty batch takes a record of any size.
        while batch.append(key=None, value=value, headers=list(headers), timestamp=None) is None:
            yield batch
            batch = producer.create_batch()
    if batch.record_count():
        yield batch
