import os
import signal

import psutil

from tests.allocator.driving import Pool, host, kind_of, release, request
from tests.support.processes import all_end
from tests.support.waiting import wait_until


def test_an_allocator_killed_inside_a_transaction_loses_and_doubles_nothing(pool, start_allocator, tmp_path):
    hold = tmp_path / "hold"
    allocator = start_allocator(program="tests.allocator.altered", env={"HOLD": str(hold)})
    first = request("first")
    pool.ask(host(cpu=100), first)
    hold.touch()
    offsets = pool.send(*(request(f"job-{number}") for number in range(150)))
    wait_until(pool.has_open_transaction)

    processes = psutil.Process(allocator.pid).children()
    allocator.process.kill()
    assert processes and all_end(processes)
    start_allocator()

    assert [kind_of(reply) for reply in pool.replies(offsets)] == ["allocation.granted"] * 99 + [
        "allocation.queued"
    ] * 51
    (again,) = pool.ask(first)
    assert again["data"]["reason"]["first_reply"] == "2"
    written = pool.records(pool.topics.decisions, isolation_level="read_uncommitted")
    assert len(written) > len(pool.decisions()), "the open transaction's records were aborted"
    pool.assert_sound()


def test_a_standby_takes_over_from_a_paused_owner_which_then_cannot_write(pool, start_allocator, tmp_path):
    hold = tmp_path / "hold"
    owner = start_allocator(program="tests.allocator.altered", env={"HOLD": str(hold)})
    pool.ask(host(cpu=1))
    standby = start_allocator()
    standby.wait_ready()
    assert standby.has_role("standby", pool.name)
    hold.touch()
    contested = pool.send(request("contested"))
    wait_until(pool.has_open_transaction)

    os.kill(owner.pid, signal.SIGSTOP)
    assert kind_of(pool.replies(contested)[0]) == "allocation.granted"
    assert standby.has_role("owner", pool.name)
    hold.unlink()
    os.kill(owner.pid, signal.SIGCONT)

    assert "ProducerFenced" in owner.wait_for_log("starting over")["message"]
    pool.ask(release("contested"), request("next"))
    pool.assert_sound()


def test_allocators_share_the_pools_and_hand_them_over_when_stopped(settings, start_allocator):
    pools = [Pool(settings, name).create() for name in ("a", "b")]
    first = start_allocator()
    for pool in pools:
        pool.ask(host(cpu=2), request("one"))

    second = start_allocator()
    wait_until(lambda: first.has_role("standby", "b") and second.has_role("owner", "b"))
    assert first.has_role("owner", "a")
    pools[1].ask(request("two"))
    second.stop()

    assert second.process.returncode == 0
    assert second.logged("stepped down")
    assert kind_of(pools[1].ask(request("three"))[0]) == "allocation.queued"
    assert not first.logged("starting over"), "its state stayed warm through both changes"
    for pool in pools:
        pool.assert_sound()


def test_without_standby_an_allocator_holds_only_its_own_pools(settings, start_allocator):
    for name in ("a", "b"):
        Pool(settings, name).create()
    allocators = [start_allocator("--no-standby"), start_allocator("--no-standby")]

    def held():
        return sorted(
            [name for name in ("a", "b") if allocator.metric("allotter_pool_role", pool=name, role="owner") is not None]
            for allocator in allocators
        )

    wait_until(lambda: held() == [["a"], ["b"]])


def test_an_allocator_serves_its_own_prefix_alone_and_forgets_a_deleted_pool(pool, start_allocator):
    foreign = Pool(pool.settings.model_copy(update={"topic_prefix": f"{pool.settings.topic_prefix}.x"})).create()
    foreign.send(host())
    allocator = start_allocator()
    pool.ask(host(), request("old"))

    pool.delete_topics(pool.topics.commands, pool.topics.decisions, pool.topics.snapshots)
    wait_until(lambda: allocator.metric("allotter_pool_role", pool=pool.name, role="owner") is None)
    (reply,) = pool.create().ask(request("old"))

    assert (reply["id"], kind_of(reply)) == ("1", "allocation.queued")
    assert foreign.decisions() == []
