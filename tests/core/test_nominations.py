"""What becomes of room that is being cleared, and searches for victims that a first try gets wrong."""

import pytest

from tests.core.driver import Pool


def names(prefix, count):
    return " ".join(f"{prefix}{at}" for at in range(count))


def test_when_one_of_two_preemptors_is_withdrawn_the_other_keeps_only_the_victims_that_it_needs():
    pool = Pool().with_host({"cpu": 4})
    pool.run(names("low", 4), {"cpu": 1})
    pool.queue("first second", {"cpu": 2}, priority=1)
    assert len(pool.release("first").names("reprieved")) == 2
    assert pool.tick("30s").names("granted") == ["second"]


def test_the_headroom_of_a_victim_that_is_spared_goes_to_no_one_else():
    pool = Pool(queues={"default": {"limit": {"gpu": 3}}}).with_host({"gpu": 8})
    pool.run(names("low", 3), {"gpu": 1})
    pool.queue("high", {"gpu": 2}, priority=9)
    pool.queue("later", {"gpu": 1})
    assert not pool.after("5s").release("low0").names("granted")
    assert pool.tick("25s").names("granted") == ["high"]


@pytest.mark.parametrize(("preemptible", "story"), [(False, "reprieved guest"), (True, "revoking adopted")])
def test_an_adoption_in_room_that_is_being_cleared_makes_the_preemptor_plan_again(preemptible, story):
    pool = Pool(queues={"a": {"guarantee": {"gpu": 2}}, "b": {}}).with_host({"gpu": 2})
    pool.run("guest", {"gpu": 1}, queue="b")
    pool.queue("owed", {"gpu": 2}, queue="a")
    answer = pool.after("5s").adopt("adopted", {"n1/gpu1": {"gpu": 1}}, queue="b", preemptible=preemptible)
    assert story in answer.story + pool.tick().story


def test_turning_eviction_off_withdraws_the_notices():
    pool = Pool().with_host({"cpu": 1})
    pool.run("low", {"cpu": 1})
    pool.queue("high", {"cpu": 1}, priority=1)
    assert pool.configure(policy={"preempt": False}).names("reprieved") == ["low"]


def test_with_eviction_off_a_hold_takes_no_more_guests_once_they_alone_are_in_its_way():
    pool = Pool(policy={"preempt": False}).with_host({"gpu": 4})
    pool.run("service", {"gpu": 2})
    pool.queue("large", {"gpu": 4})
    pool.after("125m").run("guest", {"gpu": 2})
    pool.release("service")
    pool.queue("another", {"gpu": 2})
    assert pool.release("guest").names("granted") == ["large"]


def test_a_dearer_victim_goes_if_the_cheapest_ones_card_would_be_charged_past_the_limit():
    pool = Pool(queues={"a": {"guarantee": {"gpu": 0.5}, "limit": {"gpu": 0.5}}, "b": {}})
    pool.with_host({"gpu": 1, "gpu_memory": "80Gi"}).with_host({"gpu": 1, "gpu_memory": "16Gi"})
    pool.run("dear", {"gpu": 1}, queue="b", priority=5, where={"hosts": ["n1"]})
    pool.run("cheap", {"gpu": 1}, queue="b")
    assert pool.request("owed", {"gpu_memory": "16Gi"}, queue="a").names("revoking") == ["dear"]


def test_a_gang_does_not_spend_all_that_a_lender_can_spare_on_its_first_member():
    pool = Pool(queues={"a": {"guarantee": {"gpu": 4}}, "b": {"guarantee": {"gpu": 14}}, "c": {}})
    pool.with_hosts(9, {"gpu": 2}).run("cheap1 cheap2", {"gpu": 1}, queue="b", where={"hosts": ["n1"]})
    for host in ("n2", "n3"):
        for queue in "bc":
            pool.run(f"{queue}-{host}", {"gpu": 1}, queue=queue, priority=5, where={"hosts": [host]})
    pool.run(names("high", 12), {"gpu": 1}, queue="b", priority=9)
    victims = pool.request("gang", {"gpu": 2}, count=2, queue="a").names("revoking")
    assert sorted(victims) == ["b-n2", "b-n3", "c-n2", "c-n3"]


def test_a_port_is_reclaimed_from_among_hundreds_of_cheaper_jobs():
    pool = Pool(queues={"a": {"guarantee": {"cpu": 100}}, "b": {}}).with_host({"cpu": 300, "ports": "[1-999]"})
    pool.run("web", {"cpu": 1, "ports": "[80-80]"}, queue="b", priority=1)
    pool.run(names("small", 210), {"cpu": 1, "ports": 1}, queue="b")
    assert pool.request("owed", {"cpu": 1, "ports": "[80-80]"}, queue="a").names("revoking") == ["web"]


def test_no_work_is_ended_merely_to_be_owed_room_that_a_hold_keeps_idle():
    pool = Pool(queues={"a": {"guarantee": {"gpu": 1}}, "b": {}}).with_host({"gpu": 1}).with_host({"gpu": 4})
    pool.run("mine", {"gpu": 1}, queue="a", where={"hosts": ["n1"]})
    pool.run("theirs", {"gpu": 1}, queue="b", preemptible=False)
    pool.queue("large", {"gpu": 4}, queue="b")
    answer = pool.after("5m").request("urgent", {"gpu": 1}, queue="a", priority=1, where={"hosts": ["n2"]})
    assert (answer.code, answer.names("revoking")) == ("held", [])
