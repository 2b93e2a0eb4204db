"""The engine grants exactly when the slow matcher finds a placement, and grants one of those that it finds."""

import os
from collections import Counter
from functools import cache

import pytest

from tests.core.driver import Pool
from tests.core.oracle import can_place, next_members
from tests.core.oracle_pool import OraclePool, held, items_of
from tests.core.samples import FUNCTIONS, HOSTS, ROLES, TYPES, Samples

SEEDS = range(int(os.environ.get("ALLOTTER_TEST_SEEDS", 80)))
REQUESTS = 30


def build(samples):
    limit = samples.some(0.2, gpu=samples.one(0.5, 1.5, 3), gpu_memory=40 * 1024, cpu=8, fpga=1)
    policy = {"placement": samples.one("least-stranded", "best-fit", "spread")}
    pool = Pool(resource_types=TYPES, functions=FUNCTIONS, queues={"default": {"limit": limit}}, policy=policy)
    oracle = OraclePool(FUNCTIONS, limit)
    reports = [samples.host(name) for name in HOSTS[: samples.one(1, 2, 3)]]
    for report in reports + [samples.shared(f"shared{at}") for at in range(samples.one(0, 0, 1, 2))]:
        assert pool.report(**report).kind == "inventory.updated"
        oracle.report(report)
    if samples.chance(0.3):
        oracle.drained.add(pool.drain(samples.choice(list(oracle.providers))).name)
    role, resources = samples.choice(ROLES), samples.one({"cpu": 3}, {"gpu": 1}, {"gpu": 0.5})
    if samples.chance(0.3) and (answer := pool.reserve("res", role, resources)).kind == "reservation.created":
        for claim in answer.data["claims"]:
            oracle.reserve(claim["provider"], role, claim["resources"])
    return pool, oracle


def check_grant(oracle, request, members):
    placed = ()
    for member in members:
        granted = Counter()
        for claim in member["claims"]:
            for name, amount in claim["resources"].items():
                granted[claim["provider"], claim.get("group"), name] += held(name, amount)
        for host, picks in next_members(oracle, request, placed):
            found = {(it.provider.path, it.group, name): amount for it in picks for name, amount in it.amounts.items()}
            if (host.path, found) == (member["host"], granted):
                break
        else:
            raise AssertionError(f"{member} is not a way to meet {request}")
        oracle, placed = oracle.with_picks(picks, request.get("role")), (*placed, (host, picks))
    assert len(members) == request.get("count", 1)


def record_grant(oracle, name, members):
    oracle.members[name] = [[] for _ in members]
    for claims, member in zip(oracle.members[name], members, strict=True):
        for claim in member["claims"]:
            provider, resources = oracle.providers[claim["provider"]], claim["resources"]
            items = {kind: items_of(it) for kind, it in resources.items() if isinstance(it, str | list)}
            assert all(which <= oracle.free_items(provider, kind) for kind, which in items.items())
            claims.append(
                (provider, {kind: held(kind, it) for kind, it in resources.items()}, claim.get("role"), items)
            )
            oracle.load(provider, claim.get("function"))


@cache
def compare(seed):
    samples, outcomes = Samples(seed), Counter()
    pool, oracle = build(samples)
    for number in range(REQUESTS):
        if oracle.members and samples.chance(0.25):
            del oracle.members[pool.release(samples.choice(list(oracle.members))).name]
        request = samples.needs() | samples.some(0.3, role=samples.choice(ROLES))
        where = samples.one({"labels": {"model": ["T4"]}}, {"labels": {"numa": ["0"]}}, {"hosts": ["n1", "n3"]})
        request |= samples.some(0.15, where=where)
        request |= samples.gang() if samples.chance(0.25) else {}
        answer = pool.request(f"job{number}", wait=False, **request)
        outcomes[answer.outcome] += 1
        if answer.kind == "granted":
            check_grant(oracle, request, answer.data["members"])
            record_grant(oracle, answer.name, answer.data["members"])
        else:
            assert answer.kind == "denied" and not can_place(oracle, request), (request, answer)
            assert (answer.code == "never_fits") != can_place(oracle.vacant(), request), (request, answer)
    return outcomes


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engine_and_the_slow_matcher_agree(seed):
    assert compare(seed).total() == REQUESTS


def test_the_comparison_meets_each_outcome_often():
    outcomes = sum(map(compare, SEEDS), Counter())
    for outcome in ("granted", "denied never_fits", "denied no_capacity", "denied queue_limit"):
        assert outcomes[outcome] > outcomes.total() / 50, outcomes
