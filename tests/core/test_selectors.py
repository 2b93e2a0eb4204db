"""Tests of labels, and taints."""

import re
from random import Random

import pytest

from tests.core.driver import Pool

LABELS = {"n1": {"zone": "a", "cores": 8}, "n2": {"zone": "b", "cores": 16, "spot": True}, "n3": {"cores": "many"}}


def hosts_for(pool, **fields):
    """Every host that takes such a request."""
    found = set()
    while (answer := pool.request(f"r{len(found)}", {"cpu": 1}, wait=False, **fields)).kind == "granted":
        found.add(answer.hosts[0])
    pool.send("allocation.release", {"names": [f"r{at}" for at in range(len(found) + 1)]})
    return found


@pytest.mark.parametrize(
    ("where", "selected"),
    [
        ({"labels": {"zone": {"not_in": ["b"]}}}, "n1 n3"),
        ({"labels": {"zone": {"in": ["a", "b"], "not_in": "a"}}}, "n2"),
        ({"labels": {"spot": {"exists": True}}}, "n2"),
        ({"labels": {"spot": {"exists": False}}}, "n1 n3"),
        ({"labels": {"cores": {"above": 8}}}, "n2"),
        ({"labels": {"cores": {"below": 16}}}, "n1"),
        ({"labels": {"cores": {"above": 7, "below": 17}}}, "n1 n2"),
        ({"labels": {"zone": {"below": 1}}}, ""),
        ({"without_hosts": ["n2", "n9"]}, "n1 n3"),
        ({"any_of": [{"labels": {"zone": "a"}}, {"hosts": ["n3"]}]}, "n1 n3"),
        ({"any_of": [{"labels": {"zone": "a", "cores": 16}}, {"traits": ["x"]}]}, ""),
        ({"any_of": [{}], "labels": {"zone": "b"}}, "n2"),
    ],
)
def test_requests_and_maintenance_select_the_same_hosts(where, selected):
    pool = Pool()
    for name, labels in LABELS.items():
        pool.report(name, {"cpu": 1}, labels=labels)
    assert hosts_for(pool, where=where) == set(selected.split())
    assert {name for name, host in pool.ledger.hosts.items() if not host.mismatch(where_as_kept(pool, where))} == set(
        selected.split()
    )


def where_as_kept(pool, where):
    return pool.probe({"cpu": 1}, where=where).data["request"]["where"]


def test_a_label_that_is_ruled_out_is_on_no_device_that_is_claimed():
    cards = [{"name": model, "resources": {"gpu": 1}, "labels": {"model": model}} for model in ("A100", "T4")]
    pool = Pool().with_host(children=cards)
    assert pool.run("a", {"gpu": 1}, where={"labels": {"model": {"not_in": ["A100"]}}}).providers == ["n1/T4"]
    assert pool.probe({"gpu": 1}, where={"labels": {"model": {"not_in": ["A100"]}}}).kind == "denied"
    assert pool.probe({"gpu": 1}, where={"labels": {"model": {"exists": False}}}).code == "never_fits"


def test_a_test_with_nothing_in_it_is_rejected():
    answer = Pool().request("a", {"cpu": 1}, where={"labels": {"zone": {}}})
    assert answer.outcome == "rejected invalid" and "where.labels.zone" in answer.reason["message"]


def test_a_host_takes_only_requests_that_tolerate_each_of_its_taints():
    pool = Pool().with_host({"cpu": 4}, taints=["team=x"])
    pool.send("host.configure", {"name": "n1", "taints": ["spot"]})
    answer = pool.queue("a", {"cpu": 1}, tolerates=["team=*"])
    assert answer.code == "never_fits" and "has the taint spot" in answer.reason["message"]
    assert pool.probe({"cpu": 1}, tolerates=["*"]).kind == "granted"
    assert pool.send("host.configure", {"name": "n1", "taints": []}).names("granted") == ["a"]


def test_a_new_taint_evicts_nothing_and_no_one_is_evicted_for_a_request_that_does_not_tolerate_it():
    pool = Pool().with_host({"cpu": 1})
    pool.run("old", {"cpu": 1})
    assert pool.report("n1", {"cpu": 1}, taints=["t"]).story == []
    assert pool.request("plain", {"cpu": 1}, priority=1).story == ["queued plain"]
    assert pool.request("tolerant", {"cpu": 1}, priority=1, tolerates=["t"]).names("revoking") == ["old"]


def test_only_a_star_is_special_in_a_pattern():
    random, pool = Random(1), Pool()
    for _ in range(150):
        taint, pattern = ("".join(random.choices(letters, k=random.randint(1, 4))) for letters in ("aé?[", "aé**?["))
        pool.report("n1", {"cpu": 1}, taints=[taint])
        answer = pool.probe({"cpu": 1}, tolerates=[pattern])
        is_match = re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), taint)
        assert answer.kind == "granted" if is_match else f"the taint {taint}," in answer.reason["message"]
