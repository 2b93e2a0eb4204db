"""A consumer group whose place in the decisions is trimmed away."""

from itertools import islice

import pytest
from aiokafka import TopicPartition

from allotter import AllotterError, BlockingClient, kafka
from tests.allocator.driving import host, request
from tests.allocator.logs import Scribe
from tests.support.pools import run_apart


@pytest.fixture
def take(pool):
    """Follows a log of 9 decisions as a group. The last that is taken does not count as handled."""
    Scribe(pool).record(host(), *(request(f"job-{number}") for number in range(8)))

    def take(count, start=1):
        with BlockingClient(pool.settings) as client:
            return [int(decision["id"]) for decision in islice(client.follow(start, group=pool.name), count)]

    return take


def test_a_group_is_told_of_decisions_that_it_never_saw_and_can_choose_to_go_on(pool, take):
    assert take(3) == [1, 2, 3]
    pool.delete_records(pool.topics.decisions, before=2)
    assert take(2) == [3, 4]

    pool.delete_records(pool.topics.decisions, before=5)
    with pytest.raises(AllotterError, match="no longer holds decision 4; the next that it has is 6"):
        take(1)
    assert take(1, start=6) == [6]


def test_a_new_group_is_told_too(pool, take):
    pool.delete_records(pool.topics.decisions, before=5)

    with pytest.raises(AllotterError, match="no longer holds decision 1;"):
        take(1)


def test_a_bare_offset_as_the_release_committed_it_is_honoured_and_checked(pool, take):
    async def commit():
        async with kafka.started(kafka.new_consumer(pool.settings, group_id=pool.name), pool.settings) as consumer:
            consumer.assign([partition := TopicPartition(pool.topics.decisions, 0)])
            await consumer.commit({partition: 3})

    run_apart(commit())
    assert take(1) == [4]

    pool.delete_records(pool.topics.decisions, before=5)
    with pytest.raises(AllotterError, match="no longer holds offset 3"):
        take(1)
