"""A request of 8 distinct groups against one for a single GPU, on hosts with 8 GPUs each."""

from collections.abc import Callable, Iterator

from allotter.decisions import GRANTED
from benchmarks.harness.commands import Data, eight_gpu_hosts, request
from benchmarks.harness.core import Core, Cost
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm

# What the group with this index asks of its GPU.
_KINDS: dict[str, Callable[[int], Data]] = {
    "whole GPUs": lambda index: {"gpu": 1, "gpu_memory": f"{8 + 8 * index}Gi"},
    "shares of GPUs": lambda index: {"gpu": (2 + index) / 10},
}


def measure(run: Run) -> Iterator[Row]:
    hosts = run.size(1200, quick=30)
    for kind, ask in _KINDS.items():
        for is_new, shape in {False: "a repeated shape", True: "each shape new"}.items():
            grouped, single = _seconds_each(hosts, [{"resources": ask(index)} for index in range(8)], is_new)
            name = f"8 distinct groups against one GPU on {hosts:,} hosts: {kind}, {shape}"
            yield Row(name, against(grouped, single), grouped / single, at_most=20)


def _seconds_each(hosts: int, groups: list[Data], is_new: bool) -> tuple[float, float]:
    """The two kinds take turns until most hosts are in use. A new shape has no cached scores to start from."""
    core, grouped, single = Core(*eight_gpu_hosts(hosts), request("first", {"resources": {"gpu": 1}})), Cost(), Cost()
    for number in range(hosts * 2 // 3):
        resources = {"cpu": 8, "memory": 32_768 + number * is_new}
        grouped += core.decide(
            [request(f"eight-{number}", {"resources": resources, "groups": groups, "isolate": True})]
        )
        confirm(_gpus_granted(core) == 8, "the groups get 8 different GPUs")
        single += core.decide([request(f"one-{number}", {"resources": resources | {"gpu": 1}})])
        confirm(_gpus_granted(core) == 1, "the plain request gets its GPU")
    return grouped.each_command, single.each_command


def _gpus_granted(core: Core) -> int:
    (decision,) = core.latest
    claims = decision["data"]["members"][0]["claims"] if decision["type"] == GRANTED else []
    return len({claim["provider"] for claim in claims if "gpu" in claim["resources"]})
