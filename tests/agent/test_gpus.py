"""No test machine has a GPU, so pynvml loads a stand-in for NVML's library. The codes are NVML's own."""

import json
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pynvml
import pytest

from allotter_services.agent import nvml
from allotter_services.agent.gpus import CannotSurvey, Gpus
from tests.support.cli import json_lines, run_cli
from tests.support.programs import on_path

CRASH, HANG = -1, -2
NO_CAPACITY = {"gpu": {"total": 1, "reserved": 1}, "gpu_memory": {"total": 24576, "reserved": 24576}}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("nvml") / "libnvidia-ml.so.1"
    source = Path(__file__).with_name("nvml_stand_in.c")
    subprocess.run([on_path("gcc"), "-shared", "-fPIC", "-o", path, source], check=True)
    return path


@pytest.fixture
def survey(library, monkeypatch, tmp_path):
    """One agent's next list of GPUs, on a machine whose root folder is `tmp_path`."""
    gpus = Gpus(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))

    def survey(*words, start=0):
        monkeypatch.setenv("NVML_START", str(start))
        monkeypatch.setenv("NVML_GPUS", " ".join(map(str, words)))
        return gpus.providers(surveyor.survey())

    with closing(nvml.Surveyor()) as surveyor:
        yield survey


def offered(providers):
    return {provider["name"]: provider["resources"] != NO_CAPACITY for provider in providers}


def report(providers):
    return {"type": "allotter.inventory.update", "data": {"name": "n1", "children": providers}}


def request(name, **resources):
    return {"type": "allotter.allocation.request", "data": {"name": name, "resources": resources, "wait": False}}


def outcomes(*commands):
    decisions = json_lines(run_cli("replay", "-", "--json", input="\n".join(map(json.dumps, commands))).stdout)
    return [f"{one['subject']} {one['type'].split('.')[-1]}" for one in decisions if "inventory" not in one["type"]]


def plug_in(root, vendor, kind):
    device = root / "sys/bus/pci/devices" / f"{vendor}-{kind}"
    device.mkdir(parents=True)
    (device / "vendor").write_text(f"{vendor}\n")
    (device / "class").write_text(f"{kind}\n")


def test_gpus_are_named_by_uuid_whatever_their_order(survey):
    providers = survey("GPU-soc", "GPU-a")
    assert survey("GPU-a", "GPU-soc") == providers
    labels = {"gpu_vendor": "nvidia", "model": "NVIDIA A30"}
    assert providers == [
        {"name": "GPU-a", "resources": {"gpu": 1, "gpu_memory": 24576}, "labels": labels},
        {"name": "GPU-soc", "resources": {"gpu": 1}, "labels": labels},
    ]


def test_the_memory_that_the_driver_keeps_is_not_granted(survey):
    providers = survey("GPU-firmware")
    assert providers[0]["resources"]["gpu_memory"] == {"total": 24576, "reserved": 480}
    halves = [request(name, gpu=0.5) for name in "ab"]
    assert outcomes(report(providers), request("all", gpu_memory=24576), *halves) == [
        "all denied", "a granted", "b granted",
    ]  # fmt: skip
    assert offered(survey("GPU-firmware-reset")) == {"GPU-firmware-reset": False}
    assert survey("GPU-firmware-old")[0]["resources"]["gpu_memory"] == 24576
    assert survey("GPU-firmware-mig")[0]["resources"]["gpu_memory"] == {"total": 24576, "min": 49152}


@pytest.mark.parametrize("code", [pynvml.NVML_ERROR_UNKNOWN, pynvml.NVML_ERROR_GPU_IS_LOST])
def test_a_dead_gpu_is_left_out_and_the_others_are_reported(survey, code):
    survey("GPU-a", "GPU-b", "GPU-c")
    assert offered(survey(code, "GPU-b", pynvml.NVML_ERROR_NO_PERMISSION)) == {"GPU-b": True, "GPU-c": False}


def test_a_faulty_gpu_that_still_answers_is_not_offered(survey, caplog):
    assert offered(survey("GPU-old", "GPU-reset", "GPU-worn")) == {
        "GPU-old": True,
        "GPU-reset": False,
        "GPU-worn": False,
    }
    assert re.fullmatch("GPU 1: .*recovery action.*; GPU 2: .*remapped", caplog.records[-1].cause)


def test_a_gpu_that_was_never_permitted_is_left_out(survey):
    assert offered(survey(pynvml.NVML_ERROR_NO_PERMISSION, "GPU-b")) == {"GPU-b": True}


@pytest.mark.parametrize("start", [pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, CRASH, HANG])
def test_when_nvml_fails_as_a_whole_the_known_gpus_are_kept_but_not_offered(survey, monkeypatch, start):
    survey("GPU-a")
    if start == HANG:
        monkeypatch.setattr(nvml, "_PATIENCE_SECONDS", 0.3)
    assert offered(survey(start=start)) == {"GPU-a": False}


def test_a_reload_of_the_driver_revokes_nothing_and_grants_nothing(survey):
    before, during = survey("GPU-a", "GPU-b"), survey(start=pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
    assert outcomes(
        report(before), request("a", gpu=1),
        report(during), request("b", gpu=0.5),
        report(survey("GPU-a", "GPU-b")), request("c", gpu=1), request("d", gpu=1),
    ) == ["a granted", "b denied", "c granted", "d denied"]  # fmt: skip


def test_an_agent_that_starts_without_the_driver_reports_no_gpus_only_if_there_is_no_card(survey, tmp_path):
    plug_in(tmp_path, "0x1a03", "0x030000")
    plug_in(tmp_path, "0x10de", "0x060400")
    assert survey(start=pynvml.NVML_ERROR_DRIVER_NOT_LOADED) == []
    plug_in(tmp_path, "0x10de", "0x030200")
    with pytest.raises(CannotSurvey, match="NVML cannot list the GPUs: Driver Not Loaded"):
        survey(start=pynvml.NVML_ERROR_DRIVER_NOT_LOADED)


def test_a_missing_library_means_no_gpus_only_if_there_is_no_driver(survey, tmp_path):
    assert survey(start=pynvml.NVML_ERROR_LIBRARY_NOT_FOUND) == []
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidiactl").touch()
    with pytest.raises(CannotSurvey):
        survey(start=pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)


def test_a_library_that_is_replaced_is_loaded_anew(survey, library, monkeypatch, tmp_path):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    (tmp_path / library.name).write_bytes(library.read_bytes())
    survey("GPU-a")
    (tmp_path / library.name).unlink()
    (tmp_path / library.name).write_bytes(library.read_bytes().replace(b"NVIDIA A30", b"NVIDIA B30"))
    assert survey("GPU-a")[0]["labels"]["model"] == "NVIDIA B30"


def test_a_card_in_mig_mode_is_offered_only_as_instances_which_count_against_quotas(survey):
    providers = survey("GPU-mig", "GPU-unprivileged-mig")
    assert providers[0]["children"] == [
        {"name": name, "resources": {"vgpu": 1}, "labels": {"mig": "2g.12gb"}} for name in ("MIG-101", "MIG-301")
    ]
    limit = {"type": "allotter.pool.configure", "data": {"queues": {"default": {"limit": {"gpu": 1.5}}}}}
    cards = [request("whole", gpu=1), request("half", gpu=0.5), request("memory", gpu=0, gpu_memory=100)]
    assert outcomes(limit, report(providers), *cards, *(request(name, vgpu=1) for name in "abcd"))[1:] == [
        "whole denied", "half denied", "memory denied", "a granted", "b granted", "c granted", "d denied",
    ]  # fmt: skip
