"""From surveys to the GPUs of a report. Only a GPU known to be dead is left out, since that revokes its holders."""

import logging
import math
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pynvml

from allotter.amounts import UNITS
from allotter.errors import AllotterError
from allotter_services.agent.nvml import Failure, Gpu, Survey
from allotter_services.importers.conversion import Data
from allotter_services.importers.nvidia_smi import gpu_provider, in_mig_mode

log = logging.getLogger(__name__)

# A GPU that has fallen off the bus mostly gives UNKNOWN, and not GPU_IS_LOST.
_DEAD = (
    pynvml.NVML_ERROR_GPU_IS_LOST,
    pynvml.NVML_ERROR_UNKNOWN,
    pynvml.NVML_ERROR_RESET_REQUIRED,
    pynvml.NVML_ERROR_INSUFFICIENT_POWER,
    pynvml.NVML_ERROR_IRQ_ISSUE,
    pynvml.NVML_ERROR_GPU_NOT_FOUND,
)
_NVIDIA, _DISPLAY_CONTROLLER = "0x10de", "0x03"


class CannotSurvey(AllotterError):
    """The machine's state is unknown for now. No report is better than a partial one, which would revoke work."""


class Gpus:
    """Remembers the GPUs that it has seen, since one that fails cannot even say its UUID."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._known: dict[str, tuple[int, Gpu]] = {}  # each with its last index, by UUID
        self._troubles: list[str] = []

    def providers(self, survey: Survey) -> list[Data]:
        """Named by UUID, since indexes shift. One that may still be running work is kept, with no capacity."""
        if survey.failure and not self._known:
            if self._has_no_gpus(survey.failure):
                return []
            raise CannotSurvey(
                f"NVML cannot list the GPUs: {survey.failure.message}; --no-gpus reports the machine without"
            )
        self._log_new_troubles(survey)
        seen = {gpu.uuid: (index, gpu) for index, gpu in survey.gpus.items()}
        dead = {index for index, failure in survey.failures.items() if failure.code in _DEAD}
        in_doubt = survey.failure is not None or len(dead) < len(survey.failures)
        unseen = {
            uuid: (index, gpu)
            for uuid, (index, gpu) in self._known.items()
            if in_doubt and uuid not in seen and index not in dead
        }
        self._known = seen | unseen
        providers = [_withheld(_provider(gpu)) if gpu.faults else _provider(gpu) for _, gpu in seen.values()]
        providers += [_withheld(_provider(gpu)) for _, gpu in unseen.values()]
        return sorted(providers, key=lambda provider: provider["name"])

    def _has_no_gpus(self, failure: Failure) -> bool:
        """A driver that is being upgraded gives the same errors as a machine that never had one."""
        if failure.code == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            return not (self._root / "dev/nvidiactl").exists()
        if failure.code == pynvml.NVML_ERROR_DRIVER_NOT_LOADED:
            with suppress(OSError):
                devices = list((self._root / "sys/bus/pci/devices").iterdir())
                return bool(devices) and not any(map(_is_nvidia_gpu, devices))
        return False

    def _log_new_troubles(self, survey: Survey) -> None:
        troubles = [f"GPU {index}: {failure.message}" for index, failure in survey.failures.items()]
        troubles += [f"GPU {index}: {fault}" for index, gpu in survey.gpus.items() for fault in gpu.faults]
        troubles += [f"NVML: {survey.failure.message}"] if survey.failure else []
        if troubles and troubles != self._troubles:
            log.warning("some GPUs are not offered", extra={"cause": "; ".join(troubles)})
        self._troubles = troubles


def _provider(gpu: Gpu) -> Data:
    memory = Fraction(gpu.memory, UNITS["Mi"]) if gpu.memory else None
    provider = gpu_provider(gpu.uuid, memory, {"model": gpu.model})
    if gpu.instances is None:
        if gpu.reserved:  # no process can have it, so no share may count on it
            resources, reserved = provider["resources"], math.ceil(gpu.reserved / UNITS["Mi"])
            resources["gpu_memory"] = {"total": resources["gpu_memory"], "reserved": reserved}
        return provider
    # An instance's model is such as "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
    profiles = sorted((instance.uuid, instance.model.rpartition("MIG ")[2]) for instance in gpu.instances)
    return in_mig_mode(provider, {uuid: {"mig": profile} for uuid, profile in profiles})


def _withheld(provider: Data) -> Data:
    totals = {
        name: stock["total"] if isinstance(stock, dict) else stock for name, stock in provider["resources"].items()
    }
    withheld = {**provider, "resources": {name: {"total": total, "reserved": total} for name, total in totals.items()}}
    return {**withheld, "children": list(map(_withheld, provider["children"]))} if "children" in provider else withheld


def _is_nvidia_gpu(device: Path) -> bool:
    vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
    return vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CONTROLLER)
