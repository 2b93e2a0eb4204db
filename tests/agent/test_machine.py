"""No test machine has a GPU, so NVML's calls are replaced. Its errors are the real ones."""

from dataclasses import replace
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from allotter.errors import AllotterError
from allotter_services.agent.machine import CannotSurvey, Machine

MACHINE = Machine(name="n1", ttl="3m", labels={}, traits=[], reserved={}, disk=None)


def answer(value):
    if isinstance(value, Exception):
        raise value
    return value


@pytest.fixture
def nvml(monkeypatch):
    """`gpus` holds a UUID, or an error, for each index."""
    state = SimpleNamespace(start=None, gpus=[], memory=SimpleNamespace(total=15360 * 2**20))
    calls = {
        "nvmlInit": lambda: answer(state.start),
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetCount": lambda: len(state.gpus),
        "nvmlDeviceGetHandleByIndex": lambda index: answer(state.gpus[index]),
        "nvmlDeviceGetUUID": lambda device: device,
        "nvmlDeviceGetName": lambda device: "Tesla T4",
        "nvmlDeviceGetMemoryInfo": lambda device: answer(state.memory),
    }
    for name, call in calls.items():
        monkeypatch.setattr(pynvml, name, call)
    return state


def test_a_machine_without_nvml_reports_its_cores_and_memory(nvml):
    nvml.start = pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)
    resources = {"cpu": {"total": psutil.cpu_count(), "reserved": "1"}, "memory": psutil.virtual_memory().total >> 20}
    assert replace(MACHINE, reserved={"cpu": "1"}).report() == {"name": "n1", "ttl": "3m", "resources": resources}


def test_gpus_are_named_by_uuid_whatever_their_order(nvml):
    nvml.gpus = ["GPU-b", "GPU-a"]
    report = MACHINE.report()
    nvml.gpus.reverse()
    assert MACHINE.report() == report
    assert report["children"][0] == {
        "name": "GPU-a",
        "resources": {"gpu": 1, "gpu_memory": 15360},
        "labels": {"gpu_vendor": "nvidia", "model": "Tesla T4"},
    }


def test_a_lost_gpu_is_left_out_and_the_others_keep_their_names(nvml):
    nvml.gpus = [pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST), "GPU-b"]
    assert [gpu["name"] for gpu in MACHINE.report()["children"]] == ["GPU-b"]


def test_a_gpu_with_no_memory_of_its_own_is_still_reported(nvml):
    nvml.gpus, nvml.memory = ["GPU-a"], pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
    assert MACHINE.report()["children"][0]["resources"] == {"gpu": 1}


def test_trouble_with_the_driver_gives_no_report_rather_than_one_without_gpus(nvml):
    nvml.start = pynvml.NVMLError(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    with pytest.raises(CannotSurvey, match="NVML cannot list the GPUs"):
        MACHINE.report()


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"name": "a/b"}, "holds '/'"),
        ({"reserved": {"disk": "1"}}, "cannot reserve disk"),
        ({"reserved": {"memory": "4gb"}}, "unknown suffix"),
        ({"reserved": {"cpu": "100000"}}, "is more than"),
    ],
)
def test_what_the_pool_would_reject_is_refused_at_the_start(fields, fault):
    with pytest.raises(AllotterError, match=fault):
        replace(MACHINE, **fields).check()
