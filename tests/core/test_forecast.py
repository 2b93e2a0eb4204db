"""Expected starts."""

import pytest

from allotter import decisions
from allotter_services.codec import forecast
from allotter_services.codec.outlook import outlook
from tests.core.driver import Pool, at
from tests.core.samples import Samples


def crowded(seed):
    """A pool under every kind of rule, in which each request has a duration."""
    random = Samples(seed)
    queues = {
        name: random.some(0.5, guarantee={"gpu": random.one(2, 4)}, order="fair")
        | random.some(0.2, limit={"gpu": 6}, budget={"hours": {"gpu": 30}, "per": "day"})
        for name in "abc"
    }
    pool = Pool(queues=queues, policy=random.some(0.3, order="fair", hold_limit="20m")).with_hosts(3, {"gpu": 4})
    if random.chance(0.5):
        pool.book("paper", {"gpu": 4}, "3h", "5h", queue="a")
        pool.maintain("m", "4h", "6h", hosts=["n2"])
    for number in range(25):
        terms = {"queue": random.one(*"abc"), "user": random.one(*"uv"), "duration": f"{random.randint(20, 200)}m"}
        terms |= random.some(0.2, priority=1, count=2, preemptible=False, max_wait="5h")
        terms |= random.some(0.15 * bool(pool.ledger.bookings) * (terms["queue"] == "a"), booking="paper")
        pool.until(f"{number}m")
        pool.request(f"j{number}", {"gpu": random.one(0.5, 1, 1, 2, 4)}, **terms)
    return pool


@pytest.mark.parametrize("seed", range(12))
def test_with_true_durations_and_no_later_arrivals_every_estimate_is_exact(seed):
    pool = crowded(seed)
    last = {"resources": {"gpu": 2}, "queue": "b", "duration": "1h"}
    previewed = pool.dry_run("last", **last).data["expected_start"]
    pool.request("last", **last)
    expected = {name: pool.explain(name).data.get("expected_start") for name in list(pool.ledger.waiting)}
    in_views = {name: row.get("expected_start") for name, row in outlook(pool.ledger, lambda: True).items()}
    pool.until("9d")
    granted = {it["subject"]: it["time"] for it in pool.log if it["type"] == decisions.GRANTED}
    assert expected == in_views == {name: granted.get(name) for name in expected}
    assert previewed == granted["last"] and len(set(expected.values())) > 3


def test_there_is_none_behind_work_with_no_end_whose_lease_may_be_renewed():
    pool = Pool().with_host({"gpu": 1, "cpu": 1}, ttl="1m")
    pool.run("open", {"gpu": 1}, lease="1m")
    pool.run("timed", {"cpu": 1}, duration="1h")
    pool.queue("behind-open", {"gpu": 1})
    pool.queue("behind-timed", {"cpu": 1})
    assert "expected_start" not in pool.explain("behind-open").data
    assert pool.explain("behind-timed").data["expected_start"] == at("1h")


def test_a_pool_too_large_to_copy_still_says_when_room_comes_free_for_the_first_in_line(monkeypatch):
    monkeypatch.setattr(forecast, "LARGEST_POOL", 0)
    pool = Pool().with_host({"gpu": 1})
    pool.run("low", {"gpu": 1}, duration="1h")
    assert pool.dry_run("next", {"gpu": 1}).data["expected_start"] == at("1h")
    pool.queue("next", {"gpu": 1})
    assert pool.explain("next").data["expected_start"] == at("1h")
    pool.queue("high", {"gpu": 1}, priority=1)
    assert "expected_start" not in pool.explain("next").data
    assert pool.explain("high").data["expected_start"] == at("30s")


def simple(seed):
    """Mostly of one queue and priority, so that the first in line is often next."""
    random = Samples(seed)
    queues = {name: random.some(0.2, guarantee={"gpu": 4}, limit={"gpu": 8}, order="fair") for name in "ab"}
    pool = Pool(queues=queues, policy=random.some(0.3, hold_limit="20m")).with_hosts(3, {"gpu": 4})
    for number in range(random.randint(6, 16)):
        terms = {"queue": random.one(*"aaaaaaab"), "user": random.one(*"uv"), "duration": f"{random.randint(20, 200)}m"}
        terms |= random.some(0.15, priority=1, count=2, preemptible=False, max_wait="1h")
        pool.until(f"{number}m")
        pool.request(f"j{number}", {"gpu": random.one(0.5, 1, 1, 2, 4)}, **terms)
    pool.until(random.one("16m", "22m"))
    return pool


def test_whatever_is_estimated_in_a_pool_too_large_to_copy_is_exact_too(monkeypatch):
    monkeypatch.setattr(forecast, "LARGEST_POOL", 0)
    estimates = 0
    for seed in range(150):
        pool = simple(seed)
        replies = [pool.explain(name).data for name in list(pool.ledger.waiting)]
        expected = {it["name"]: it["expected_start"] for it in replies if "expected_start" in it}
        pool.until("3d")
        granted = {it["subject"]: it["time"] for it in pool.log if it["type"] == decisions.GRANTED}
        assert expected.items() <= granted.items(), seed
        estimates += len(expected)
    assert estimates > 30


def test_the_outlook_has_the_present_reason_and_stops_when_its_time_is_up():
    pool = Pool(queues={"default": {"limit": {"gpu": 1}}}).with_host({"gpu": 1})
    pool.run("a", {"gpu": 1})
    assert pool.queue("b", {"gpu": 1}).code == "queue_limit"
    pool.configure(queues={"default": {}})
    assert outlook(pool.ledger, lambda: True)["b"]["reason"]["code"] == "no_capacity"
    assert outlook(pool.ledger, lambda: False) == {}
