"""These write the decisions topic themselves, with the gaps that markers and aborted records leave in its offsets."""

import asyncio
import random
from contextlib import aclosing
from itertools import islice, pairwise

import pytest
from aiokafka.admin import RecordsToDelete

from allotter import AllotterError, BlockingClient, Client, kafka, limits
from allotter.envelope import encode
from allotter.kafka.connections import new_admin
from tests.support.pools import private_settings, run_apart

LAST = 600


async def append(settings, *transactions):
    """Each transaction is (ids, whether it commits)."""
    async with kafka.started(kafka.new_producer(settings, transactional_id=settings.pool), settings) as producer:
        for ids, commits in transactions:
            await producer.begin_transaction()
            for sequence in ids:
                await producer.send(settings.topics().decisions, encode({"id": str(sequence), "kept": commits}))
            await (producer.commit_transaction() if commits else producer.abort_transaction())


@pytest.fixture(scope="module")
def written(kafka_address, redis_url):
    """A log of the decisions 1 to LAST, which ends in an aborted transaction."""
    cuts = [1, *sorted(random.Random(1).sample(range(2, LAST), 11)), LAST + 1]
    transactions = []
    for first, after in pairwise(cuts):
        transactions += [(range(first, after), True), (range(after, after + first % 70 + 20), False)]
    with private_settings(kafka_address, redis_url) as settings:
        run_apart(kafka.create_pool(settings))
        run_apart(append(settings, *transactions))
        yield settings


async def take(decisions, count):
    async with aclosing(decisions):
        return [int((await anext(decisions))["id"]) for _ in range(count)]


async def test_the_search_finds_the_offset_of_any_decision_in_few_reads(written):
    async with kafka.open_reader(written, written.topics().decisions) as reader:
        offsets = [record.offset async for records in reader.read_to() for record in records]
        assert len(offsets) == LAST < offsets[-1]
        seeks = []
        reader.seek = lambda offset, seek=reader.seek: (seeks.append(offset), seek(offset))
        for sequence in [1, 2, LAST, *random.Random(2).sample(range(1, LAST), 12)]:
            seeks.clear()
            assert await kafka.seek_decision(reader, sequence) == offsets[sequence - 1]
            assert len(seeks) <= offsets[-1].bit_length() + 1


async def test_reading_to_the_end_gives_only_committed_decisions(written):
    async with kafka.open_reader(written, written.topics().decisions) as reader:
        await kafka.seek_decision(reader, 250)
        values = [record.value async for records in reader.read_to() for record in records]
        assert values == [encode({"id": str(sequence), "kept": True}) for sequence in range(250, LAST + 1)]
        await kafka.seek_decision(reader, LAST + 1)
        assert [records async for records in reader.read_to()] == []


def test_the_blocking_client_follows_from_a_position(written):
    with BlockingClient(written) as client:
        assert client.position() == LAST
        assert [decision["id"] for decision in islice(client.follow(77), 2)] == ["77", "78"]


async def test_a_follower_waits_for_a_position_that_is_not_written_yet(settings, pool):
    async with Client(settings) as client:
        assert await client.position() == 0
        following = asyncio.create_task(take(client.follow(4), 2))
        await append(settings, (range(1, 3), True), (range(3, 6), True))
        assert await following == [4, 5]


async def test_a_group_resumes_at_the_first_decision_that_it_did_not_finish(written):
    async with Client(written) as client:
        assert await take(client.follow(300, group=written.pool), 3) == [300, 301, 302]
        assert await take(client.follow(group=written.pool), 2) == [302, 303]


async def test_closing_the_client_ends_the_followers_that_were_kept_or_dropped(written):
    before = asyncio.all_tasks()
    async with Client(written) as client:
        kept = client.follow()
        await anext(kept)
        async for _ in client.follow():
            break
    await asyncio.sleep(0)  # lets cancelled tasks end
    assert asyncio.all_tasks() == before


async def test_a_follower_is_told_when_its_position_was_deleted(settings, pool):
    await append(settings, (range(1, 10), True))
    async with Client(settings) as client, kafka.open_reader(settings, settings.topics().decisions) as reader:
        async with kafka.started(new_admin(settings), settings) as admin:
            await admin.delete_records({reader.partition: RecordsToDelete(5)})
        with pytest.raises(AllotterError, match="no longer holds decision 2; the next that it has is 6"):
            await take(client.follow(2), 1)


async def test_the_largest_record_passes_and_a_larger_one_is_refused(settings, pool):
    def command(size):
        event = {"specversion": "1.0", "id": "1", "source": "/", "type": "t", "data": ""}
        return event | {"data": "x" * (size - len(encode(event)))}

    async with Client(settings) as client:
        with pytest.raises(AllotterError, match="limit"):
            await client.publish([command(100), command(limits.RECORD_BYTES + 1)])
        await client.publish([command(limits.RECORD_BYTES)])
        await client.publish([command(100), command(limits.RECORD_BYTES)])
    async with kafka.open_reader(settings, settings.topics().commands) as reader:
        records = [record async for records in reader.read_to() for record in records]
    assert [len(record.value) for record in records] == [limits.RECORD_BYTES, 100, limits.RECORD_BYTES]
    assert {record.timestamp_type for record in records} == {1}  # the broker's append time
