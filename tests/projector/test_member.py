"""What Faust delivers, on a real broker. Each override in `faust_driver` has a test here that fails without it."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest
from aiokafka.errors import OffsetOutOfRangeError

from allotter import kafka
from allotter_services.projector.fetching import Cursor
from allotter_services.projector.member import Member
from tests.support.waiting import PATIENCE, eventually
from tests.views.logs import append, of_pool


class Recorder:
    def __init__(self, pool):
        self.cursor = Cursor(0)
        self.batches = []
        self.fault = None

    @property
    def values(self):
        return [record.value for batch in self.batches for record in batch.records]

    def take(self, batch):
        if batch.fault:
            self.fault, self.cursor = batch.fault, None
        elif self.cursor.advance(batch) and batch.records:
            self.batches.append(batch)

    def stop(self):
        self.cursor = None


@asynccontextmanager
async def member_of(settings):
    member = Member(settings, Recorder)
    running = asyncio.create_task(member.run())
    try:
        yield member
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running


async def test_committed_records_arrive_in_batches_and_aborted_ones_never(settings, pool):
    committed = [b"%d" % number for number in range(1000)]
    await append(settings, committed[:500])
    await append(settings, [b"aborted"], commit=False)
    await append(settings, committed[500:])
    async with member_of(settings) as member:
        recorder = await eventually(lambda: member.pools.get(pool))
        await eventually(lambda: committed[-1] in recorder.values)
    assert recorder.values == committed
    assert len(recorder.batches) < 10


async def test_the_consumer_follows_the_cursor_even_backwards(settings, pool):
    a, b, c = (letter * 2**20 for letter in (b"a", b"b", b"c"))  # a fetch each
    await append(settings, [a, b, c])
    async with member_of(settings) as member:
        recorder = await eventually(lambda: member.pools.get(pool))
        await eventually(lambda: c in recorder.values)
        recorder.cursor.offset = 1  # as if a rebalance had dropped the batches from there on
        await eventually(lambda: len(recorder.values) >= 5)
    assert b"".join(value[:1] for value in recorder.values) == b"abcbc"


async def test_a_new_pool_is_picked_up_and_one_that_cannot_be_fetched_stops_no_other(settings):
    async with member_of(settings) as member:
        await kafka.create_pool(settings, "first")
        await append(of_pool(settings, "first"), [b"a"])
        first = await eventually(lambda: member.pools.get("first"))
        await kafka.create_pool(settings, "second")
        second = await eventually(lambda: member.pools.get("second"))
        second.cursor = Cursor(1000)
        await append(of_pool(settings, "first"), [b"b"])
        await eventually(lambda: second.fault)
        await append(of_pool(settings, "first"), [b"c"])
        await eventually(lambda: b"c" in first.values)
    assert isinstance(second.fault, OffsetOutOfRangeError)
    assert (first.values, first.fault) == ([b"a", b"b", b"c"], None)


async def test_a_quiet_topic_is_reported_as_current(settings, pool):
    await append(settings, [b"a"])
    async with member_of(settings) as member:
        recorder = await eventually(lambda: member.pools.get(pool))
        await eventually(lambda: recorder.values)
        quiet_since = time.time()
        await eventually(lambda: recorder.cursor.current_at > quiet_since)
        assert recorder.cursor.offset == 2  # past the transaction's marker


async def test_a_crash_inside_faust_ends_the_member(settings, pool):
    def fail(pool):
        raise ZeroDivisionError

    with pytest.raises(RuntimeError, match="Faust stopped"):
        await asyncio.wait_for(Member(settings, fail).run(), PATIENCE)
