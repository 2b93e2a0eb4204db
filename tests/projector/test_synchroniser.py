"""Keeping a view equal to its ledger, in a Redis that is flushed, restarted and fought over."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from allotter.errors import Unreachable
from allotter_services.local.servers import Redis
from allotter_services.projector import synchroniser as synchroniser_module
from allotter_services.projector.synchroniser import Synchroniser
from allotter_services.projector.writer import Fenced, ViewLost, Writer
from allotter_services.recovery.errors import LogLost
from allotter_services.views.comparison import differences
from allotter_services.views.connection import connect
from allotter_services.views.keys import Table
from allotter_services.views.reader import Views
from allotter_services.views.results import NoView
from tests.support.cli import nowhere
from tests.support.waiting import eventually
from tests.views.logs import Log


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path, arguments=["--save", ""]) as redis:
        yield redis


@pytest.fixture
def log(redis):
    log = Log(nowhere().model_copy(update={"redis": redis.url}))
    log.host("n1")
    return log


@pytest.fixture
async def client(log):
    async with connect(log.settings) as client:
        yield client


@pytest.fixture
async def view(log):
    async with Views(log.settings) as views:
        yield views.of()


@asynccontextmanager
async def kept(log, end=None):
    """A synchroniser whose replica is handed the log every few milliseconds, as by the agent."""

    async def feed():
        while True:
            await asyncio.sleep(0.01)
            replica.take(log.batch(replica.cursor.offset))

    replica = log.replica(end)
    async with connect(log.settings) as client, asyncio.TaskGroup() as group:
        synchroniser = Synchroniser("default", client, log.keys)
        tasks = [group.create_task(synchroniser.keep(replica)), group.create_task(feed())]
        yield synchroniser
        for task in tasks:
            task.cancel()


async def test_every_kind_of_change_reaches_the_view(log):
    room = {"members": [{"host": "n1", "claims": []}], "alternative": 0, "victims": []}
    notice = {"deadline": "2026-01-01T00:00:30Z", "reason": {"code": "drained", "message": "drained", "provider": "n1"}}
    changes = [
        lambda: log.queue("job"),
        lambda: log.decide("room.kept", name="job", **room),
        lambda: log.decide("room.dropped", name="job"),
        lambda: log.grant("job"),
        lambda: log.decide("allocation.renewed", name="job", lease_until="2026-01-02T00:00:00Z"),
        lambda: log.decide("host.draining", name="n1/gpu0"),
        lambda: log.decide("allocation.revoking", name="job", notices=[notice]),
        lambda: log.release("job"),
        lambda: log.decide("pool.configured", queues={"default": {}, "research": {"guarantee": {"gpu": "50%"}}}),
        lambda: log.reserve("first", "n1", "ads", {"cpu": 2}),
        lambda: log.reserve("second", "n1", "web", {"cpu": 2}),
        lambda: log.decide("reservation.deleted", name="first"),
        lambda: log.decide("inventory.removed", name="n1"),
        lambda: log.decide("command.ignored"),
    ]
    async with kept(log):
        for change in changes:
            await log.is_shown()
            change()
        await log.is_shown()


async def test_a_write_holds_only_the_rows_that_changed_each_once(log, client):
    log.host("n2")
    log.grant("old", "n2")
    replica = log.replica()
    writer = Writer(client, log.keys)
    writer.prepare(replica, replica.take_changes())
    for name in ("a", "b", "brief"):
        log.grant(name, "n1")
    log.release("brief")
    replica.take(log.batch(replica.cursor.offset))
    rows = writer.prepare(replica, replica.take_changes()).arguments[3:]
    assert sorted(row.split(b'"')[3] for row in rows) == [b"a", b"b", b"n1"]


async def test_half_a_command_is_never_applied(log):
    log.grant("old")
    log.release("old", last=False)
    log.grant("new")
    replica = log.replica(end=3)
    assert (replica.ledger.sequence, list(replica.ledger.allocations)) == (2, ["old"])
    replica.take(log.batch(3))
    assert (replica.ledger.sequence, list(replica.ledger.allocations)) == (4, ["new"])


async def test_a_missing_decision_is_a_fault(log):
    log.grant("lost")
    log.grant("next")
    del log.values[1]
    with pytest.raises(LogLost, match="decision 3 at offset 1, where 2 is due"):
        log.replica()


async def test_the_view_says_which_hosts_and_work_changed(log, view):
    log.host("n2")
    log.grant("ended")
    log.grant("same")
    async with kept(log):
        await log.is_shown()
        first = await view.changes(Table.HOSTS, None)
        log.grant("job", "n2")
        await log.is_shown()
        hosts = await view.changes(Table.HOSTS, first.position.sequence)
        for name in ("ended", "same"):
            log.release(name)
        log.decide("inventory.removed", name="n1")
        await log.is_shown()
        work = await view.changes(Table.ALLOCATIONS, hosts.position.sequence)
    assert (first.names, hosts.names, work.names) == ([], ["n2"], ["ended", "same"])
    assert hosts.host_removed_at <= first.position.sequence < work.host_removed_at
    assert first.build == work.build


async def test_a_view_is_whole_or_absent_while_it_is_built_under_load(log, view, monkeypatch):
    monkeypatch.setattr(synchroniser_module, "_ROWS_PER_DRAFT_STEP", 1)
    for number in range(300):
        log.grant(f"old-{number}")
    async with kept(log):
        contents, absent = None, 0
        while contents is None:
            if absent < 300:
                log.release(f"old-{absent}")
            log.grant(f"new-{absent}")
            with suppress(NoView):
                contents = await view.contents(*Table)
            absent += 1
    assert absent > 10
    assert differences(contents, log.replica(end=contents.position.sequence).ledger) == []


async def test_a_flush_is_repaired_with_no_new_decision(log, client):
    async with kept(log):
        await log.is_shown()
        await client.flushall()
        await log.is_shown()


async def test_an_evicted_table_is_repaired(log, client):
    async with kept(log):
        await log.is_shown()
        await client.delete(log.keys.rows(Table.HOSTS))
        await log.is_shown()


async def test_a_restart_from_an_older_dump_is_repaired(log, redis, client, view):
    async with kept(log) as synchroniser:
        await log.is_shown()
        await client.save()
        log.decide("host.draining", name="n1")
        await log.is_shown()
        redis.kill()
        await eventually(lambda: redis.address in (synchroniser.trouble or ""))
        with pytest.raises(Unreachable):
            await view.position()
        log.grant("while-away")
        redis.start()
        redis.wait_ready()
        await log.is_shown()


async def test_a_write_to_an_older_dump_changes_nothing(log, client):
    writer, replica = Writer(client, log.keys), log.replica()
    await writer.claim()
    earlier = await client.get(log.keys.writer)
    await writer.write(writer.prepare(replica, {}))
    await client.set(log.keys.writer, earlier)
    with pytest.raises(ViewLost):
        await writer.publish()
    assert not await client.exists(log.keys.position)


async def test_a_stale_writer_is_fenced(log, client, view):
    stale, replica = Writer(client, log.keys), log.replica()
    await stale.claim()
    await stale.write(stale.prepare(replica, replica.take_changes()))
    await stale.publish()
    log.grant("job")
    await log.show()
    with pytest.raises(Fenced):
        await stale.write(stale.prepare(replica, {Table.ALLOCATIONS: ["job"]}))
    assert differences(await view.contents(*Table), log.ledger) == []


async def test_a_new_synchroniser_never_moves_the_position_back(log, client, view):
    log.grant("job")
    await log.show()
    shown_by = await client.get(log.keys.writer)
    behind, synchroniser = log.replica(end=1), Synchroniser("default", client, log.keys)
    keeping = asyncio.create_task(synchroniser.keep(behind))

    async def claimed():
        return await client.get(log.keys.writer) != shown_by

    await eventually(claimed)
    positions = {(await view.position()).sequence for _ in range(50)}
    await eventually(lambda: (behind.take(log.batch(behind.cursor.offset)), synchroniser.trouble is None)[1])
    keeping.cancel()
    assert positions == {2}


async def test_a_view_beyond_the_end_of_the_log_is_replaced(log, caplog):
    log.grant("of-another-log")
    await log.show()
    shorter = Log(log.settings)
    shorter.host("n9")
    async with kept(shorter):
        await shorter.is_shown()
    assert "beyond the end of the log" in caplog.text
