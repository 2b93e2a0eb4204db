"""Guarantees, limits, and the order in which those who wait are served."""

import pytest

from tests.core.driver import Pool


def guaranteed(**shares):
    return {name: {"guarantee": {"cpu": share}} for name, share in shares.items()}


def cpu_of(amounts):
    return {path: amount["cpu"] for path, amount in amounts.items() if amount}


@pytest.mark.parametrize(
    ("queues", "effective"),
    [
        (guaranteed(a=20, b="50%", c="3w", d="1w"), {"a": 20, "b": 40, "c": 30, "d": 10}),
        (guaranteed(a=150, b=50, c="50%", d="1w"), {"a": 75, "b": 25, "c": 0, "d": 0}),
        (guaranteed(a=0, b="10%") | {"c": {}}, {"a": 0, "b": 10}),
        ({"p": {"guarantee": {"cpu": "20%"}, "queues": guaranteed(a=30, b=10)}}, {"p": 20, "p.a": 15, "p.b": 5}),
        ({"p": {"guarantee": {"cpu": 50}, "queues": guaranteed(a=10, b="25%")}}, {"p": 50, "p.a": 10, "p.b": 10}),
        ({"p": {"queues": guaranteed(a=10, b=5)}}, {"p": 15, "p.a": 10, "p.b": 5}),
    ],
)
def test_guarantees_go_top_down_absolute_amounts_first_then_percentages_then_weights(queues, effective):
    assert cpu_of(Pool(queues=queues).with_host({"cpu": 100}).queues("guarantee")) == effective


def test_a_percent_limit_is_of_the_nearest_limit_above_or_else_of_the_pool():
    half = {"limit": {"cpu": "50%"}}
    pool = Pool(queues={"a": half, "p": {"limit": {"cpu": 40}, "queues": {"m": {"queues": {"b": half}}}}})
    assert cpu_of(pool.with_host({"cpu": 100}).queues("limit")) == {"a": 50, "p": 40, "p.m.b": 20}


def test_a_limit_follows_the_pool_and_a_looser_one_serves_who_waits():
    pool = Pool(queues={"default": {"limit": {"cpu": "50%"}}}).with_host({"cpu": 4}, traits=["here"])
    pool.queue("a b", {"cpu": 2}, count=2, where={"traits": ["here"]})
    assert pool.report("n2", {"cpu": 4}).story == ["granted a"]
    pool.report("n1", {"cpu": 8}, traits=["here"])
    assert pool.configure(queues={"default": {}}).story == ["granted b"]
    assert pool.configure(queues={"default": {"limit": {"cpu": 1}}}).story == []


@pytest.mark.parametrize(
    ("limit", "kind"), [({"gpu": 0}, "denied"), ({}, "granted"), ({"gpu": "unlimited"}, "granted")]
)
def test_a_limit_of_zero_allows_nothing_of_its_type_and_no_limit_allows_all(limit, kind):
    pool = Pool(queues={"default": {"limit": limit}}).with_host({"cpu": 1, "gpu": 1})
    assert (pool.probe({"gpu": 0.1}).kind, pool.probe({"cpu": 1}).kind) == (kind, "granted")


def test_a_parents_limit_binds_its_children_together_and_the_reason_names_it():
    pool = Pool(queues={"p": {"limit": {"cpu": 3}, "queues": {"a": {}, "b": {}}}}).with_hosts(2, {"cpu": 2})
    pool.run("a", {"cpu": 2}, queue="p.a")
    reason = pool.queue("b", {"cpu": 1}, count=2, queue="p.b").reason
    assert [reason[field] for field in ("code", "queue", "resource", "needed", "left")] == [
        "queue_limit",
        "p",
        "cpu",
        2,
        1,
    ]
    assert pool.release("a").story == ["released a", "granted b"]


def test_a_request_takes_the_device_on_which_it_stays_within_its_limit():
    pool = Pool(queues={"default": {"limit": {"gpu": 0.25}}})
    pool.with_host({"gpu": 1, "gpu_memory": "20Gi"}).with_host({"gpu": 1, "gpu_memory": "80Gi"})
    assert pool.run("a", {"gpu_memory": "20Gi"}).hosts == ["n2"]


def test_a_user_limit_binds_each_user_apart_and_all_who_name_none_together():
    pool = Pool(queues={"default": {"user_limit": {"cpu": 1}}}).with_host({"cpu": 8})
    pool.run("a", {"cpu": 1}, user="u1")
    assert pool.queue("b", {"cpu": 1}, user="u1").code == "user_limit"
    pool.run("c", {"cpu": 1}, user="u2")
    pool.run("nameless", {"cpu": 1})
    assert pool.queue("also-nameless", {"cpu": 1}).code == "user_limit"
    assert pool.release("a").story == ["released a", "granted b"]


def test_never_fits_comes_before_a_limit_a_drain_and_silence():
    pool = Pool(queues={"default": {"limit": {"cpu": 1}}}).with_host({"cpu": 4}, ttl="1s")
    pool.after("1s").drain("n1")
    assert [pool.probe({"cpu": cpu}).code for cpu in (5, 2, 1)] == ["never_fits", "queue_limit", "unavailable"]


def test_a_queue_is_confined_to_the_hosts_that_it_and_those_above_it_select():
    pool = Pool(queues={"p": {"where": {"traits": ["A"]}, "queues": {"a": {"where": {"traits": ["B"]}}}}})
    for traits in (["A"], ["B"], ["A", "B"]):
        pool.with_host({"cpu": 1}, traits=traits)
    assert pool.run("a", {"cpu": 1}, queue="p.a").hosts == ["n3"]
    assert pool.probe({"cpu": 1}, queue="p.a").kind == "denied"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "unknown_name"),
        ({"queue": "p"}, "invalid"),
        ({"queue": "p.a", "priority": 6}, "priority_too_high"),
        ({"queue": "p.b", "priority": 2}, "priority_too_high"),
    ],
)
def test_work_runs_in_leaves_at_a_priority_that_every_queue_above_allows(fields, code):
    pool = Pool(queues={"p": {"max_priority": 5, "queues": {"a": {"max_priority": 9}, "b": {"max_priority": 1}}}})
    pool.with_host({"cpu": 4}).run("fine", {"cpu": 1}, queue="p.a", priority=5)
    assert pool.request("a", {"cpu": 1}, **fields).outcome == f"rejected {code}"
    assert pool.adopt("a", {"n1": {"cpu": 1}}, **fields).outcome == f"rejected {code}"


def test_a_stopped_queue_takes_no_new_work_and_finishes_what_it_has():
    pool = Pool().with_host({"cpu": 1})
    pool.run("a", {"cpu": 1})
    pool.queue("b", {"cpu": 1})
    assert pool.configure(queues={"default": {"stopped": True}}).story == []
    assert pool.request("c", {"cpu": 1}).outcome == "rejected queue_stopped"
    assert pool.release("a").story == ["released a", "granted b"]


@pytest.mark.parametrize(
    ("queues", "words"),
    [
        ({"other": {}}, ["default", "1 live"]),
        ({"default": {"queues": {"a": {}}}}, ["default", "leaf"]),
        ({"default": {}, "p": {"guarantee": {"cpu": 4}, "queues": guaranteed(a=3, b=2)}}, ["queue p", "5 cpu", "4"]),
        (guaranteed(default="60%", b="60%"), ["120%"]),
        ({"default": {"limit": {"cpu": "1w"}}}, ["default", "weight"]),
    ],
)
def test_a_bad_tree_is_refused_whole_with_the_path_and_the_figures(queues, words):
    pool = Pool().with_host({"cpu": 4})
    pool.run("a", {"cpu": 1})
    answer = pool.configure(queues=queues, resource_types={"licence": {}})
    assert answer.kind == "rejected" and all(word in answer.reason["message"] for word in words), answer
    assert pool.probe({"licence": 1}).code == "unknown_resource"


def test_idle_guarantee_is_lent():
    assert Pool(queues=guaranteed(a=3, b=1)).with_host({"cpu": 4}).probe({"cpu": 4}, queue="b").kind == "granted"


def test_a_queue_is_served_by_priority_and_then_by_age_and_what_does_not_fit_blocks_nothing():
    pool = Pool().with_host({"cpu": 4})
    pool.run("stays", {"cpu": 1}, preemptible=False)
    pool.run("leaves", {"cpu": 3}, preemptible=False)
    for name, cpu, priority in (("old", 1, 0), ("large", 4, 9), ("young", 0.5, 0), ("last", 1, 0), ("urgent", 1, 5)):
        pool.queue(name, {"cpu": cpu}, priority=priority)
    assert pool.release("leaves").names("granted") == ["urgent", "old", "young"]


def test_the_queue_with_the_lowest_share_of_its_guarantee_goes_next_whatever_the_priorities():
    pool = Pool(queues=guaranteed(a=1, b=3) | {"none": {}})
    pool.queue("n1 n2", {"cpu": 1}, queue="none", priority=9)
    pool.queue("a1 a2 a3", {"cpu": 1}, queue="a", priority=5)
    pool.queue("b1 b2 b3 b4", {"cpu": 1}, queue="b")
    assert pool.report("host", {"cpu": 6}).names("granted") == ["a1", "b1", "b2", "b3", "a2", "b4"]


def test_a_share_is_that_of_the_type_in_which_it_is_largest():
    both = {"guarantee": {"cpu": 10, "memory": 10}}
    pool = Pool(queues={"a": both, "b": both}).with_host({"cpu": 20, "memory": 20})
    pool.run("uneven", {"cpu": 1, "memory": 6}, queue="a")
    pool.run("even", {"cpu": 5, "memory": 5}, queue="b")
    pool.queue("a", {"gpu": 1}, queue="a")
    pool.queue("b", {"gpu": 1}, queue="b")
    assert pool.report("n2", {"gpu": 1}).story == ["granted b"]


def test_shares_are_compared_from_the_top_of_the_tree_down():
    pool = Pool(queues={"p": {"guarantee": {"cpu": 4}, "queues": guaranteed(a=2, b=2)}} | guaranteed(q=4))
    pool.with_host({"cpu": 8}).run("of-a", {"cpu": 4}, queue="p.a")
    pool.run("of-q", {"cpu": 2}, queue="q")
    pool.queue("b", {"gpu": 1}, queue="p.b")
    pool.queue("q", {"gpu": 1}, queue="q")
    assert pool.report("n2", {"gpu": 1}).story == ["granted q"]
