"""Random weeks of a small contended pool, over a change of month and of daylight saving."""

import random
from functools import cache
from zoneinfo import ZoneInfo

from allotter.times import parse_time
from allotter_services.accounts.question import Question
from tests.core.driver import Pool

START = parse_time("2026-03-25T20:00:00Z")
_QUEUES = {"default": {}, "lab": {"guarantee": {"gpu": 4}, "queues": {"a": {}, "b": {}}}, "labs": {}}
_NEEDS = [{"gpu": 1, "cpu": 2}, {"gpu": 0.25}, {"gpu": 2, "memory": "1.5Gi"}, {"cpu": 3}, {"cpu": 0.5, "disk": "9Ti"}]


@cache
def random_log(seed, commands=250):
    """Its decisions, which must not be changed."""
    chance = random.Random(seed)
    pool = Pool()
    pool.now = START
    pool.configure(queues=_QUEUES, policy={"grace": "10m"})
    pool.report("nfs", {"disk": "40Ti"}, shared_with={})
    hosts = ["n1", "n2", "n3"]
    for host in hosts:
        _report(pool, chance, host)
    for number in range(commands):
        pool.now += chance.choice([0, 0, 1, 7_001, 290_000, 3_600_000, chance.randrange(40_000_000)])
        work, host = [*pool.ledger.allocations, *pool.ledger.waiting, "none"], chance.choice(hosts)
        match chance.choices(["request", "release", "label", "report", "drain", "resume"], [40, 28, 2, 2, 2, 8])[0]:
            case "request":
                pool.request(f"job{number % 60}", chance.choice(_NEEDS), **_terms(chance))
            case "release":
                pool.release(chance.choice([it.name for it in pool.ledger.allocations.values() if it.notices] or work))
            case "label":
                pool.send("host.configure", {"name": host, "labels": {"rack": chance.choice(["r1", "r2", "r3"])}})
            case "report":
                _report(pool, chance, host)
            case "drain":
                pool.drain(host, deadline=chance.choice([0, "5m", "9h"]))
            case "resume":
                pool.resume(host)
    return pool.log


def _report(pool, chance, host):
    gpus = [
        {"name": f"gpu{index}", "resources": {"gpu": 1}, "labels": {"model": chance.choice(["T4", "H100"])}}
        for index in range(chance.choice([2, 3]))
    ]
    pool.report(host, {"cpu": 12, "memory": "8Gi"}, children=gpus, labels={"rack": "r1"} if host != "n3" else {})


def _terms(chance):
    terms = {"queue": chance.choice(["default", "lab.a", "lab.b", "labs"]), "priority": chance.randrange(3)}
    optional = {"user": chance.choice(["ann", "bo"]), "duration": "5h", "count": 2, "max_wait": "2h"}
    return terms | {
        name: value for name, value in optional.items() if chance.random() < (0.8 if name == "user" else 0.2)
    }


def random_questions(seed, log, count):
    """Periods start and end at any instant, and often at that of a decision."""
    chance = random.Random(seed)
    times = [parse_time(decision["time"]) for decision in log]
    for _ in range(count):
        by = chance.sample(["queue", "user", "host", "model", "label:rack"], chance.randint(1, 3))
        by += chance.choice([[], ["day"], ["month"], ["hour"]])
        chance.shuffle(by)
        first, last = sorted(chance.sample(sorted(set(times)), 2))
        yield Question(
            by,
            chance.choice([None, first, first - chance.randrange(10**7)]),
            chance.choice([None, last, last + chance.randrange(10**7)]),
            ZoneInfo(chance.choice(["UTC", "Europe/Paris", "America/Los_Angeles"])),
            users=chance.choice([(), (), ["ann"]]),
            queues=chance.choice([(), (), ["lab"]]),
        )
