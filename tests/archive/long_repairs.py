"""`make archive`: every damage for which an allocator stops a pool is repaired, and a real allocator goes on."""

import pytest

from tests.allocator.driving import Allocator, host, kind_of, request
from tests.allocator.logs import Scribe
from tests.allocator.test_damaged_logs import FATAL, HARMLESS, history_removed_behind_a_snapshot
from tests.archive.pools import Written


def every_decision_removed(pool):
    Scribe(pool).record(host(), request("a"))
    pool.delete_records(pool.topics.decisions, before=-1)


def only_a_snapshot_left(pool):
    Scribe(pool).record(host(), request("a")).snapshot()
    pool.delete_records(pool.topics.decisions, before=-1)
    pool.delete_topics(pool.topics.commands)
    pool.create()


def test_each_stopped_pool_is_served_after_a_repair(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pools = []
    for damage in (*FATAL, every_decision_removed, only_a_snapshot_left):
        damage(pool := Written(settings, damage.__name__).create())
        assert "Repaired" in pool.run("pool", "repair", "--yes").stderr, pool.name
        pools.append(pool)

    with Allocator(settings, tmp_path):
        for pool in pools:
            assert kind_of(pool.ask(host("new"), request("new"))[1]) == "allocation.granted", pool.name
            assert "needs no repair" in pool.run("pool", "repair").stderr, pool.name


@pytest.mark.parametrize("ending", [*HARMLESS, history_removed_behind_a_snapshot], ids=lambda ending: ending.__name__)
def test_a_pool_that_an_allocator_serves_needs_no_repair(ending, pool):
    ending(pool)

    assert "needs no repair" in pool.run("pool", "repair").stderr
