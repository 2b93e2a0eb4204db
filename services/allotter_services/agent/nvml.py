"""What NVML says of the GPUs, asked in a fresh process each time.

pynvml never unloads the library, so a process that has loaded it cannot follow a driver upgrade. A failing GPU can also
hang or crash the caller. The fresh process runs this file by itself, so it imports nothing of allotter.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
import pynvml

T = TypeVar("T")

_PATIENCE_SECONDS = 60  # without persistence mode, each GPU takes seconds to start
_RECOVERY_ACTION = 230  # NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, which older versions of pynvml lack
_FAULTS = {
    _RECOVERY_ACTION: "the driver asks for a recovery action, which nvidia-smi -q names",
    pynvml.NVML_FI_DEV_REMAPPED_FAILURE: "a row of its memory could not be remapped",
}


class Instance(msgspec.Struct):
    """A MIG instance."""

    uuid: str
    model: str


class Gpu(msgspec.Struct):
    uuid: str
    model: str
    memory: int | None  # bytes; none if it shares the host's
    reserved: int  # bytes of `memory` that the driver and firmware keep
    instances: list[Instance] | None  # none unless it is in MIG mode
    faults: list[str]


class Failure(msgspec.Struct):
    """An error of NVML, or with no `code`, of the process that asked it."""

    code: int | None
    message: str


class Survey(msgspec.Struct):
    """`gpus` and `failures` are by NVML's index. With `failure`, not even the GPUs' number is known."""

    gpus: dict[int, Gpu] = {}
    failures: dict[int, Failure] = {}
    failure: Failure | None = None


class Surveyor:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def survey(self) -> Survey:
        # One that is stuck in the driver outlasts SIGKILL, and another would only join it.
        if self._process and self._process.poll() is None:
            return Survey(failure=Failure(None, "an earlier survey still hangs"))
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        try:
            output, _ = process.communicate(timeout=_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return Survey(failure=Failure(None, f"no answer in {_PATIENCE_SECONDS:g} s"))
        if process.returncode:
            return Survey(failure=Failure(None, f"the survey ended with status {process.returncode}"))
        return msgspec.json.decode(output.splitlines()[-1], type=Survey)  # the library prints warnings there too

    def close(self) -> None:
        if self._process:
            self._process.kill()


def _survey() -> Survey:
    survey = Survey()
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        return Survey(failure=Failure(error.value, str(error)))
    for index in range(count):
        try:
            survey.gpus[index] = _gpu(pynvml.nvmlDeviceGetHandleByIndex(index))
        except pynvml.NVMLError as error:
            survey.failures[index] = Failure(error.value, str(error))
    return survey


def _gpu(device: object) -> Gpu:
    uuid, model = pynvml.nvmlDeviceGetUUID(device), pynvml.nvmlDeviceGetName(device)
    absent = (pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)
    is_split = _unless(absent, lambda: pynvml.nvmlDeviceGetMigMode(device)[0] == pynvml.NVML_DEVICE_MIG_ENABLE)
    # In MIG mode, only a privileged caller may ask about the whole card's memory.
    hidden = (*absent, pynvml.NVML_ERROR_NO_PERMISSION) if is_split else absent
    memory = _unless(hidden, lambda: pynvml.nvmlDeviceGetMemoryInfo(device).total)
    instances = list(_instances(device)) if is_split else None
    return Gpu(uuid, model, memory, _reserved(device) if memory else 0, instances, _faults(device))


def _reserved(device: object) -> int:
    """Older drivers cannot say, which is no reason to take the GPU for dead."""
    try:
        return int(pynvml.nvmlDeviceGetMemoryInfo(device, pynvml.nvmlMemory_v2).reserved)
    except pynvml.NVMLError:
        return 0


def _faults(device: object) -> list[str]:
    """A faulty GPU may still answer everything else. Many sound cards and drivers cannot answer this."""
    try:
        fields = pynvml.nvmlDeviceGetFieldValues(device, list(_FAULTS))
    except pynvml.NVMLError:
        return []
    return [_FAULTS[one.fieldId] for one in fields if one.nvmlReturn == pynvml.NVML_SUCCESS and one.value.uiVal]


def _instances(device: object) -> Iterator[Instance]:
    for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(device)):
        try:
            instance = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(device, index)
        except pynvml.NVMLError as error:
            if error.value != pynvml.NVML_ERROR_NOT_FOUND:  # the indexes have gaps
                raise
        else:
            yield Instance(pynvml.nvmlDeviceGetUUID(instance), pynvml.nvmlDeviceGetName(instance))


def _unless(codes: tuple[int, ...], ask: Callable[[], T]) -> T | None:
    try:
        return ask()
    except pynvml.NVMLError as error:
        if error.value in codes:
            return None
        raise


if __name__ == "__main__":
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(_survey()))
