"""Each placement policy chooses the host that its definition gives."""

from fractions import Fraction
from random import Random

import pytest

from tests.core.driver import Pool


def scarcest_left(capacity, left, asked):
    return min(Fraction(left[name] - asked.get(name, 0), capacity[name]) for name in capacity)


def fullest_asked(capacity, left, asked):
    return max(1 - Fraction(left[name] - amount, capacity[name]) for name, amount in asked.items())


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("placement", "score"), [("best-fit", scarcest_left), ("spread", fullest_asked)])
def test_the_host_with_the_lowest_score_is_chosen_and_ties_go_by_name(placement, score, seed):
    random, pool, capacities, running = Random(seed), Pool(policy={"placement": placement}), {}, {}
    for name in random.sample(["a", "b", "n1", "n10", "n2", "long-name-1", "long-name-0", "é"], 8):
        capacities[name] = {"cpu": random.choice([8, 16]), "memory": random.choice([16, 24])}
        capacities[name] |= random.choice([{}, {"gpu": 2}, {"gpu": 4}])
        pool.report(name, capacities[name])
    left = {name: dict(capacity) for name, capacity in capacities.items()}
    for number in range(60):
        if running and random.random() < 0.3:
            host, asked = running.pop(pool.release(random.choice(list(running))).name)
            left[host] |= {name: left[host][name] + amount for name, amount in asked.items()}
        asked = {
            name: random.choice([1, 2, 4]) for name in random.sample(["cpu", "memory", "gpu"], random.randint(1, 3))
        }
        fitting = [host for host in sorted(left) if all(left[host].get(name, 0) >= it for name, it in asked.items())]
        best = min(fitting, key=lambda host: score(capacities[host], left[host], asked), default=None)
        answer = pool.request(f"job{number}", asked, wait=False)
        assert (answer.hosts[0] if answer.kind == "granted" else None) == best
        if best:
            running[answer.name] = best, asked
            left[best] |= {name: left[best][name] - amount for name, amount in asked.items()}


@pytest.mark.parametrize(("placement", "devices"), [("best-fit", 1), ("least-stranded", 1), ("spread", 2)])
def test_shares_are_packed_onto_one_device_unless_spread(placement, devices):
    pool = Pool(policy={"placement": placement}).with_host({"gpu": 2})
    assert len({pool.run(name, {"gpu": 0.25}).providers[0] for name in "ab"}) == devices


def test_least_stranded_learns_to_keep_the_cores_that_idle_gpus_need():
    pool = Pool().with_host({"cpu": 8, "gpu": 2}).with_host({"cpu": 64})
    assert pool.probe({"cpu": 8}).hosts == ["n1"]
    for _ in range(16):
        pool.probe({"cpu": 4, "gpu": 1})
    assert pool.probe({"cpu": 8}).hosts == ["n2"]
