"""Gangs whose members differ."""

from tests.core.driver import Pool

JOB = [{"name": "launcher", "resources": {"cpu": 4}}, {"name": "worker", "count": 2, "resources": {"gpu": 2}}]


def test_members_are_in_the_order_of_the_components_and_take_the_rest_from_the_request():
    answer = Pool().with_hosts(2, {"cpu": 8, "gpu": 2}).run("job", {"cpu": 1}, components=JOB)
    assert [len(member["claims"]) for member in answer.data["members"]] == [1, 3, 3]
    assert answer.data["charge"] == {"cpu": 6, "gpu": 4}


def test_all_are_granted_or_none_and_room_for_any_component_wakes_them():
    pool = Pool().with_hosts(2, {"gpu": 2}).with_host({"cpu": 4})
    pool.run("other", {"cpu": 1})
    assert "for component launcher" in pool.queue("job", components=JOB).reason["message"]
    assert pool.ledger.used == {"cpu": 1000}
    assert pool.release("other").about("job").hosts == ["n3", "n1", "n2"]


def test_the_component_with_the_fewest_places_gets_one():
    pool = Pool().with_hosts(2, {"cpu": 4})
    parts = [{"resources": {"cpu": 4}}, {"resources": {"cpu": 1}, "where": {"hosts": ["n1"]}}]
    assert pool.run("job", components=parts).hosts == ["n2", "n1"]


def test_colocate_and_max_per_host_bind_all_members_together():
    pool = Pool().with_hosts(2, {"cpu": 8, "gpu": 8}, labels={"rack": "a"})
    pool.with_hosts(3, {"cpu": 8, "gpu": 8}, labels={"rack": "b"})
    assert sorted(pool.run("job", components=JOB, colocate="rack", max_per_host=1).hosts) == ["n3", "n4", "n5"]


def test_a_limit_binds_their_sum():
    pool = Pool(queues={"default": {"limit": {"cpu": 5}}}).with_hosts(2, {"cpu": 8, "gpu": 2})
    assert pool.queue("job", {"cpu": 1}, components=JOB).reason.items() >= {"code": "queue_limit", "needed": 6}.items()


def test_it_evicts_for_every_component_and_no_more():
    pool = Pool().with_hosts(3, {"gpu": 2}).with_host({"cpu": 8})
    pool.run("g1 g2 g3", {"gpu": 2})
    pool.run("c1 c2", {"cpu": 4})
    assert sorted(pool.request("job", components=JOB, priority=1).names("revoking")) == ["c2", "g2", "g3"]
    assert pool.tick("30s").about("job").hosts[0] == "n4"


def test_it_holds_room_as_that_comes_free():
    pool = Pool().with_hosts(2, {"cpu": 4, "gpu": 2})
    pool.run("a b", {"gpu": 2})
    pool.queue("job", components=JOB)
    pool.after("6m").release("a")
    assert pool.probe({"gpu": 1}).code == "held"
    assert pool.release("b").names("granted") == ["job"]


def test_a_component_that_could_never_fit_is_named():
    answer = Pool().with_hosts(2, {"cpu": 8, "gpu": 1}).queue("job", components=JOB)
    assert answer.code == "never_fits" and "for component worker" in answer.reason["message"]


def test_they_cannot_be_mixed_with_a_count_or_alternatives():
    pool = Pool()
    for fields in ({"count": 2}, {"alternatives": [{"resources": {"cpu": 1}}]}):
        assert pool.request("job", components=JOB, **fields).outcome == "rejected invalid"
