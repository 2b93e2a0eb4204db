"""Holds against starvation, and the backfill of what is held."""

import pytest

from tests.core.driver import Pool


def half_used(**terms):
    """One host of 4 cores. `running` has 2, and `large` has waited long enough to hold all 4."""
    pool = Pool(queues={"default": {}, "other": {}}).with_host({"cpu": 4, "memory": 4})
    pool.run("running", {"cpu": 2}, **terms)
    pool.queue("large", {"cpu": 4})
    return pool.after("5m")


def test_a_request_holds_only_after_hold_after_and_then_gets_what_comes_free():
    pool = half_used()
    pool.now -= 1
    assert pool.probe({"cpu": 1}).kind == "granted"
    assert pool.after("1ms").queue("small", {"cpu": 1}, queue="other").code == "held"
    assert pool.release("running").story == ["released running", "granted large"]


def test_a_hold_keeps_only_what_its_request_needs():
    pool = half_used().with_host({"cpu": 1})
    assert (pool.probe({"memory": 4}).hosts, pool.probe({"cpu": 1}).hosts) == (["n1"], ["n2"])


def test_a_hold_that_fell_due_in_silence_comes_before_what_ends_later():
    pool = Pool().with_host({"cpu": 4})
    pool.run("short", {"cpu": 2}, duration="10m")
    pool.run("long", {"cpu": 2}, duration="20m")
    pool.queue("large", {"cpu": 4})
    pool.queue("small", {"cpu": 2})
    assert pool.tick("10m").story == ["revoked short"]
    assert pool.tick("10m").story == ["revoked long", "granted large"]


def test_a_request_that_holds_is_still_granted_wherever_room_comes_first():
    pool = half_used()
    pool.queue("small", {"cpu": 1})
    assert pool.report("n2", {"cpu": 4}).story == ["granted large", "granted small"]


@pytest.mark.parametrize("leave", [lambda pool: pool.release("large"), lambda pool: pool.tick("1m")])
def test_a_hold_ends_with_its_request(leave):
    pool = Pool().with_host({"cpu": 4})
    pool.run("running", {"cpu": 2})
    pool.queue("large", {"cpu": 4}, max_wait="6m")
    pool.after("5m").queue("small", {"cpu": 1})
    assert leave(pool).names("granted") == ["small"]


def test_the_first_request_that_could_fit_holds_and_each_queue_has_one_hold():
    pool = Pool(queues={"default": {}, "other": {}}).with_hosts(3, {"cpu": 4})
    pool.run("a b c", {"cpu": 3}, preemptible=False)
    pool.queue("impossible", {"cpu": 5}, priority=9)
    pool.queue("oldest", {"cpu": 4})
    pool.queue("urgent", {"cpu": 4}, priority=1)
    pool.queue("theirs", {"cpu": 4}, queue="other")
    holds = [it for it in pool.tick("5m").all if it.kind == "room.kept"]
    assert [hold.name for hold in holds] == ["theirs", "urgent"]  # the queue with the lower share chooses first
    assert holds[0].hosts != holds[1].hosts


def test_holds_never_overlap_and_the_next_is_placed_when_one_is_met():
    pool = half_used()
    pool.now -= 300_000
    pool.queue("rival", {"cpu": 4}, queue="other")
    assert pool.tick("5m").names("room.kept") == ["rival"]  # its queue has the lower share
    assert pool.release("running").names("room.kept") == ["large"]


def test_a_request_that_its_limit_could_never_allow_holds_nothing():
    pool = half_used()
    assert pool.probe({"cpu": 2}, queue="other").code == "held"
    pool.configure(queues={"default": {"limit": {"cpu": 3}}, "other": {}})
    assert pool.after("1h").probe({"cpu": 2}, queue="other").kind == "granted"


def test_a_hold_keeps_headroom_under_its_limit_and_lends_it_to_work_that_ends_in_time():
    pool = Pool(queues={"default": {"limit": {"cpu": 4}}}).with_host({"cpu": 16})
    pool.run("running", {"cpu": 2}, duration="1h")
    pool.queue("large", {"cpu": 4})
    denied = pool.after("5m").probe({"cpu": 1}, duration="2h")
    assert (denied.code, denied.reason["request"]) == ("queue_limit", "large")
    assert pool.probe({"cpu": 1}, duration="10m").kind == "granted"
    assert pool.tick("55m").names("granted") == ["large"]


def test_after_hold_limit_those_that_take_a_holders_guarantee_are_its_guests():
    pool = Pool(queues={"a": {"guarantee": {"gpu": 4}}, "b": {}}).with_hosts(3, {"gpu": 4})
    pool.run("b1 b2", {"gpu": 4}, queue="b")
    pool.run("fixed", {"gpu": 1}, queue="b", preemptible=False)
    pool.run("mine", {"gpu": 1}, queue="a")
    large = pool.queue("large", {"gpu": 4}, queue="a")
    assert pool.after("125m").run("small", {"gpu": 1}, queue="a").data["lent_by"] == [large.data["allocation_id"]]
    assert sorted(pool.release("mine").names("revoking")) == ["b2", "small"]
    assert pool.tick("30s").names("granted") == ["large"]


def test_after_hold_limit_idle_room_goes_to_guests_whom_the_holder_then_evicts():
    pool = half_used()
    pool.queue("fixed", {"cpu": 2}, preemptible=False)
    pool.queue("guest", {"cpu": 2})
    assert pool.tick("119m").story == []
    assert pool.engine.next_due() == pool.now + 60_000
    granted = pool.tick("1m").about("guest")
    assert (granted.kind, granted.data["lent_by"]) == ("granted", [str(pool.ledger.waiting["large"].id)])
    assert pool.release("running").story == ["released running", "revoking guest"]
    assert pool.tick("30s").story == ["revoked guest", "granted large"]


def test_a_hold_moves_to_a_host_that_comes_to_be_ready_sooner():
    pool = Pool().with_host({"cpu": 4})
    pool.run("long", {"cpu": 4}, duration="9h")
    pool.with_host({"cpu": 4}).run("endless", {"cpu": 2})
    pool.run("brief", {"cpu": 2}, duration="1h")
    pool.queue("large", {"cpu": 4})
    pool.queue("small", {"cpu": 2})
    assert pool.after("5m").explain("large").data["holds"] == ["n1"]
    assert pool.release("endless").story == ["released endless"]
    assert pool.tick("55m").names("granted") == ["large"]


def test_a_hold_moves_off_a_host_that_is_drained():
    pool = Pool().with_hosts(2, {"cpu": 4})
    pool.run("a b", {"cpu": 3})
    pool.queue("large", {"cpu": 4})
    assert pool.after("5m").explain("large").data["holds"] == ["n1"]
    pool.drain("n1")
    assert pool.explain("large").data["holds"] == ["n2"]


@pytest.mark.parametrize(
    ("duration", "kind"), [("54m", "granted"), ("55m", "granted"), ("56m", "denied"), (None, "denied")]
)
def test_held_room_is_lent_only_to_work_that_ends_before_the_hold_can_be_met(duration, kind):
    assert half_used(duration="1h").probe({"cpu": 2}, duration=duration).kind == kind


def test_nothing_is_lent_while_the_hold_waits_on_work_with_no_duration():
    assert half_used(lease="1h").probe({"cpu": 2}, duration="1s").code == "held"


def test_work_with_no_duration_that_is_not_in_the_holds_way_does_not_stop_lending():
    pool = half_used(duration="1h")
    pool.run("endless", {"memory": 1})
    assert pool.probe({"cpu": 2}, duration="10m").kind == "granted"


def test_those_who_wait_backfill_once_the_holds_end_is_known():
    pool = Pool().with_host({"cpu": 4})
    pool.run("endless", {"cpu": 2})
    pool.run("timed", {"cpu": 2}, duration="1h")
    pool.queue("large", {"cpu": 4})
    pool.queue("too-long", {"cpu": 2}, duration="2h")
    pool.queue("short", {"cpu": 2}, duration="10m")
    assert pool.after("5m").release("endless").names("granted") == ["short"]
    assert pool.tick("55m").names("granted") == ["large"]


def test_a_hold_keeps_whichever_devices_of_its_host_come_free():
    pool = Pool().with_host({"gpu": 4})
    pool.run("a b c d", {"gpu": 1})
    pool.queue("large", {"gpu": 2})
    pool.after("5m").queue("small", {"gpu": 1})
    assert [pool.release(name).names("granted") for name in "cd"] == [[], ["large"]]


def test_a_hold_prefers_a_host_whose_work_is_known_to_end():
    pool = Pool().with_hosts(2, {"cpu": 4})
    pool.run("endless", {"cpu": 4})
    pool.run("a b", {"cpu": 2}, duration="1h")
    pool.queue("large", {"cpu": 4})
    assert pool.after("5m").explain("large").data["holds"] == ["n2"]
