"""Following a pool's decisions, from a position or as a member of a consumer group."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.structs import OffsetAndMetadata

from allotter import kafka
from allotter.archive import DecisionReader
from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.errors import AllotterError, Unreachable
from allotter.kafka.connections import OUTAGE_SECONDS, unreachable
from allotter.kafka.reading import Trimmed
from allotter.settings import Settings

_RECORDS_PER_POLL = 1000
_STEP_SECONDS = 5


async def follow_from(settings: Settings, start: int) -> AsyncGenerator[Decision]:
    topic = settings.topics().decisions
    async with kafka.open_reader(settings, topic) as reader:
        decisions, wanted = DecisionReader(reader, settings), max(start, 1)
        await decisions.find(wanted)
        while True:
            for record in await decisions.poll(max_records=_RECORDS_PER_POLL):
                decision = decode_decision(record.value or b"")
                sequence = int(decision["id"])
                if sequence > wanted:
                    raise _trimmed(topic, f"decision {wanted}", sequence)
                if sequence == wanted:
                    wanted += 1
                    yield decision


async def follow_in_group(settings: Settings, group: str, start: int) -> AsyncGenerator[Decision]:
    """A decision counts as handled once the next is asked for, so each is seen at least once."""
    partition, start_offset = TopicPartition(settings.topics().decisions, 0), await _offset_of(settings, start)
    member = kafka.new_consumer(settings, group_id=group, auto_offset_reset="earliest", heartbeat_interval_ms=1000)
    async with kafka.started(member, settings):
        member.subscribe([partition.topic])
        wanted = max(start, 1)
        while True:
            records = await _next_records(member, partition, settings)
            if records[-1].offset < start_offset:
                member.seek(partition, start_offset)
                continue
            decisions = [(decode_decision(record.value), record.offset + 1) for record in records]
            if (first := int(decisions[0][0]["id"])) > wanted:
                wanted = await _due(member, partition, settings, wanted, first)
            if first > wanted:  # Kafka's records wait until the group has had those before them from the archive
                member.seek(partition, records[0].offset)
                missed = await _missed(settings, wanted, min(first - wanted, _RECORDS_PER_POLL))
                decisions = [(decision, records[0].offset) for decision in missed]
            handled = None
            try:
                for decision, next_offset in decisions:
                    if partition not in member.assignment():  # another member carries on from the last commit
                        break
                    if (sequence := int(decision["id"])) >= start:
                        yield decision
                    wanted = max(wanted, sequence + 1)
                    handled = OffsetAndMetadata(next_offset, str(sequence + 1))
            finally:
                if handled:
                    await _commit(member, partition, handled)


async def _offset_of(settings: Settings, sequence: int) -> int:
    async with kafka.open_reader(settings, settings.topics().decisions) as reader:
        while True:
            with suppress(Trimmed):  # during the search
                return await kafka.seek_decision(reader, sequence)


async def _due(member: AIOKafkaConsumer, partition: TopicPartition, settings: Settings, wanted: int, first: int) -> int:
    """The id from `wanted` on that the group has not handled, given that Kafka's next for it is `first`."""
    async with kafka.answered(settings, OUTAGE_SECONDS):
        # Only this private call of aiokafka, which is pinned, gives a commit's metadata: the id that is due next.
        commit = (await member._coordinator.fetch_committed_offsets([partition])).get(partition)
        if commit and commit.metadata.isdecimal():
            return max(wanted, int(commit.metadata))
        if commit and commit.offset >= 0:  # set by Kafka's tools, or by version 1.0
            if commit.offset >= (await member.beginning_offsets([partition]))[partition]:
                return first
            raise _trimmed(partition.topic, f"offset {commit.offset}, where the group left off", first)
    return wanted


async def _missed(settings: Settings, start: int, count: int) -> list[Decision]:
    async with aclosing(follow_from(settings, start)) as decisions:
        return [await anext(decisions) for _ in range(count)]


def _trimmed(topic: str, what: str, first: int) -> AllotterError:
    return AllotterError(f"{topic} no longer holds {what}; the next that it has is {first}")


async def _next_records(
    member: AIOKafkaConsumer, partition: TopicPartition, settings: Settings
) -> list[ConsumerRecord]:
    """A member that stands by gets no records either, so only a question tells quiet from an outage."""
    heard = time.monotonic()
    while time.monotonic() - heard < OUTAGE_SECONDS:
        with suppress(Unreachable):
            async with kafka.answered(settings, _STEP_SECONDS):
                fetched = await member.getmany(timeout_ms=_STEP_SECONDS * 500, max_records=_RECORDS_PER_POLL)
            if fetched:
                return list(fetched[partition])
        with suppress(Unreachable):
            async with kafka.answered(settings, _STEP_SECONDS):
                await member.end_offsets([partition])
            heard = time.monotonic()
    raise unreachable(settings)


async def _commit(member: AIOKafkaConsumer, partition: TopicPartition, offset: OffsetAndMetadata) -> None:
    # A commit that is lost to a rebalance or an outage only makes the group see some decisions again.
    with suppress(KafkaError, TimeoutError):
        async with asyncio.timeout(_STEP_SECONDS):
            await member.commit({partition: offset})
