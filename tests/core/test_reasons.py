"""A waiting request's reason names what really keeps it back."""

import pytest

from tests.core.driver import Pool, at

HALVES = {"a": {"guarantee": {"gpu": 2}}, "b": {"guarantee": {"gpu": 2}}}


@pytest.mark.parametrize(
    ("running", "asking", "words"),
    [
        ({"queue": "a", "preemptible": False}, {"queue": "a", "priority": 1}, "is not preemptible"),
        ({"queue": "a", "priority": 1}, {"queue": "a", "priority": 1}, "does not have a lower priority"),
        ({"queue": "b"}, {"queue": "a"}, "is within the guarantee of queue b"),
        ({"queue": "a"}, {"queue": "a", "priority": 1, "wait": False}, "will not wait for an eviction"),
    ],
)
def test_it_says_which_work_is_in_the_way_and_why_that_stays(running, asking, words):
    pool = Pool(queues=HALVES).with_hosts(2, {"gpu": 2})
    pool.run("running", {"gpu": 2}, where={"hosts": ["n1"]}, **running)
    reason = pool.request("asking", {"gpu": 2}, where={"hosts": ["n1"]}, **asking).reason
    assert reason["blocked_by"] == "running" and words in reason["message"]


def test_it_says_when_its_queue_is_not_owed_the_room():
    pool = Pool(queues=HALVES).with_host({"gpu": 4})
    pool.run("borrower", {"gpu": 4}, queue="b")
    assert "would take queue a past its guarantee" in pool.queue("large", {"gpu": 3}, queue="a").reason["message"]


def test_it_names_the_request_that_the_room_is_held_for_and_the_one_whose_turn_comes_first():
    pool = Pool().with_host({"cpu": 4})
    pool.run("running", {"cpu": 2})
    pool.queue("large", {"cpu": 4})
    assert pool.after("5m").queue("small", {"cpu": 1}).reason["request"] == "large"
    assert pool.explain("small").data["behind"] == "large"


def test_a_second_notice_that_falls_due_later_is_recorded_without_a_new_revoking():
    pool = Pool().with_host({"cpu": 1})
    pool.run("job", {"cpu": 1}, lease="1m")
    pool.tick("1m")
    assert [it.kind for it in pool.drain("n1", deadline="1h").all] == ["host.draining", "notices.changed"]
    assert pool.renew("job").data["deadline"] == at("61m")
