"""Loading ten times the hosts: into an idle pool, and into one where a request waits for each."""

from collections.abc import Callable, Iterator

from allotter.decisions import GRANTED
from benchmarks.harness.commands import eight_gpu_hosts, request
from benchmarks.harness.core import Core
from benchmarks.report import LINEAR, Row, against
from benchmarks.run import Run, confirm

_WHOLE_HOST = {"resources": {"gpu": 8}}


def measure(run: Run) -> Iterator[Row]:
    yield _row("into an idle pool", _load_idle, run.size(5000, quick=10))
    yield _row("while requests wait for them", _load_awaited, run.size(1200, quick=5))


def _row(how: str, load: Callable[[int], float], few: int) -> Row:
    small, large = load(few), load(10 * few)
    return Row(
        f"Loading {10 * few:,} hosts against {few:,}, {how}", against(large, small), large / small, at_most=LINEAR
    )


def _load_idle(hosts: int) -> float:
    """The matcher takes hosts in only when it is next asked, so a first grant is part of the cost."""
    core = Core()
    cost = core.decide([*eight_gpu_hosts(hosts), request("first", _WHOLE_HOST)])
    confirm(len(core.ledger.hosts) == hosts and cost.decided[GRANTED], "the hosts are loaded and usable")
    return cost.seconds


def _load_awaited(hosts: int) -> float:
    core = Core(*(request(f"task-{number}", _WHOLE_HOST) for number in range(hosts)))
    cost = core.decide(eight_gpu_hosts(hosts))
    confirm(cost.decided[GRANTED] == hosts, "each host is granted as it comes")
    return cost.seconds
