"""A cluster and its tasks: Alibaba's openb trace, or generated ones of the same size."""

import random
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from allotter.errors import AllotterError
from allotter_services.importers.openb import host_commands, task_commands
from allotter_services.importers.sources import Source
from benchmarks.harness.commands import Command, Data, host

WHERE_TO_FETCH = (
    "copy data/csv from the GitHub repository hkust-adsl/kubernetes-scheduler-simulator, and name it with --openb"
)

# How many hosts have this many GPUs, cores and GiB: 1,213 hosts and 6,212 GPUs.
_GENERATED_HOSTS = {(8, 96, 384): 420, (8, 128, 768): 201, (4, 64, 256): 30, (2, 96, 512): 562}
_GENERATED_TASKS = 8152
_GENERATED_SHAPES = 150
# The weight of each amount of GPU among the tasks.
_GENERATED_GPUS = {0: 130, 0.1: 40, 0.25: 70, 0.33: 50, 0.5: 110, 0.8: 100, 1: 485, 2: 5, 4: 4, 8: 6}


@dataclass(frozen=True)
class Trace:
    """`hosts` and `tasks` are the data of inventory updates and of requests."""

    origin: str
    hosts: list[Data]
    tasks: list[Data]

    @property
    def gpus(self) -> float:
        return sum(map(gpus_of, self.hosts))

    @property
    def description(self) -> str:
        return f"{self.origin}, {len(self.hosts):,} hosts with {self.gpus:,} GPUs"

    def inventory(self) -> list[Command]:
        return [host(data["name"], data) for data in self.hosts]

    def thinned(self) -> "Trace":
        return replace(self, hosts=self.hosts[::20])

    def with_hosts(self, count: int) -> "Trace":
        """The same kinds of host, in the same proportions."""
        shuffled = random.Random(0).sample(self.hosts, len(self.hosts))
        return replace(
            self, hosts=[data | {"name": f"n{at}"} for at, data in enumerate(islice(cycle(shuffled), count))]
        )


def gpus_of(data: Data) -> float:
    return data["resources"].get("gpu", 0)


def openb_trace(folder: Path, workload: str) -> Trace:
    hosts = host_commands(_source(folder / "openb_node_list_gpu_node.csv"))
    tasks = task_commands(_source(folder / f"openb_pod_list_{workload}.csv"))
    return Trace("Alibaba's openb trace", [it["data"] for it in hosts], [it["data"] for it in tasks])


def generated_trace() -> Trace:
    chance = random.Random(0)
    makes = [make for make, count in _GENERATED_HOSTS.items() for _ in range(count)]
    hosts = [
        {"name": f"n{at}", "resources": {"cpu": cores, "memory": gibibytes * 1024, "gpu": gpus}}
        for at, (gpus, cores, gibibytes) in enumerate(makes)
    ]
    shapes = {
        gpus: [_generated_shape(gpus, chance) for _ in range(_GENERATED_SHAPES // len(_GENERATED_GPUS))]
        for gpus in _GENERATED_GPUS
    }
    amounts = chance.choices(list(_GENERATED_GPUS), list(_GENERATED_GPUS.values()), k=_GENERATED_TASKS)
    return Trace("generated, not the openb trace", hosts, [chance.choice(shapes[gpus]) for gpus in amounts])


def _generated_shape(gpus: float, chance: random.Random) -> Data:
    cores = round(chance.uniform(6, 14) * (gpus or 1.5), 1)
    return {"resources": {"cpu": cores, "memory": round(cores * chance.uniform(2000, 5000)), "gpu": gpus}}


def _source(path: Path) -> Source:
    if not path.is_file():
        raise AllotterError(f"there is no {path}: {WHERE_TO_FETCH}")
    return Source.read(path)
