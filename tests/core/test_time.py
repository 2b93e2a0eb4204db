"""Leases, durations, waiting out, drains, and the notices that they give."""

import pytest

from allotter.times import parse_time
from tests.core.driver import Pool, at


@pytest.fixture
def pool():
    return Pool().with_host({"cpu": 4, "gpu": 2})


def notice(answer, name="a"):
    decided = answer.about(name)
    return decided.outcome, decided.data.get("deadline")


def test_a_lapsed_lease_gets_its_full_grace_however_late_the_next_command_comes(pool):
    assert pool.run("a", {"cpu": 4}, lease="1m").data["lease_until"] == at("1m")
    pool.queue("b", {"cpu": 4})
    assert pool.tick("59s").story == []
    assert notice(pool.tick("9m1s")) == ("revoking expired", at("10m30s"))
    assert pool.tick("29s").story == []
    assert pool.tick("1s").story == ["revoked a", "granted b"]


def test_with_no_grace_there_is_no_notice(pool):
    pool.configure(policy={"grace": 0})
    pool.run("a", {"cpu": 1}, lease="1m")
    assert pool.tick("1m").story == ["revoked a"]


def test_a_renewal_runs_the_lease_from_now_and_cancels_a_notice_of_expiry(pool):
    pool.run("a", {"cpu": 1}, lease="1m")
    renewal = pool.after("1m").renew("a")
    assert renewal.story == ["revoking a", "renewed a"]
    assert renewal.data["lease_until"] == at("2m") and not {"deadline", "members"} & renewal.data.keys()
    assert pool.tick("59s").story == []


def test_what_is_due_is_decided_before_the_command_with_its_cause_and_time(pool):
    pool.run("a", {"cpu": 4}, duration="1m")
    answer = pool.after("5m").send("allocation.renew", {"name": "a"}, id="late")
    assert [it.outcome for it in answer.all] == ["revoked expired", "rejected unknown_name"]
    assert {(it.event["causeid"], it.event["time"]) for it in answer.all} == {("late", at("5m"))}


def test_a_duration_runs_from_the_grant_and_ends_without_notice_whatever_is_renewed(pool):
    pool.run("first", {"cpu": 4}, duration="1m")
    pool.queue("a", {"cpu": 4}, duration="1m", lease="50s")
    assert pool.tick("1m").about("a").data["ends_at"] == at("2m")
    assert pool.after("40s").renew("a").data["ends_at"] == at("2m")
    assert pool.tick("20s").story == ["revoked a"]


def test_a_request_is_denied_at_its_max_wait_and_not_once_granted(pool):
    pool.run("running", {"cpu": 4}, max_wait="1s")
    pool.queue("a", {"cpu": 1}, max_wait="1m")
    assert pool.tick("59s").story == []
    denied = pool.tick("1s").about("a")
    assert (denied.outcome, denied.reason["resource"]) == ("denied max_wait", "cpu")
    assert pool.release("running").story == ["released running"]


@pytest.mark.parametrize(
    ("max_wait", "story"), [("59s", ["denied b", "revoked a"]), ("60s", ["revoked a", "granted b"])]
)
def test_deadlines_that_one_command_passes_are_taken_in_order(pool, max_wait, story):
    pool.run("a", {"cpu": 4}, duration="1m")
    pool.queue("b", {"cpu": 4}, max_wait=max_wait)
    assert pool.tick("1h").story == story


def test_time_never_runs_backwards(pool):
    pool.tick("1h")
    pool.now -= 60_000
    assert pool.run("a", {"cpu": 1}, lease="1m").data["lease_until"] == at("61m")


def test_the_engine_says_when_a_tick_would_next_decide_something(pool):
    assert pool.engine.next_due() is None
    pool.run("a", {"cpu": 1}, lease="1m", duration="1h")
    assert pool.engine.next_due() == parse_time(at("1m"))
    pool.release("a")
    assert pool.engine.next_due() is None


def test_a_drain_with_no_deadline_only_stops_placing_and_outlives_reports(pool):
    pool.run("a", {"cpu": 1})
    assert pool.drain("n1").story == pool.tick("1d").story == []
    pool.report("n1", {"cpu": 8})
    assert pool.queue("b", {"cpu": 1}).code == "unavailable"
    assert pool.resume("n1").story == ["granted b"]


def test_a_drain_gives_notice_at_once_for_its_deadline_even_to_what_is_not_preemptible(pool):
    pool.run("a", {"gpu": 1}, preemptible=False)
    assert notice(pool.drain("n1", deadline="10m")) == ("revoking drained", at("10m"))
    assert pool.tick("599s").story == []
    assert notice(pool.tick("1s")) == ("revoked drained", None)


def test_a_drain_of_one_device_leaves_the_rest_of_the_host(pool):
    pool.run("a b", {"gpu": 1, "cpu": 1})
    assert pool.drain("n1/gpu0", deadline=0).story == ["revoked a"]
    assert (pool.probe({"cpu": 1}).kind, pool.probe({"gpu": 1}).code) == ("granted", "no_capacity")


def test_a_drain_covers_what_is_beneath_its_path_and_not_what_only_starts_alike():
    pool = Pool().with_host(children=[{"name": name, "resources": {"gpu": 2}} for name in ("s1", "s10")])
    pool.adopt("a", {"n1/s1/gpu0": {"gpu": 1}})
    pool.adopt("b", {"n1/s10/gpu0": {"gpu": 1}})
    assert pool.drain("n1/s1", deadline="1m").story == ["revoking a"]
    assert pool.probe({"gpu": 1}).providers == ["n1/s10/gpu1"]


def test_only_a_resume_of_the_same_path_withdraws_a_drains_notice(pool):
    pool.run("a", {"gpu": 1}, lease="1h")
    pool.drain("n1/gpu0", deadline="10m")
    assert pool.renew("a").data["deadline"] == at("10m")
    assert pool.resume("n1").outcome == "ignored nothing_to_do"
    assert pool.drain("n1/gpu0", deadline="20m").story == []
    assert notice(pool.resume("n1/gpu0")) == ("reprieved", None)
    assert pool.tick("30m").story == []


def test_of_several_notices_the_first_due_is_in_force_and_a_withdrawal_announces_the_next(pool):
    pool.run("a", {"gpu": 1}, lease="1m")
    pool.drain("n1", deadline="20m")
    assert notice(pool.drain("n1/gpu0", deadline="10m")) == ("revoking drained", at("10m"))
    assert notice(pool.tick("1m")) == ("revoking expired", at("90s"))
    assert notice(pool.renew("a")) == ("revoking drained", at("10m"))
    assert notice(pool.resume("n1/gpu0")) == ("revoking drained", at("20m"))


def test_work_under_notice_keeps_its_resources_until_it_is_released(pool):
    pool.run("a", {"cpu": 4}, lease="1m")
    pool.after("1m").queue("b", {"cpu": 1})
    assert pool.release("a").story == ["released a", "granted b"]
    assert pool.tick("1h").story == []
