"""What this machine has, as far as this process may use it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from allotter.amounts import UNITS, AmountError, to_held
from allotter.commands import UpdateInventory
from allotter.errors import AllotterError
from allotter.standard_types import standard_types
from allotter_services.agent import cgroups
from allotter_services.agent.gpus import CannotSurvey
from allotter_services.importers.conversion import Data, event, without_empty


@dataclass(frozen=True)
class Machine:
    """What the operator says of the machine. `report` adds what can be measured."""

    name: str
    ttl: str | None
    labels: dict[str, str]
    traits: list[str]
    reserved: dict[str, str]
    disk: Path | None
    gpus: Callable[[], list[Data]]
    replace: bool = False
    proc: Path = Path("/proc/self")

    def check(self) -> None:
        """Refuse at once what the pool would reject."""
        event("the host", UpdateInventory, self._stated())
        totals = self._totals()
        for name, amount in self.reserved.items():
            if name not in totals:
                raise AllotterError(f"cannot reserve {name}: the host has {' and '.join(totals)}")
            unit = standard_types()[name].unit
            try:
                if to_held(amount, unit, round_up=True) > to_held(totals[name], unit, round_up=False):
                    raise AmountError(f"{amount} is more than the {totals[name]}{unit or ''} that the host has")
            except AmountError as error:
                raise AllotterError(f"cannot reserve {name}: {error}") from None

    def report(self) -> Data:
        """The data of an `inventory.update`."""
        resources = {
            name: {"total": total, "reserved": self.reserved[name]} if name in self.reserved else total
            for name, total in self._totals().items()
        }
        return without_empty({**self._stated(), "resources": resources, "children": self.gpus()})

    def _stated(self) -> Data:
        stated = {"name": self.name, "ttl": self.ttl, "labels": self.labels, "traits": self.traits}
        return {**stated, "replace": True} if self.replace else stated

    def _totals(self) -> dict[str, float]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count() or 1
        memory = min([psutil.virtual_memory().total, *cgroups.memory_limits(self.proc)])
        totals = {"cpu": min([cores, *map(float, cgroups.cpu_limits(self.proc))]), "memory": _mebibytes(memory)}
        return {**totals, "disk": _disk_size(self.disk)} if self.disk else totals


def _mebibytes(size: int) -> int:
    return size // UNITS["Mi"]


def _disk_size(path: Path) -> int:
    try:
        return _mebibytes(psutil.disk_usage(str(path)).total)
    except OSError as error:
        raise CannotSurvey(f"cannot measure {path}: {error.strerror}") from None
