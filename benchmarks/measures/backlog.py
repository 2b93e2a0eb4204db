"""A release that leads to a grant, and an unrelated request, with 100,000 waiting against 1,000."""

import random
from collections.abc import Callable, Iterator

from allotter.decisions import GRANTED
from benchmarks.harness.commands import release, request
from benchmarks.harness.contention import QUEUES, Contention
from benchmarks.harness.core import Cost
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm

Step = Callable[[Contention, random.Random], Cost]


def measure(run: Run) -> Iterator[Row]:
    hosts, many, few = run.size((1200, 100_000, 1000), quick=(20, 300, 30))
    pools, steps = [Contention(hosts, many), Contention(hosts, few)], run.size(500, quick=8)

    def row(name: str, step: Step) -> Row:
        large, small = _seconds_each(pools, step, steps)
        return Row(f"{name}, with {many:,} waiting against {few:,}", against(large, small), large / small, at_most=3)

    yield row("A release that leads to a grant", _release)
    yield row("An unrelated request", _unrelated_request)
    for pool in pools:
        _wait_for_holds(pool)
    yield row("A release that leads to a grant once queues hold room", _release)
    yield row("An unrelated request once queues hold room", _unrelated_request)


def _seconds_each(pools: list[Contention], step: Step, steps: int) -> list[float]:
    """The pools take turns. Only the steps that lead to a grant are counted."""
    chance, costs = random.Random(0), [Cost() for _ in pools]
    for _ in range(steps):
        for at, pool in enumerate(pools):
            if (cost := step(pool, chance)).decided[GRANTED]:
                costs[at] += cost
    confirm(all(cost.commands > steps / 2 for cost in costs), "most steps lead to a grant")
    return [cost.each_command for cost in costs]


def _release(pool: Contention, chance: random.Random) -> Cost:
    cost = pool.decide([release(chance.choice(list(pool.ledger.allocations)))])
    pool.top_up()
    return cost


def _unrelated_request(pool: Contention, chance: random.Random) -> Cost:
    cost = pool.decide([request("unrelated", {"queue": chance.choice(QUEUES), "resources": {"cpu": 1}})])
    pool.decide([release("unrelated")])
    pool.top_up()
    return cost


def _wait_for_holds(pool: Contention) -> None:
    pool.let_pass(pool.ledger.policy.hold_after)
    pool.top_up()
    confirm(
        any(not room.is_nomination for room in pool.ledger.earmarks.values()), "requests that have waited hold room"
    )
