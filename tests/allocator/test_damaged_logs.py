"""Each pool is damaged before one allocator starts on them all, beside a healthy pool."""

import pytest
from aiokafka.admin import NewPartitions

from tests.allocator.driving import Allocator, Pool, command, host, kind_of, release, request
from tests.allocator.logs import Scribe
from tests.support.waiting import wait_until


def cut_within_a_command(pool, alter=lambda decision: decision):
    scribe = Scribe(pool).record(host(cpu=2), request("big", resources={"cpu": 2}), request("a"), request("b"))
    released, first_grant, _ = scribe.decide(release("big"))
    scribe.write([released, alter(first_grant)])


def cut_within_a_command_that_was_decided_otherwise(pool):
    cut_within_a_command(pool, lambda decision: decision | {"engine": "0"})


def first_decisions_removed(pool):
    Scribe(pool).record(host(), request("a"))
    pool.delete_records(pool.topics.decisions, before=1)


def undecided_command_removed(pool):
    Scribe(pool).record(host())
    pool.send(request("lost"), request("kept"))
    pool.delete_records(pool.topics.commands, before=2)


def commands_topic_replaced(pool):
    Scribe(pool).record(host(), request("a"), request("b"))
    pool.delete_topics(pool.topics.commands)
    pool.create()


def replace_commands(pool, *values):
    """As when a broker loses the end of its log, and then gives the same offsets out again."""
    pool.delete_topics(pool.topics.commands)
    pool.create().send(*values)


def offsets_reused(pool):
    Scribe(pool).record(first := host(), request("a"))
    replace_commands(pool, first, command("host.drain", name="n1"), request("b"))


def offsets_reused_by_the_last_command_sent_again(pool):
    Scribe(pool).record(first := host(), request("a"), last := request("b"))
    replace_commands(pool, first, command("host.drain", name="n1"), last)


def offsets_reused_by_an_unreadable_record(pool):
    Scribe(pool).record(b"one", b"two")
    replace_commands(pool, host(), b"two")


def offsets_reused_after_the_clock_went_back(pool):
    scribe = Scribe(pool)
    decisions = scribe.decide(first := host(), request("a"), last := request("b"))
    scribe.write([decision | {"time": "2200-01-01T00:00:00Z"} for decision in decisions])
    replace_commands(pool, first, command("host.drain", name="n1"), last)


def offsets_reused_behind_a_snapshot(pool):
    Scribe(pool).record(first := host(), request("a")).snapshot()
    replace_commands(pool, first, request("b"))


def offsets_reused_behind_a_snapshot_and_no_decision(pool):
    offsets_reused_behind_a_snapshot(pool)
    pool.delete_records(pool.topics.decisions, before=-1)


def offsets_reused_behind_a_released_snapshot_and_no_decision(pool):
    Scribe(pool).record(first := host(), request("a")).snapshot(cause=None)
    pool.delete_records(pool.topics.decisions, before=-1)
    replace_commands(pool, first, request("b"))


def ends_with_an_unreadable_record(pool):
    Scribe(pool).record(host(), b"not JSON")


def ends_with_a_repeat(pool):
    Scribe(pool).record(first := host(), first)


def ends_after_the_clock_went_back(pool):
    scribe = Scribe(pool)
    scribe.write([decision | {"time": "2200-01-01T00:00:00Z"} for decision in scribe.decide(host(), request("a"))])


def ends_with_a_released_snapshot_and_no_decision(pool):
    Scribe(pool).record(host(), request("a")).snapshot(cause=None)
    pool.delete_records(pool.topics.decisions, before=-1)


def decision_missing(pool):
    scribe = Scribe(pool)
    scribe.write(scribe.decide(host(), request("a"), request("b"))[::2])


def stray_record(pool):
    pool.send(b"hello", topic=pool.topics.decisions)


def second_partition(pool):
    pool.administer(lambda admin: admin.create_partitions({pool.topics.commands: NewPartitions(2)}))


def history_removed_behind_a_snapshot(pool):
    Scribe(pool).record(host(cpu=2), request("a")).snapshot().record(request("b"))
    pool.delete_records(pool.topics.decisions, before=2)
    pool.delete_records(pool.topics.commands, before=3)


REUSED = "is not the command that was decided there"
HARMLESS = [
    ends_with_an_unreadable_record,
    ends_with_a_repeat,
    ends_after_the_clock_went_back,
    ends_with_a_released_snapshot_and_no_decision,
]
FATAL = {
    offsets_reused: REUSED,
    offsets_reused_by_the_last_command_sent_again: REUSED,
    offsets_reused_by_an_unreadable_record: REUSED,
    offsets_reused_after_the_clock_went_back: REUSED,
    offsets_reused_behind_a_snapshot: REUSED,
    offsets_reused_behind_a_snapshot_and_no_decision: REUSED,
    offsets_reused_behind_a_released_snapshot_and_no_decision: REUSED,
    cut_within_a_command_that_was_decided_otherwise: "deciding that again does not give the decisions recorded from 5",
    first_decisions_removed: "retention has removed the first decisions",
    undecided_command_removed: "retention has removed offsets 1 to 1",
    commands_topic_replaced: "but commands up to 2 are decided",
    decision_missing: "has decision 3 at offset 1, where 2 is due",
    stray_record: "is not a decision",
    second_partition: "has 2 partitions",
}


@pytest.fixture(scope="module")
def pools(module_settings):
    damages = [*FATAL, *HARMLESS, cut_within_a_command, history_removed_behind_a_snapshot]
    pools = {damage: Pool(module_settings, damage.__name__).create() for damage in damages}
    for damage, pool in pools.items():
        damage(pool)
    return pools


@pytest.fixture(scope="module")
def allocator(pools, module_settings, tmp_path_factory):
    allocator = Allocator(module_settings, tmp_path_factory.mktemp("allocator"))
    allocator.start()
    yield allocator
    allocator.kill()


@pytest.mark.parametrize("damage", FATAL, ids=lambda damage: damage.__name__)
def test_a_pool_whose_log_cannot_be_trusted_stops_and_says_why(damage, pools, allocator):
    pool = pools[damage]
    wait_until(lambda: allocator.has_role("stopped", pool.name))

    line, *_ = (line for line in allocator.logged("stopped serving") if line["pool"] == pool.name)
    assert FATAL[damage] in line["message"]
    assert line["level"] == "error"
    assert allocator.metric("allotter_commands_total", pool=pool.name) == 0


@pytest.mark.parametrize("ending", HARMLESS, ids=lambda ending: ending.__name__)
def test_a_log_that_lost_nothing_is_served(ending, pools, allocator):
    assert kind_of(pools[ending].ask(request("next"))[0]) == "allocation.granted"


def test_stopped_pools_fail_readiness_but_stop_no_other_pool(served, allocator):
    assert kind_of(served.ask(host(), request("a"))[1]) == "allocation.granted"
    wait_until(lambda: " is stopped: " in allocator.get("/readyz").text)
    assert (allocator.get("/readyz").status_code, allocator.get("/healthz").status_code) == (503, 200)


def test_a_log_that_ends_within_a_command_is_completed(pools, allocator):
    pool = pools[cut_within_a_command]
    pool.ask(request("c"))

    assert [decision["subject"] for decision in pool.decisions()[4:]] == ["big", "a", "b", "c"]
    pool.assert_sound()


def test_retention_may_remove_what_a_snapshot_covers(pools, allocator):
    (reply,) = pools[history_removed_behind_a_snapshot].ask(request("c"))

    assert (reply["id"], kind_of(reply)) == ("4", "allocation.queued")
