"""Nothing is destroyed by omission."""

import pytest

from tests.core.driver import Pool

TREE = {"lab": {"limit": {"gpu": 4, "cpu": 8}, "max_priority": 5, "queues": {"a": {}, "b": {}}}, "prod": {}}
CARD = [{"name": "GPU-1", "resources": {"gpu": 1}}]


def configure_queue(pool, name, **fields):
    return pool.send("queue.configure", {"name": name, **fields})


@pytest.mark.parametrize(
    ("tree", "missing"),
    [({"prod": {}}, "lab"), ({"lab": {"queues": {"a": {}}}, "prod": {}}, "lab.b"), ({"lab": {}, "prod": {}}, "lab.a")],
)
def test_a_tree_that_leaves_out_a_queue_is_rejected_by_its_name(tree, missing):
    answer = Pool(queues=TREE).configure(queues=tree)
    assert (answer.outcome, answer.reason["queue"]) == ("rejected left_out", missing)


def test_null_deletes_a_queue_with_those_beneath_it_but_not_the_last():
    pool = Pool(queues=TREE)
    pool.configure(queues={"lab": None, "prod": {}})
    assert list(pool.queues("limit")) == ["prod"]
    assert pool.configure(queues={"prod": None}).outcome == "rejected invalid"


def test_one_queue_changes_only_in_the_fields_and_types_given():
    pool = Pool(queues=TREE)
    configure_queue(pool, "lab", limit={"gpus": 2})
    assert pool.queues("limit") == {"lab": {"cpu": 8, "gpu": 2}, "lab.a": {}, "lab.b": {}, "prod": {}}
    assert pool.request("x", {}, queue="lab.a", priority=6).code == "priority_too_high"
    configure_queue(pool, "lab", limit={"cpu": None}, max_priority=None)
    assert pool.queues("limit")["lab"] == {"gpu": 2}
    assert pool.request("x", {}, queue="lab.a", priority=6).kind == "queued"


def test_one_queue_is_made_beneath_a_parent_that_exists():
    pool = Pool(queues=TREE)
    assert configure_queue(pool, "lab.c", limit={"gpu": 1}).kind == "pool.configured"
    assert pool.queues("limit")["lab.c"] == {"gpu": 1}
    assert "did you mean 'lab'" in configure_queue(pool, "labs.d").reason["message"]


def test_one_queue_is_checked_with_the_whole_tree():
    pool = Pool(queues={"lab": {"guarantee": {"gpu": 2}, "queues": {"a": {}}}})
    assert configure_queue(pool, "lab.a", guarantee={"gpu": 3}).outcome == "rejected invalid"
    pool.queue("waits", {"gpu": 1}, queue="lab.a")
    assert configure_queue(pool, "lab.a.deeper").outcome == "rejected in_use"


def test_a_report_from_another_source_revokes_work_only_with_replace():
    pool = Pool()
    pool.send("inventory.update", {"name": "n1", "children": CARD}, source="/agent")
    pool.run("job", {"gpu": 1})
    assert pool.report("n1", {"gpu": 1}).outcome == "rejected other_source"
    assert pool.report("n1", {"gpu": 1}, replace=True).names("revoked") == ["job"]


def test_a_report_needs_no_replace_if_it_revokes_nothing_or_has_the_last_source():
    pool = Pool()
    pool.send("inventory.update", {"name": "n1", "children": CARD}, source="/agent")
    pool.run("job", {"gpu": 1})
    assert pool.report("n1", {"cpu": 1}, children=CARD).kind == "inventory.updated"
    assert pool.report("n1", {"cpu": 1}).names("revoked") == ["job"]


def test_several_releases_all_precede_any_grant_and_each_unknown_name_is_told():
    pool = Pool().with_host({"gpu": 1})
    pool.run("s0", {"gpu": 1})
    pool.queue("s1 s2 other", {"gpu": 1})
    answer = pool.send("allocation.release", {"names": ["s0", "typo", "s1", "s2", "s1"]})
    assert answer.story == ["released s0", "released s1", "released s2", "granted other"]
    assert (answer.kind, answer.names("ignored")) == ("released", ["typo"])


def test_an_owner_guards_each_of_several_releases():
    pool = Pool().with_host({"cpu": 2})
    pool.run("mine", {"cpu": 1})
    pool.send("allocation.request", {"name": "theirs", "resources": {"cpu": 1}}, source="/other")
    answer = pool.send("allocation.release", {"names": ["mine", "theirs"], "if_owner": "/test"})
    assert (answer.names("released"), answer.names("ignored")) == (["mine"], ["theirs"])


@pytest.mark.parametrize("data", [{}, {"names": []}, {"name": "a", "names": ["b"]}, {"names": ["a"], "if_id": "1"}])
def test_a_release_has_a_name_or_names(data):
    assert Pool().send("allocation.release", data).outcome == "rejected invalid"
