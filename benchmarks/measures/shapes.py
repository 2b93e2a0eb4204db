"""10,000 requests that all differ in shape against 1,000, when they are granted and when they wait."""

from collections.abc import Iterator

from allotter.decisions import GRANTED, QUEUED
from benchmarks.harness.commands import eight_gpu_hosts, request, unique_request
from benchmarks.harness.core import Core
from benchmarks.report import LINEAR, Row, against
from benchmarks.run import Run, confirm


def measure(run: Run) -> Iterator[Row]:
    hosts, few = run.size(1200, quick=40), run.size(1000, quick=10)
    for outcome, words in {GRANTED: "all granted", QUEUED: "all waiting"}.items():
        small, large = _seconds(hosts, few, outcome), _seconds(hosts, 10 * few, outcome)
        name = f"{10 * few:,} requests of distinct shapes against {few:,}, {words}"
        yield Row(name, against(large, small), large / small, at_most=LINEAR)


def _seconds(hosts: int, requests: int, outcome: str) -> float:
    taken = hosts if outcome == QUEUED else 1
    core = Core(*eight_gpu_hosts(hosts), *(request(f"work-{at}", {"resources": {"gpu": 8}}) for at in range(taken)))
    cost = core.decide(map(unique_request, range(requests)))
    confirm(cost.decided == {outcome: requests}, f"each request gets {outcome}")
    return cost.seconds
