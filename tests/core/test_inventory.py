"""Reports, removals, silence, and the adoption of work that already runs."""

import pytest

from tests.core.driver import Pool, at


def cards(*names, unhealthy=()):
    return [{"name": name, "resources": {"gpu": 1}, "healthy": name not in unhealthy} for name in names]


def test_a_report_is_the_whole_state_and_an_unchanged_one_is_accepted_too():
    pool = Pool().with_host({"cpu": 4, "gpu": 1}, traits=["AVX"])
    assert [pool.report("n1", {"cpu": 4}).kind for _ in range(2)] == ["inventory.updated"] * 2
    assert pool.probe({"gpu": 1}).code == pool.probe({"cpu": 1}, where={"traits": ["AVX"]}).code == "never_fits"


@pytest.mark.parametrize(("generation", "total"), [(6, 4), (7, 8), (8, 8), (None, 8)])
def test_only_a_lower_generation_is_ignored(generation, total):
    pool = Pool().with_host({"cpu": 4}, generation=7)
    answer = pool.report("n1", {"cpu": 8}, generation=generation)
    assert (pool.total("cpu"), answer.outcome == "ignored stale_report") == (total, total == 4)


def test_a_new_or_larger_host_serves_those_who_wait_even_if_they_never_fitted():
    pool = Pool()
    assert pool.queue("a b", {"cpu": 4}).code == "never_fits"
    assert pool.report("n1", {"cpu": 4}).story == ["granted a"]
    assert pool.report("n1", {"cpu": 8}).story == ["granted b"]


@pytest.mark.parametrize(
    ("change", "provider"),
    [
        ({"children": cards("b")}, "n1/a"),
        ({"children": cards("a", "b", unhealthy="a")}, "n1/a"),
        ({"children": cards("a", "b"), "healthy": False}, "n1"),
    ],
)
def test_a_lost_provider_revokes_the_whole_gang_at_once(change, provider):
    pool = Pool().with_host(children=cards("a", "b")).with_host(children=cards("a"))
    granted = pool.run("gang", {"gpu": 1}, count=2, max_per_host=1, preemptible=False)
    revoked = pool.report("n1", **change).about("gang")
    assert (revoked.outcome, revoked.reason["provider"]) == ("revoked provider_lost", provider)
    assert revoked.data["members"] == granted.data["members"]


def test_a_lost_device_spares_the_work_on_the_others():
    pool = Pool().with_host(children=cards("a", "b"))
    pool.run("on-a on-b", {"gpu": 1})
    assert pool.report("n1", children=cards("b")).story == ["revoked on-a"]


def test_capacity_that_shrinks_revokes_nothing_and_grants_nothing_until_there_is_room():
    pool = Pool().with_host({"cpu": 8})
    pool.run("a b", {"cpu": 4})
    assert pool.report("n1", {"cpu": 4}).story == []
    pool.queue("c", {"cpu": 1})
    assert pool.release("a").story == ["released a"]
    assert pool.release("b").story == ["released b", "granted c"]


def test_the_operators_labels_outlive_reports_and_removal_forgets_everything():
    pool, team = Pool().with_host({"cpu": 4}, generation=9), {"labels": {"team": ["ml"]}}
    pool.queue("a", {"cpu": 1}, where=team)
    assert pool.send("host.configure", {"name": "n1", "labels": {"team": "ml"}}).story == ["granted a"]
    pool.report("n1", {"cpu": 8}, labels={"team": "web"})
    assert pool.probe({"cpu": 1}, where=team).kind == "granted"
    pool.drain("n1")
    assert pool.remove("n1").about("a").outcome == "revoked provider_lost"
    pool.report("n1", {"cpu": 4}, generation=1)
    assert (pool.probe({"cpu": 1}).kind, pool.probe({"cpu": 1}, where=team).kind) == ("granted", "denied")


def test_a_silent_host_keeps_its_work_takes_no_more_and_accepts_any_generation():
    pool = Pool().with_host({"cpu": 4}, ttl="1m", generation=9)
    pool.run("a", {"cpu": 1})
    pool.after("59s").report("n1", {"cpu": 4}, ttl="1m", generation=9)
    assert pool.tick("59s").names("host.silent") == []
    silence = pool.tick("1s")
    assert (silence.names("host.silent"), silence.story) == (["n1"], [])
    assert pool.queue("b", {"cpu": 1}).code == "unavailable"
    assert pool.report("n1", {"cpu": 4}, generation=1).story == ["granted b"]
    assert pool.tick("1h").names("host.silent") == []


def test_adopted_work_is_granted_where_it_runs_on_the_terms_given():
    pool = Pool(queues={"lab": {}}).with_host({"gpu": 2, "gpu_memory": 16})
    adopted = pool.adopt("old", {"n1/gpu1": {"gpu": 1}}, queue="lab", lease="1m", duration="1h", metadata={"k": 1})
    assert (adopted.kind, adopted.taken) == ("granted", {"n1/gpu1": {"gpu": 1, "gpu_memory": 16}})
    assert [adopted.data[field] for field in ("lease_until", "ends_at", "metadata")] == [at("1m"), at("1h"), {"k": 1}]
    assert pool.queues("used")["lab"] == {"gpu": 1, "gpu_memory": 16}
    assert pool.probe({"gpu": 1}, queue="lab").providers == ["n1/gpu0"]


@pytest.mark.parametrize(
    "claims",
    [
        {"n1": {"cpu": 3}},
        {"n1": {"disk": 1}},
        {"n1": {"cpu": 1}, "n1/gpu0": {"gpu": 1}},
        {"n1/gpu1": {"gpu": 2}},
        {"n1/gpu7": {"gpu": 1}},
        {"n1": {"cpu": 1}, "n2": {"cpu": 1}},
        {"n9": {"cpu": 1}},
    ],
)
def test_an_adoption_that_does_not_fit_there_is_rejected_whole(claims):
    pool = Pool().with_hosts(2, {"cpu": 4, "gpu": 2})
    pool.adopt("first", {"n1": {"cpu": 2}, "n1/gpu0": {"gpu": 0.1}})
    assert pool.adopt("second", claims).kind == "rejected"
    assert list(pool.ledger.allocations) == ["first"]


def test_adopted_work_needs_the_role_of_a_reservation_to_run_in_it():
    pool = Pool().with_host({"cpu": 4}, reservations=[{"role": "ads", "resources": {"cpu": 4}}])
    assert pool.adopt("a", {"n1": {"cpu": 1}}).outcome == "rejected does_not_fit"
    assert pool.adopt("a", {"n1": {"cpu": 1}}, role="ads").claims[0]["role"] == "ads"


def test_adoption_passes_a_limit_since_the_work_already_runs():
    pool = Pool(queues={"default": {"limit": {"cpu": 1}}}).with_host({"cpu": 4})
    assert pool.adopt("old", {"n1": {"cpu": 2}}).kind == "granted"
    assert pool.probe({"cpu": 1}).code == "queue_limit"
