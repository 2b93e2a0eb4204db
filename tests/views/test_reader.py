"""Reading views from a real Redis."""

import asyncio

import pytest

from allotter.errors import AllotterError, Unreachable
from allotter_services.views.comparison import differences
from allotter_services.views.connection import connect
from allotter_services.views.keys import Table
from allotter_services.views.reader import Views
from allotter_services.views.results import NoView
from tests.support.cli import nowhere

AWKWARD_NAMES = ["+", "-", "(a", "[a", "a b", "a:position", "{x}", "*", '"\\', "line\nbreak", "nul\0", "é", "😀"]


async def test_a_pool_with_no_view_is_not_shown_as_empty(view):
    for read in (view.capacity(), view.page(Table.HOSTS), view.find(Table.HOSTS, "n1"), view.contents(*Table)):
        with pytest.raises(NoView, match="'default'"):
            await read


async def test_a_view_that_an_older_release_wrote_is_not_read(log, view):
    await log.show()
    async with connect(log.settings) as client:
        await client.hdel(log.keys.position, "format", "build")
    with pytest.raises(NoView, match="an older release wrote"):
        await view.capacity()
    await log.show()
    assert (await view.capacity())[1]["hosts"] == 1


async def test_pages_give_each_row_once_in_the_order_of_names(log, view):
    for name in AWKWARD_NAMES:
        log.grant(name)
    await log.show()
    pages = [await view.page(Table.ALLOCATIONS, limit=1)]
    while pages[-1].after is not None:
        pages.append(await view.page(Table.ALLOCATIONS, after=pages[-1].after, limit=1))
    assert [[row["name"] for row in page.rows] for page in pages] == [[name] for name in sorted(AWKWARD_NAMES)]
    assert {(page.total, page.position.sequence) for page in pages} == {(len(AWKWARD_NAMES), log.ledger.sequence)}


async def test_names_never_shape_a_key(log, settings):
    for name in AWKWARD_NAMES:
        log.host(name)
        log.grant(name, name)
    await log.show()
    async with connect(settings) as client:
        keys = {key.decode() async for key in client.scan_iter(f"{settings.topic_prefix}:*")}
    assert log.keys.position in keys
    assert keys <= {log.keys.writer, *log.keys.of_view()}


async def test_a_page_outlives_the_row_it_starts_after(log, view):
    for name in "abc":
        log.grant(name)
    log.release("b")
    await log.show()
    assert [row["name"] for row in (await view.page(Table.ALLOCATIONS, after="b")).rows] == ["c"]


async def test_the_largest_page_is_served_and_a_larger_refused(log, view):
    for number in range(10_001):
        log.grant(f"job-{number:05}")
    await log.show()
    assert (await view.page(Table.ALLOCATIONS, limit=10_000)).after == "job-09999"
    with pytest.raises(AllotterError, match="1 to 10000 rows"):
        await view.page(Table.ALLOCATIONS, limit=10_001)


async def test_a_row_is_found_by_name_with_its_metadata_exact(log, view):
    log.grant("job", metadata={"serial": 2**70 + 1})
    await log.show()
    assert (await view.find(Table.ALLOCATIONS, "job"))[1]["metadata"] == {"serial": 2**70 + 1}
    assert (await view.find(Table.WAITING, "job"))[1] is None
    assert (await view.find(Table.ALLOCATIONS, "not unicode \udcff"))[1] is None


async def test_a_view_says_how_long_ago_it_was_current(log, view):
    await log.show()
    assert not (await view.position()).stale
    await log.show(age=3600)
    position = await view.position()
    assert position.stale
    assert position.age_seconds == pytest.approx(3600, abs=120)


async def test_waiting_for_a_position_ends_with_how_far_the_view_is(log, view):
    await log.show()
    assert (await view.reach(1, seconds=0.1)).sequence == 1
    with pytest.raises(AllotterError, match="at decision 1, not 2"):
        await view.reach(2, seconds=0.1)


async def test_a_cancellation_is_never_lost_wherever_it_lands(log, view):
    async def read_on():
        for _ in range(50):
            await view.position()

    await log.show()
    for turns in range(20):
        await view.position()
        reading = asyncio.create_task(read_on())
        for _ in range(turns):
            await asyncio.sleep(0)
        reading.cancel()
        with pytest.raises(asyncio.CancelledError):
            await reading


async def test_the_comparison_names_each_wrong_missing_and_extra_row(log, view):
    log.grant("changed")
    log.grant("missing")
    await log.show()
    assert differences(await view.contents(*Table), log.ledger) == []
    async with connect(log.settings) as client:
        rows = log.keys.rows(Table.ALLOCATIONS)
        changed = (await client.hget(rows, "changed")).replace(b"default", b"other")
        await client.hset(rows, mapping={"changed": changed, "extra": '{"name":"extra"}'})
        await client.hdel(rows, "missing")
        await client.mset({log.keys.capacity: "{}", log.keys.queues: "[]"})
    assert differences(await view.contents(*Table), log.ledger) == [
        "capacity differs from the log",
        "queues differ from the log",
        "allocations: 'changed' differs from the log in queue",
        "allocations: 'extra' is in the view, but not in the log",
        "allocations: 'missing' is in the log, but not in the view",
    ]


async def test_an_absent_redis_is_named_without_its_password():
    address = nowhere().redis.removeprefix("redis://")
    async with Views(nowhere().model_copy(update={"redis": f"redis://:hunter2@{address}"})) as views:
        with pytest.raises(Unreachable, match=address) as raised:
            await views.of().capacity()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["127.0.0.1:1", "redis://:hunter2/x@127.0.0.1:1", "redis://127.0.0.1:1?hunter2=1"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(AllotterError, match="write a URL such as") as raised:
        Views(nowhere().model_copy(update={"redis": url}))
    assert "hunter2" not in str(raised.value)
