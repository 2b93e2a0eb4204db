"""What this machine has, as psutil and NVML see it."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import psutil
import pynvml

from allotter.amounts import UNITS, AmountError, to_held
from allotter.commands import UpdateInventory
from allotter.errors import AllotterError
from allotter.standard_types import standard_types
from allotter_services.importers.conversion import Data, event, without_empty
from allotter_services.importers.nvidia_smi import gpu_provider

_NO_NVIDIA = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
_BROKEN_GPU = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_RESET_REQUIRED)


class CannotSurvey(AllotterError):
    """The machine's state is unknown for now. No report is better than a partial one, which would revoke work."""


@dataclass(frozen=True)
class Machine:
    """What the operator says of the machine. `report` adds what can be measured."""

    name: str
    ttl: str | None
    labels: dict[str, str]
    traits: list[str]
    reserved: dict[str, str]
    disk: Path | None

    def check(self) -> None:
        """Refuse at once what the pool would reject, since the agent does not read its replies."""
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
        return without_empty({**self._stated(), "resources": resources, "children": _gpus()})

    def _stated(self) -> Data:
        return {"name": self.name, "ttl": self.ttl, "labels": self.labels, "traits": self.traits}

    def _totals(self) -> dict[str, int]:
        totals = {"cpu": psutil.cpu_count() or 1, "memory": _mebibytes(psutil.virtual_memory().total)}
        return {**totals, "disk": _disk_size(self.disk)} if self.disk else totals


def _mebibytes(size: int) -> int:
    return size // UNITS["Mi"]


def _disk_size(path: Path) -> int:
    try:
        return _mebibytes(psutil.disk_usage(str(path)).total)
    except OSError as error:
        raise CannotSurvey(f"cannot measure {path}: {error.strerror}") from None


def _gpus() -> list[Data]:
    """Named by UUID, since indexes shift when a GPU fails. NVML is closed in between, so the driver can be reloaded."""
    try:
        pynvml.nvmlInit()
        try:
            gpus = [_gpu(index) for index in range(pynvml.nvmlDeviceGetCount())]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value in _NO_NVIDIA:
            return []
        raise CannotSurvey(f"NVML cannot list the GPUs: {error}") from None
    return sorted(filter(None, gpus), key=lambda gpu: gpu["name"])


def _gpu(index: int) -> Data | None:
    """A broken GPU cannot even say its UUID. Leaving it out revokes its holders, as reporting it unhealthy would."""
    try:
        device = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid, model = pynvml.nvmlDeviceGetUUID(device), pynvml.nvmlDeviceGetName(device)
        return gpu_provider(uuid, _gpu_memory(device), {"model": model})
    except pynvml.NVMLError as error:
        if error.value in _BROKEN_GPU:
            return None
        raise


def _gpu_memory(device: object) -> Fraction | None:
    try:
        return Fraction(pynvml.nvmlDeviceGetMemoryInfo(device).total, UNITS["Mi"])
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_NOT_SUPPORTED:  # it shares the host's memory
            return None
        raise
