"""Input past a limit is refused, and the search within a host is bounded."""

import pytest

from allotter import limits
from allotter.envelope import encode
from tests.core.driver import Pool


def nested(depth, wrap):
    inner = {}
    for _ in range(depth):
        inner = wrap(inner)
    return inner


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("allocation.request", {"name": "x" * (limits.NAME_LENGTH + 1)}),
        ("allocation.request", {"name": "a", "metadata": {"k": "x" * limits.METADATA_BYTES}}),
        ("allocation.request", {"name": "a", "metadata": nested(limits.METADATA_DEPTH + 1, lambda it: {"k": it})}),
        ("allocation.request", {"name": "a", "count": limits.GANG_SIZE + 1}),
        ("allocation.request", {"name": "a", "groups": [{"resources": {"cpu": 1}}] * (limits.GROUPS + 1)}),
        ("allocation.request", {"name": "a", "alternatives": [{}] * (limits.ALTERNATIVES + 1)}),
        ("allocation.request", {"name": "a", "lease": f"{limits.LONGEST_DURATION_DAYS + 1}d"}),
        ("allocation.request", {"name": "a", "count": limits.GANG_SIZE, "resources": {"gpu": 64}}),
        ("inventory.update", {"name": "n", "resources": {"gpu": 10**12}}),
        ("inventory.update", {"name": "n", "resources": {"gpu": limits.PROVIDERS_PER_HOST}}),
        ("inventory.update", {"name": "n", "resources": {"ports": f"[{'1,' * limits.RANGES_PER_AMOUNT}1]"}}),
        (
            "inventory.update",
            {"name": "n"} | nested(limits.TREE_DEPTH + 1, lambda it: {"children": [{"name": "c"} | it]}),
        ),
        ("pool.configure", nested(limits.TREE_DEPTH + 1, lambda it: {"queues": {"q": it}})),
        ("pool.configure", {"resource_types": {f"t{at}": {} for at in range(limits.RESOURCE_TYPES)}}),
    ],
)
def test_input_past_a_limit_is_rejected(kind, data):
    assert Pool().send(kind, data).outcome in ("rejected invalid", "rejected too_large")


def test_a_grant_too_large_for_a_record_is_rejected():
    names = [f"{at:0250}" for at in range(4000)]
    pool = Pool(resource_types={"key": {"kind": "set"}}).with_hosts(9, {"key": names})
    assert len(encode(pool.probe({"key": 4000}, count=7).event)) < limits.RECORD_BYTES
    assert pool.request("a", {"key": 4000}, count=9).outcome == "rejected too_large"


def test_a_full_backlog_denies_what_would_wait(monkeypatch):
    monkeypatch.setattr(limits, "BACKLOG", 2)
    pool = Pool().with_host({"cpu": 1})
    pool.queue("a b", {"cpu": 2})
    assert (pool.request("c", {"cpu": 2}).outcome, pool.probe({"cpu": 1}).kind) == ("denied backlog_full", "granted")


@pytest.mark.parametrize("resources", [{"gpu": 10**12}, {"cpu": 9 * 10**15}, {"ports": 10**14}, {"memory": "7Ei"}])
def test_a_huge_request_is_valid_and_never_fits(resources):
    pool = Pool().with_host({"cpu": 1, "gpu": 1, "ports": "[1-9]", "memory": 1})
    assert pool.probe(resources).outcome == "denied never_fits"
    assert pool.probe(groups=[{"resources": resources, "count": 4000}] * 3).outcome == "denied never_fits"


def test_identical_devices_do_not_multiply_the_search():
    pool = Pool().with_host({"gpu": 32})
    shares = [{"resources": {"gpu": 0.501 + at / 1000}} for at in range(33)]
    assert pool.probe(groups=shares).code == "never_fits"
    assert len(set(pool.probe(groups=shares[:32]).providers)) == 32


def test_many_devices_in_two_domains_are_aligned_without_trying_their_subsets():
    sockets = [{"name": name, "resources": {"gpu": 32}, "labels": {"numa": name}} for name in "01"]
    pool = Pool().with_host(children=sockets)
    groups = [{"resources": {"gpu": 1}, "count": 16}, {"resources": {"gpu": 1}, "count": 17}]
    assert pool.probe(groups=groups, align=["numa"]).code == "never_fits"
    assert pool.probe(groups=groups[:1] * 2, align=["numa"]).kind == "granted"


def test_a_packing_puzzle_gets_search_limit_and_another_host_is_still_tried():
    """Every share is a multiple of 2 and no capacity is, so each of 8 disks wastes a unit, and only 6 are spare."""
    sizes = [202 + 6 * at for at in range(32)]
    capacities = [(sum(sizes) // 8 | 1) + 2 * at for at in range(-3, 4)]
    capacities.append(sum(sizes) + 6 - sum(capacities))
    pool = Pool().with_host(
        children=[{"name": f"d{at}", "resources": {"disk": it}} for at, it in enumerate(capacities)]
    )
    groups = [{"resources": {"disk": size}} for size in sizes]
    assert pool.queue("puzzle", groups=groups).code == "search_limit"
    assert pool.report("n2", {"disk": 10**6}).about("puzzle").hosts == ["n2"]


def test_a_grant_too_large_for_the_pools_own_records_is_rejected():
    pool = Pool(policy={"record_bytes": 2**20}).with_host({"cpu": 20_000})
    assert pool.request("a", {"cpu": 1}, count=limits.GANG_SIZE).outcome == "rejected too_large"
    assert len(encode(pool.run("b", {"cpu": 1}, count=8000).event)) < 2**20
