"""A full cluster that 20 queues share equally, with a backlog over 400 shapes."""

import random
from collections.abc import Iterator
from itertools import count, cycle, product

from allotter.commands import Adopt
from allotter.decisions import GRANTED, QUEUED
from benchmarks.harness.commands import Command, Data, configure, eight_gpu_hosts, request
from benchmarks.harness.core import Core
from benchmarks.run import confirm, say

QUEUES = [f"team-{number}" for number in range(20)]
_SHAPES = [
    {"gpu": gpus, "cpu": cores, "memory": f"{gibibytes}Gi"}
    for gpus, cores, gibibytes in product((0.5, 1, 2, 4), range(1, 11), range(8, 88, 8))
]


class Contention(Core):
    """Every GPU is taken whole, except on the first `crowded` hosts, where ten allocations share each."""

    def __init__(self, hosts: int, waiting: int, crowded: int = 0) -> None:
        say(f"filling {hosts:,} hosts, and queueing {waiting:,} requests")
        super().__init__(*_full_cluster(hosts, crowded))
        confirm(self.gpus_allocated() == 100, "the cluster is full")
        self._names = (f"waiter-{number}" for number in count())
        self._asked: dict[str, Data] = {}
        queued = self.decide(map(self._request, _asks(waiting))).decided[QUEUED]
        confirm(queued == len(self.ledger.waiting) == waiting, "the whole backlog waits")

    def top_up(self) -> None:
        """Ask again for whatever the latest command granted, so that the backlog keeps its size and its shapes."""
        granted = self._just_granted()
        while granted:
            self.decide([self._request(granted.pop())])
            granted += self._just_granted()

    def _just_granted(self) -> list[Data]:
        return [self._asked.pop(decision["subject"]) for decision in self.latest if decision["type"] == GRANTED]

    def _request(self, data: Data) -> Command:
        name = next(self._names)
        self._asked[name] = data
        return request(name, data)


def contended_pool(hosts: int, waiting: int) -> list[Command]:
    """The same, as commands for a live pool."""
    return _full_cluster(hosts, 0) + [request(f"waiter-{at}", data) for at, data in enumerate(_asks(waiting))]


def _full_cluster(hosts: int, crowded: int) -> list[Command]:
    queues = {name: {"guarantee": {"gpu": "1w"}} for name in QUEUES}
    return [configure(queues=queues), *eight_gpu_hosts(hosts), *_running_work(hosts, crowded)]


def _asks(count: int) -> list[Data]:
    chance = random.Random(0)
    return [{"queue": chance.choice(QUEUES), "resources": chance.choice(_SHAPES)} for _ in range(count)]


def _running_work(hosts: int, crowded: int) -> Iterator[Command]:
    queues = cycle(QUEUES)
    for at, gpu in product(range(hosts), range(8)):
        shares = 10 if at < crowded else 1
        claims = [
            {"provider": f"n{at}", "resources": {"cpu": 1, "memory": "8Gi"}},
            {"provider": f"n{at}/gpu{gpu}", "resources": {"gpu": 1 / shares}},
        ]
        for share in range(shares):
            members = [{"host": f"n{at}", "claims": claims}]
            yield Adopt.TYPE, {"name": f"work-{at}-{gpu}-{share}", "queue": next(queues), "members": members}
