"""A busy day: 20 queues with equal guarantees and unequal appetites ask for 160% of the GPUs."""

import random
from operator import itemgetter

from benchmarks.harness.commands import Command, configure, eight_gpu_hosts, release, request

HOUR = 3600
FULL_AFTER = 2 * HOUR

_QUEUES = [f"team{at}" for at in range(20)]
_APPETITES = [rank**-0.7 for rank in range(1, len(_QUEUES) + 1)]
# By GPUs and members, the percentage of requests.
_SIZES = {(0.25, 1): 15, (0.5, 1): 20, (1, 1): 45, (2, 1): 8, (4, 1): 6, (8, 1): 5, (8, 4): 0.8, (8, 16): 0.2}
_LOAD, _MEAN_RUN, _LONGEST_RUN, _LENGTH = 1.6, 2 * HOUR, 11 * HOUR, 4.5 * HOUR


def setup(hosts: int, speed: float = 1) -> list[Command]:
    """At a `speed` above 1, every span of time is that many times shorter."""
    policy = {"grace": 30 / speed, "hold_after": 300 / speed, "hold_limit": 2 * HOUR / speed}
    queues = {name: {"guarantee": {"gpu": "1w"}} for name in _QUEUES}
    return [configure(queues=queues, policy=policy), *eight_gpu_hosts(hosts)]


def commands(hosts: int, speed: float = 1) -> list[tuple[float, Command]]:
    """Each with its time in seconds. An owner releases its job at a set time, whatever has become of it."""
    chance, timed, now = random.Random(0), [], 0.0
    mean_gpus = sum(gpus * count * share for (gpus, count), share in _SIZES.items()) / 100
    while (now := now + chance.expovariate(8 * hosts * _LOAD / (mean_gpus * _MEAN_RUN))) < _LENGTH:
        name, runs = f"job-{len(timed)}", min(30 + chance.expovariate(1 / _MEAN_RUN), _LONGEST_RUN)
        ((gpus, count),) = chance.choices(list(_SIZES), list(_SIZES.values()))
        cores, memory = gpus * chance.choice([4, 8, 12]), gpus * 1024 * chance.choice([16, 32, 64])
        data = {
            "queue": chance.choices(_QUEUES, _APPETITES)[0],
            "priority": chance.choice([0, 0, 0, 1, 2]),
            "count": count,
            "resources": {"gpu": gpus, "cpu": cores, "memory": memory},
        }
        if chance.random() < 0.7:
            data["duration"] = min(limit for limit in (HOUR, 4 * HOUR, 12 * HOUR) if limit > runs) / speed
        timed += [(now, request(name, data)), (now + runs, release(name))]
    return [(at / speed, command) for at, command in sorted(timed, key=itemgetter(0)) if at < _LENGTH]
