"""Budgets, and the longest duration."""

import pytest

from tests.core.driver import Pool, at


def budgeted(hours=10, per="day"):
    lab = {"budget": {"hours": {"gpu": hours}, "per": per}, "queues": {"a": {}, "b": {}}}
    return Pool(queues={"lab": lab, "other": {}}).with_host({"gpu": 8, "cpu": 8})


def test_it_binds_the_queues_beneath_and_what_is_released_early_comes_back():
    pool = budgeted()
    pool.run("a", {"gpu": 2}, queue="lab.a", duration="4h")
    reason = pool.queue("b", {"gpu": 1}, queue="lab.b", duration="4h").reason
    assert (
        reason.items()
        >= {"code": "queue_budget", "queue": "lab", "needed": 4, "left": 2, "renews_at": at("1d")}.items()
    )
    assert pool.after("3h").release("a").names("granted") == ["b"]


def test_work_with_no_duration_starts_while_anything_is_left_and_is_never_ended():
    pool = budgeted()
    pool.run("a", {"gpu": 2}, queue="lab.a")
    assert pool.after("299m").probe({"gpu": 1}, queue="lab.a").kind == "granted"
    assert pool.after("1m").queue("b", {"gpu": 1}, queue="lab.a").code == "queue_budget"
    pool.run("no-gpu", {"cpu": 1}, queue="lab.a")
    assert pool.until("1d") == ["granted b"]


def test_a_request_that_waits_for_its_budget_holds_no_room_and_blocks_no_other():
    pool = budgeted()
    pool.run("busy", {"gpu": 8}, queue="other")
    pool.queue("long", {"gpu": 8}, queue="lab.a", duration="2h")
    pool.queue("open", {"gpu": 8}, queue="lab.a")
    assert pool.after("10m").release("busy").names("granted") == ["open"]


@pytest.mark.parametrize(("per", "renews"), [("day", "1d"), ("week", "4d"), ("month", "31d")])
def test_a_period_is_of_utc_and_a_week_starts_on_monday(per, renews):
    pool = budgeted(1, per)
    pool.run("a", {"gpu": 1}, queue="lab.a", duration="1h")
    assert pool.queue("b", {"gpu": 1}, queue="lab.a", duration="1h").reason["renews_at"] == at(renews)
    assert pool.until(renews) == ["revoked a", "granted b"]


def test_a_period_cuts_the_work_that_crosses_it():
    pool = budgeted()
    pool.after("22h").run("a", {"gpu": 1}, queue="lab.a", duration="5h")
    assert pool.probe({"gpu": 8}, queue="lab.a", duration="2h").reason["left"] == 8
    assert pool.after("10h").probe({"gpu": 8}, queue="lab.a", duration="2h").reason["left"] == 7


def test_a_new_budget_counts_what_was_used_before_it():
    pool = budgeted()
    pool.run("a", {"gpu": 3}, queue="other", duration="1h")
    pool.after("2d").send("queue.configure", {"name": "other", "budget": {"hours": {"gpu": 4}, "per": "month"}})
    assert pool.probe({"gpu": 1}, queue="other", duration="2h").reason["left"] == 1


def test_no_one_is_evicted_for_a_request_that_its_budget_keeps_back():
    pool = budgeted()
    pool.run("low", {"gpu": 8}, queue="lab.a", duration="1h")
    assert pool.request("high", {"gpu": 1}, queue="lab.a", duration="3h", priority=1).story == ["queued high"]


def test_the_shortest_max_duration_above_a_request_binds_and_is_its_default():
    pool = Pool(queues={"lab": {"max_duration": "1h", "queues": {"a": {"max_duration": "2d"}}}}).with_host({"cpu": 4})
    assert pool.run("a", {"cpu": 1}, queue="lab.a").data["ends_at"] == at("1h")
    refused = pool.request("b", {"cpu": 1}, queue="lab.a", duration="61m")
    assert (refused.outcome, refused.reason["queue"]) == ("rejected duration_too_long", "lab")
    assert "ends_at" not in pool.adopt("old", {"n1": {"cpu": 1}}, queue="lab.a").data


def test_nor_for_one_whose_budget_would_run_out_during_the_grace():
    pool = budgeted(hours=8)
    pool.run("low", {"gpu": 8}, queue="lab.a")
    assert pool.after("3590s").request("high", {"gpu": 1}, queue="lab.a", priority=1).story == ["queued high"]
