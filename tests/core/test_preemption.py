"""Who may evict whom, with what notice, and what is kept for the one that asked."""

import pytest

from tests.core.driver import Pool, at

TEAMS = {"a": {"guarantee": {"gpu": 2}}, "b": {"guarantee": {"gpu": 2}}, "guest": {}}


@pytest.fixture
def full():
    pool = Pool(queues={"default": {}, "other": {}}).with_host({"cpu": 4})
    pool.run("low", {"cpu": 4})
    return pool


@pytest.fixture
def lent():
    """Queue b runs on all four GPUs, two of which are guaranteed to queue a."""
    pool = Pool(queues=TEAMS).with_host({"gpu": 4, "cpu": 4})
    pool.run("b1 b2 b3 b4", {"gpu": 1, "cpu": 1}, queue="b", priority=9)
    return pool


def test_a_victim_gets_notice_for_the_grace_and_ends_before_its_room_is_granted(full):
    answer = full.request("high", {"cpu": 1}, priority=1)
    assert (answer.outcome, answer.about("low").outcome) == ("queued preempting", "revoking preempted")
    assert answer.about("low").data["deadline"] == at("30s")
    assert full.renew("low").data["deadline"] == at("30s")
    assert full.tick("29s").story == []
    assert full.tick("1s").story == ["revoked low", "granted high"]
    assert full.release("high").story == ["released high"]


def test_with_no_grace_the_request_is_granted_by_its_own_command(full):
    full.configure(policy={"grace": 0})
    assert full.request("high", {"cpu": 1}, priority=1).story == ["revoked low", "granted high"]


@pytest.mark.parametrize(
    "fields", [{}, {"priority": -1}, {"priority": 1, "queue": "other"}, {"priority": 1, "wait": False}]
)
def test_only_a_higher_priority_in_the_same_queue_that_waits_may_evict(full, fields):
    assert full.request("new", {"cpu": 1}, **fields).names("revoking") == []


def test_no_one_is_evicted_unless_the_request_then_fits():
    pool = Pool().with_host({"cpu": 4})
    pool.run("low", {"cpu": 2})
    pool.run("fixed", {"cpu": 2}, preemptible=False)
    assert pool.request("high", {"cpu": 3}, priority=1).story == ["queued high"]
    assert pool.release("fixed").story == ["released fixed", "revoking low"]


def test_no_victim_is_taken_that_could_be_spared():
    pool = Pool().with_host({"cpu": 8, "gpu": 1})
    pool.run("tiny1 tiny2", {"cpu": 1}, priority=-5)
    pool.run("big", {"cpu": 6})
    pool.run("elsewhere", {"gpu": 1}, priority=-9)
    assert pool.request("high", {"cpu": 4}, priority=1).names("revoking") == ["big"]


def test_the_lowest_priority_goes_first_and_then_the_latest_grant():
    pool = Pool().with_hosts(3, {"cpu": 1})
    for name, priority in (("older", 0), ("newer", 0), ("dearer", 1)):
        pool.run(name, {"cpu": 1}, priority=priority)
    assert [pool.request(name, {"cpu": 1}, priority=5).names("revoking") for name in "xyz"] == [
        ["newer"],
        ["older"],
        ["dearer"],
    ]


def test_a_gang_evicts_for_all_its_members_or_none_and_a_victim_gang_goes_whole():
    pool = Pool(policy={"grace": 0}).with_hosts(3, {"gpu": 1})
    pool.run("pair", {"gpu": 1}, count=2)
    pool.run("fixed", {"gpu": 1}, preemptible=False)
    assert pool.request("three", {"gpu": 1}, count=3, priority=1).story == ["queued three"]
    assert pool.request("one", {"gpu": 1}, priority=1).story == ["revoked pair", "granted one"]
    assert pool.probe({"gpu": 1}).kind == "granted"


def test_a_large_gang_moves_its_members_to_spare_a_victim():
    pool = Pool(policy={"grace": 0}).with_host({"cpu": 9})
    pool.run("big", {"cpu": 9})
    pool.with_host({"cpu": 1}).run("small", {"cpu": 1})
    assert pool.request("gang", {"cpu": 1}, count=9, priority=1).story == ["revoked big", "granted gang"]


def test_the_room_is_kept_through_the_grace_what_was_free_and_what_comes_free():
    pool = Pool().with_host({"cpu": 4})
    pool.run("one", {"cpu": 1})
    pool.run("two", {"cpu": 2})
    pool.queue("high", {"cpu": 4}, priority=1)
    assert pool.queue("sneak", {"cpu": 1}, duration="1s").code == "held"
    assert pool.release("one").story == ["released one"]
    assert pool.release("two").story == ["released two", "granted high"]


def test_a_notice_is_withdrawn_when_its_request_leaves_unless_another_needs_the_room():
    pool = Pool().with_host({"cpu": 2})
    pool.run("x", {"cpu": 2})
    pool.queue("first second", {"cpu": 1}, priority=1)
    assert pool.after("10s").release("first").story == ["released first"]
    assert pool.release("second").story == ["released second", "reprieved x"]
    assert pool.tick("1m").story == []


def test_a_victim_is_reprieved_once_other_room_on_its_host_comes_free():
    pool = Pool().with_host({"gpu": 3})
    pool.run("other", {"gpu": 1}, priority=5)
    pool.run("x y", {"gpu": 1})
    assert pool.request("high", {"gpu": 2}, priority=1).names("revoking") == ["y", "x"]
    assert pool.release("other").story == ["released other", "reprieved x"]
    assert pool.tick("30s").story == ["revoked y", "granted high"]


def test_a_victim_that_renews_its_lapsed_lease_is_given_notice_of_preemption_instead():
    pool = Pool().with_host({"cpu": 1})
    pool.run("x", {"cpu": 1}, lease="1m")
    assert pool.after("1m").request("high", {"cpu": 1}, priority=1).story == ["revoking x", "queued high"]
    assert pool.after("5s").renew("x").about("x").code == "preempted"
    assert pool.tick("30s").story == ["revoked x", "granted high"]


def test_with_preempt_false_no_one_is_evicted_and_the_reason_says_so():
    pool = Pool(policy={"preempt": False}).with_host({"cpu": 1})
    pool.run("x", {"cpu": 1})
    answer = pool.request("high", {"cpu": 1}, priority=1)
    assert (answer.story, "policy.preempt" in answer.reason["message"]) == (["queued high"], True)


def test_a_request_that_would_give_up_before_the_grace_is_over_evicts_no_one(full):
    assert full.request("high", {"cpu": 1}, priority=1, max_wait="10s").story == ["queued high"]


def test_a_request_evicts_lower_priorities_to_stay_within_its_limit():
    pool = Pool(queues={"default": {"limit": {"cpu": 2}}}, policy={"grace": 0}).with_host({"cpu": 8})
    pool.run("x y", {"cpu": 1})
    assert pool.request("too-large", {"cpu": 3}, priority=1).story == ["queued too-large"]
    assert pool.request("high", {"cpu": 1}, priority=1).story == ["revoked y", "granted high"]


def test_a_queue_reclaims_up_to_its_guarantee_whatever_the_priorities(lent):
    assert [lent.request(name, {"gpu": 1}, queue="a").names("revoking") for name in "xyz"] == [["b4"], ["b3"], []]
    assert sorted(lent.tick("30s").names("granted")) == ["x", "y"]


@pytest.mark.parametrize(("queue", "resources"), [("a", {"gpu": 3}), ("a", {"cpu": 1}), ("guest", {"gpu": 1})])
def test_reclaiming_needs_a_guarantee_that_covers_the_request_and_names_a_type_of_it(lent, queue, resources):
    assert lent.request("x", resources, queue=queue, priority=99).story == ["queued x"]


def test_a_guarantee_binds_only_on_the_types_that_it_names(lent):
    assert lent.request("x", {"gpu": 1, "cpu": 2}, queue="a").names("revoking") != []


def test_a_job_that_straddles_its_queues_guarantee_is_borrowed_and_cannot_take_the_room_back():
    pool = Pool(queues=TEAMS).with_host({"gpu": 4})
    pool.run("three", {"gpu": 3}, queue="b")
    assert pool.request("x", {"gpu": 2}, queue="a").story == ["queued x", "revoking three"]
    assert pool.after("30s").request("again", {"gpu": 3}, queue="b").story[-2:] == ["granted x", "queued again"]


def test_a_queue_with_no_guarantee_gives_back_first():
    pool = Pool(queues=TEAMS).with_host({"gpu": 4})
    pool.run("visitor", {"gpu": 1}, queue="guest", priority=9)
    pool.run("b1 b2 b3", {"gpu": 1}, queue="b")
    assert pool.request("x", {"gpu": 1}, queue="a").names("revoking") == ["visitor"]


def test_a_queue_that_was_reclaimed_from_cannot_take_it_back(lent):
    lent.configure(policy={"grace": 0})
    lent.run("x y", {"gpu": 1}, queue="a")
    assert lent.request("b4", {"gpu": 1}, queue="b", priority=9).story == ["queued b4"]
    assert lent.tick("1h").story == []


def test_a_new_guarantee_is_reclaimed_for_those_who_already_wait(lent):
    lent.queue("x", {"gpu": 1}, queue="guest")
    assert lent.configure(queues=TEAMS | {"a": {}, "guest": {"guarantee": {"gpu": 1}}}).story == ["revoking b4"]


def test_requests_that_can_evict_no_one_do_not_keep_a_later_one_from_reclaiming():
    pool = Pool(queues={"a": {}, "b": {}}).with_host({"gpu": 4}, traits=["FIXED"]).with_host({"gpu": 1})
    pool.run("fixed", {"gpu": 4}, queue="b", preemptible=False)
    pool.run("borrowed", {"gpu": 1}, queue="b")
    for gpus in (2, 3, 4):
        pool.queue(f"stuck{gpus}", {"gpu": gpus}, queue="a")
    pool.queue("x", {"gpu": 1}, queue="a")
    assert pool.configure(queues={"a": {"guarantee": {"gpu": 4}}, "b": {}}).story == ["revoking borrowed"]


def test_a_waiting_request_reclaims_once_the_lender_has_more_than_its_guarantee():
    pool = Pool(queues=TEAMS).with_host({"gpu": 2}).with_hosts(2, {"gpu": 1})
    pool.run("wide", {"gpu": 2}, queue="b")
    assert pool.request("x", {"gpu": 2}, queue="a").story == ["queued x"]
    assert pool.request("narrow", {"gpu": 1}, count=2, queue="b").names("revoking") == ["wide"]


def test_a_sibling_reclaims_within_its_parents_limit():
    children = {"a": {"guarantee": {"cpu": 1}}, "b": {"guarantee": {"cpu": 1}}}
    pool = Pool(queues={"p": {"limit": {"cpu": 2}, "queues": children}}, policy={"grace": 0}).with_host({"cpu": 8})
    pool.run("b1 b2", {"cpu": 1}, queue="p.b")
    assert pool.request("x", {"cpu": 1}, queue="p.a").story == ["revoked b2", "granted x"]


def test_a_part_is_reclaimed_from_who_has_the_whole_device():
    card = {"name": "card", "resources": {"fpga": 1}, "children": [{"name": "r", "resources": {"fpga_region": 1}}]}
    pool = Pool(queues={"a": {"guarantee": {"fpga": 1}}, "b": {}}, policy={"grace": 0}).with_host(children=[card])
    pool.run("whole", {"fpga": 1}, queue="b")
    assert pool.request("part", {"fpga_region": 1}, queue="a").story == ["revoked whole", "granted part"]


def test_a_shared_provider_is_reclaimed_from_work_on_another_host():
    pool = Pool(resource_types={"licence": {}}, policy={"grace": 0}).with_host({"cpu": 1}).with_host({"gpu": 1})
    pool.report("server", {"licence": 1}, shared_with={})
    pool.run("low", {"cpu": 1, "licence": 1})
    assert pool.request("high", {"gpu": 1, "licence": 1}, priority=1).story == ["revoked low", "granted high"]


def test_a_request_whose_room_is_lost_looks_for_another():
    pool = Pool().with_hosts(2, {"cpu": 1})
    pool.run("x y", {"cpu": 1})
    pool.queue("high", {"cpu": 1}, priority=1)
    assert pool.remove("n2").story == ["revoked y", "revoking x"]
    assert pool.tick("30s").story == ["revoked x", "granted high"]


def test_what_a_victim_frees_beyond_one_request_spares_a_second_victim():
    pool = Pool().with_hosts(2, {"cpu": 4})
    pool.run("x y", {"cpu": 4})
    assert [pool.request(name, {"cpu": 2}, priority=1).names("revoking") for name in "ab"] == [["y"], []]
    assert pool.tick("30s").story == ["revoked y", "granted a", "granted b"]


def test_a_request_too_impatient_to_evict_does_not_keep_a_like_one_from_it():
    pool = Pool().with_host({"cpu": 4})
    pool.run("low", {"cpu": 2})
    pool.run("fixed", {"cpu": 2}, preemptible=False)
    pool.queue("impatient", {"cpu": 4}, priority=1, max_wait="20s")
    pool.queue("patient", {"cpu": 4}, priority=1)
    assert pool.release("fixed").names("revoking") == ["low"]


def test_the_victims_are_found_that_free_enough_and_that_their_queue_can_spare():
    pool = Pool(queues={name: {"guarantee": {"gpu": 4}} for name in "ab"}).with_host({"gpu": 8})
    pool.run("two1 two2", {"gpu": 2}, queue="b")
    pool.run("three", {"gpu": 3}, queue="b")
    pool.run("fixed", {"gpu": 1}, queue="b", preemptible=False)
    assert sorted(pool.request("x", {"gpu": 4}, queue="a").names("revoking")) == ["two1", "two2"]


def test_a_request_that_evicts_waits_for_its_victims_and_leaves_what_is_held_for_another():
    pool = Pool(queues={"default": {}, "other": {}}).with_host({"cpu": 4, "memory": 1}).with_host({"cpu": 2})
    pool.adopt("low", {"n1": {"cpu": 1}})
    pool.adopt("fixed", {"n2": {"cpu": 2}}, preemptible=False)
    pool.run("unrelated", {"memory": 1})
    pool.queue("pair", {"cpu": 2}, count=2, max_per_host=1, queue="other")
    assert pool.after("5m").request("high", {"cpu": 2}, priority=1).story == ["queued high", "revoking low"]
    assert pool.release("unrelated").story == ["released unrelated"]
    assert pool.tick("30s").story == ["revoked low", "granted high"]
