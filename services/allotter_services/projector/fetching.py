"""Fetching several pools' decisions with one consumer, so that none is skipped and no pool's fault stops another."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import IllegalStateError, NoOffsetForPartitionError

from allotter_services.recovery.records import Record

_POLL_SECONDS = 0.2
_FETCH_SECONDS = 2
_QUIET_REPORT_SECONDS = 0.5
# How a fetch ends when a rebalance takes the consumer's partitions or positions away.
_INTERRUPTED = (IllegalStateError, NoOffsetForPartitionError, TimeoutError)


@dataclass(frozen=True, slots=True)
class Batch:
    """The committed records between two offsets. With none, it tells that the topic is quiet."""

    start: int
    end: int
    records: list[Record] = field(default_factory=list)
    current_at: float = 0  # when the log was seen to stop at `end`; 0 if there is more
    fault: Exception | None = None


@dataclass(slots=True)
class Cursor:
    """How far a pool's log has been taken. The consumer follows it, whatever Kafka's group offsets say."""

    offset: int
    current_at: float = 0
    sought: bool = False

    def advance(self, batch: Batch) -> bool:
        """False if the batch is not the next one, as when a rebalance dropped some. They are fetched again."""
        if batch.start != self.offset:
            self.sought = False
            return False
        self.offset, self.current_at = batch.end, max(self.current_at, batch.current_at)
        return True


Cursors = Mapping[TopicPartition, Cursor]
Batches = dict[TopicPartition, Batch]


async def fetch(consumer: AIOKafkaConsumer, cursors: Cursors) -> Batches:
    """The next batch of each partition that has something to tell."""
    if not cursors:
        await asyncio.sleep(_POLL_SECONDS)
        return {}
    try:
        async with asyncio.timeout(_FETCH_SECONDS):
            return await _fetch_together(consumer, cursors)
    except Exception as error:
        # What a failed fetch had already taken from the other partitions is lost.
        for cursor in cursors.values():
            cursor.sought = False
        return {} if isinstance(error, _INTERRUPTED) else await _find_fault(consumer, cursors, error)


async def _find_fault(consumer: AIOKafkaConsumer, cursors: Cursors, error: Exception) -> Batches:
    """An error does not always name its partition, so try each alone."""
    if len(cursors) == 1:
        return {partition: Batch(cursor.offset, cursor.offset, fault=error) for partition, cursor in cursors.items()}
    batches: Batches = {}
    for partition, cursor in cursors.items():
        batches |= await fetch(consumer, {partition: cursor})
    return batches


async def _fetch_together(consumer: AIOKafkaConsumer, cursors: Cursors) -> Batches:
    for partition, cursor in cursors.items():
        if not cursor.sought:
            cursor.sought = True
            consumer.seek(partition, cursor.offset)
    starts = {partition: await consumer.position(partition) for partition in cursors}
    fetched = await consumer.getmany(*cursors, timeout_ms=_POLL_SECONDS * 1000)
    batches = {}
    for partition, start in starts.items():
        end = await consumer.position(partition)
        batch = Batch(start, end, fetched.get(partition, []), _seen_to_end(consumer, partition, end))
        if end != start or batch.current_at > cursors[partition].current_at + _QUIET_REPORT_SECONDS:
            batches[partition] = batch
    return batches


def _seen_to_end(consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int) -> float:
    """The time of Kafka's last answer, if it said that nothing is committed from this offset on."""
    end = consumer.last_stable_offset(partition)
    return float(consumer.last_poll_timestamp(partition)) / 1000 if end is not None and offset >= end else 0
