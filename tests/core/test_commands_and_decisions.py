"""What every command can count on, names and ids, configuration, and the commands that only ask."""

import pytest

from allotter_services.codec import checkpoints
from tests.core.driver import Pool, at


@pytest.fixture
def pool():
    return Pool().with_host({"cpu": 4})


def state_of(ledger):
    return [row for row in checkpoints.dump(ledger) if not row.keys() & {"recent", "position"}]


def test_a_decision_says_what_it_is_about_and_what_caused_it(pool):
    event = pool.after("1s").send("allocation.request", {"name": "a"}, id="r-1", source="/ci").event
    del event["data"]
    assert event == {
        "specversion": "1.0", "id": "2", "source": "/allotter/test", "type": "allotter.allocation.granted",
        "subject": "a", "time": at("1s"), "causeid": "r-1", "causesource": "/ci", "causeoffset": "1",
        "reply": True, "causelast": True, "engine": "6",
    }  # fmt: skip


def test_a_command_sent_again_points_at_its_first_reply_and_has_no_second_effect(pool):
    pool.run("old", duration="1s")
    first = pool.after("1s").send("allocation.request", {"name": "a", "resources": {"cpu": 1}}, id="same")
    pool.release("a")
    for _ in range(2):
        again = pool.send("allocation.request", {"name": "b"}, id="same")
        assert (again.outcome, again.reason["first_reply"]) == ("ignored duplicate", first.event["id"])
    assert pool.send("allocation.request", {"name": "a"}, id="same", source="/other").kind == "granted"


@pytest.mark.parametrize("value", [None, b"", b"\xff", b"[]", b"{", b'{"type": "allotter.clock.tick"}', b"[" * 10_000])
def test_a_record_that_cannot_be_read_is_answered_too(pool, value):
    assert pool.send_record(value).outcome == "rejected unreadable"


@pytest.mark.parametrize(
    ("kind", "data", "named"),
    [
        ("allocation.reqest", {"name": "x"}, "allotter.allocation.request"),
        ("allocation.request", {}, "name"),
        ("allocation.request", {"name": "x", "prority": 1}, "prority"),
        ("allocation.request", {"name": "x", "where": {"trait": ["A"]}}, "where.trait"),
        ("allocation.request", {"name": "x", "count": 0}, "count"),
        ("allocation.request", {"name": "x", "lease": "soon"}, "lease"),
        ("allocation.request", {"name": "x", "profile": "nope"}, "nope"),
        ("allocation.request", {"name": "live"}, "live"),
        ("allocation.request", {"name": "waiting"}, "waiting"),
        ("allocation.renew", {"name": "waiting"}, "waiting"),
        ("inventory.update", {"name": "n1", "children": [{"name": "a"}, {"name": "a"}]}, "children.1.name"),
        ("inventory.update", {"name": "n1", "resources": {"gpu_memory": 1}}, "gpu"),
        ("inventory.update", {"name": "n1", "resources": {"cpu": {"total": 1, "reserved": 2}}}, "reserved"),
        ("host.drain", {"name": "n1/gpu9"}, "n1/gpu9"),
        ("host.configure", {"name": "n9"}, "n9"),
        ("reservation.create", {"name": "r", "host": "n1", "resources": {}}, "role"),
        ("pool.configure", {"resource_types": {"cpu": None}}, "host n1"),
        ("pool.configure", {"resource_types": {"cpus": {}}}, "cpus"),
        ("pool.configure", {"resource_types": {"npu_memory": {"device": "npu"}}}, "npu"),
        ("clock.tick", {"by": 1}, "by"),
    ],
)
def test_a_rejection_names_the_cause_and_changes_nothing(pool, kind, data, named):
    pool.run("live", {"cpu": 4})
    pool.queue("waiting", {"cpu": 1})
    before = state_of(pool.engine.ledger)
    answer = pool.send(kind, data)
    assert [it.kind for it in answer.all] == ["rejected"] and named in answer.reason["message"], answer
    assert state_of(pool.engine.ledger) == before


def test_a_command_with_nothing_to_do_is_ignored(pool):
    answers = pool.tick(), pool.release("x"), pool.remove("n9"), pool.unreserve("r"), pool.resume("n1")
    assert {answer.kind for answer in answers} == {"ignored"}


def test_a_name_comes_back_and_an_id_never_does(pool):
    old = pool.run("a", {"cpu": 1}).data["allocation_id"]
    pool.release("a", if_id=old)
    new = pool.run("a", {"cpu": 1}).data["allocation_id"]
    assert (pool.release("a", if_id=old).kind, pool.renew("a", if_id=old).kind) == ("ignored", "rejected")
    assert (pool.release("a", if_owner="/other").kind, pool.renew("a", if_id=new).kind) == ("ignored", "renewed")


def test_each_decision_on_an_allocation_has_all_that_a_consumer_needs(pool):
    pool.configure(profiles={"p": {"resources": {"cpu": 2}}})
    pool.run("first", {"cpu": 4})
    queued = pool.queue("a", profile="p", count=2, metadata={"n": [2**70]}, lease="1h", duration="2h")
    steps = (
        pool.release("first"),
        pool.drain("n1", deadline="1m"),
        pool.resume("n1"),
        pool.renew("a"),
        pool.release("a"),
    )
    granted, *later = (answer.about("a") for answer in steps)
    assert [it.kind for it in later] == ["revoking", "reprieved", "renewed", "released"]
    for decided in (granted, *later):
        assert all(
            decided.data[it] == queued.data[it] for it in ("name", "allocation_id", "queue", "profile", "metadata")
        )
        assert (decided.data["lease_until"], decided.data["ends_at"]) == (at("1h"), at("2h"))
        assert decided.data.get("members") == (None if decided.kind == "renewed" else granted.data["members"])


def test_a_request_is_queued_once_and_a_release_withdraws_it(pool):
    pool.run("a b", {"cpu": 2})
    reason = pool.queue("c", {"cpu": 3}).reason
    assert (reason["code"], reason["resource"], reason["needed"], reason["left"]) == ("no_capacity", "cpu", 3, 0)
    assert [pool.release(name).story for name in "acb"] == [["released a"], ["released c"], ["released b"]]


def test_each_entry_of_a_configuration_replaces_only_itself_and_null_deletes_it(pool):
    pool.configure(profiles={"p": {"resources": {"cpu": 1}, "lease": 5}, "q": {}}, policy={"grace": 0})
    pool.configure(profiles={"p": {"resources": {"cpu": 2}}}, policy={"placement": "spread"})
    granted = pool.probe(profile="p")
    assert (granted.taken, "lease_until" in granted.data) == ({"n1": {"cpu": 2}}, False)
    assert (pool.probe(profile="q").kind, pool.ledger.policy.grace) == ("granted", 0)
    pool.configure(profiles={"q": None}, policy={"grace": None})
    assert (pool.probe(profile="q").kind, pool.ledger.policy.grace) == ("rejected", 30_000)


def test_a_waiting_request_keeps_what_its_profile_gave_it(pool):
    pool.configure(profiles={"p": {"resources": {"cpu": 3}}})
    pool.run("a", profile="p")
    pool.queue("b", profile="p")
    pool.configure(profiles={"p": None})
    assert pool.release("a").about("b").taken == {"n1": {"cpu": 3}}


def test_explain_gives_the_place_in_line_and_what_binds_now(pool):
    pool.run("running", {"cpu": 4}, preemptible=False)
    pool.queue("a", {"cpu": 1})
    pool.queue("urgent", {"cpu": 1}, priority=1)
    pool.configure(queues={"default": {"limit": {"cpu": 4}}})
    answer = pool.explain("a")
    assert (answer.outcome, answer.data["place"], answer.data["waiting"]) == ("request.explained queue_limit", 2, 2)
    assert (pool.explain("running").data["state"], pool.explain("nobody").kind) == ("granted", "rejected")


@pytest.mark.parametrize("grace", [0, 30])
@pytest.mark.parametrize(
    "fields",
    [
        {"resources": {"cpu": 1}},
        {"resources": {"cpu": 2}},
        {"resources": {"cpu": 2}, "wait": False},
        {"resources": {"cpu": 2}, "priority": 1},
        {"resources": {"cpu": 9}},
        {"queue": "nope"},
    ],
)
def test_a_dry_run_gives_the_answer_of_a_real_request_and_changes_nothing(pool, fields, grace):
    pool.configure(policy={"grace": grace})
    pool.run("running", {"cpu": 3})
    before = state_of(pool.engine.ledger)
    preview = pool.dry_run("a", **fields)
    assert [it.kind for it in preview.all] == ["request.previewed"] and state_of(pool.engine.ledger) == before
    real = pool.request("a", **fields)
    assert (preview.data["outcome"], preview.reason) == (real.kind, real.reason)
    assert preview.data.get("members") == real.data.get("members")
    assert preview.data.get("victims", []) == real.names("revoking") + real.names("revoked")
