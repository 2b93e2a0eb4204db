import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, data_of, imported

TWO_GPUS = """\
index, uuid, name, memory.total [MiB], memory.used [MiB]
0, GPU-aa, Tesla T4, 15360 MiB, 3 MiB
1, GPU-bb, NVIDIA A100-SXM4-80GB, 81920 MiB, 0 MiB
"""


def gpus(text):
    (host,) = data_of(imported("nvidia_smi", text), "inventory.update")
    return host["children"]


def test_each_gpu_has_its_own_memory_and_model_and_is_named_by_uuid():
    group = {"resources": {"gpu": 1}, "where": {"labels": {"gpu_vendor": "nvidia", "model": "Tesla T4"}}}
    (claim,) = Pool(imported("nvidia_smi", TWO_GPUS)).claims(groups=[group])
    assert (claim["provider"], claim["resources"]) == ("h/GPU-aa", {"gpu": 1, "gpu_memory": 15360})


@pytest.mark.parametrize("text", [TWO_GPUS.replace(" MiB,", ","), TWO_GPUS + TWO_GPUS, TWO_GPUS.replace(", ", ";")])
def test_nounits_a_loop_and_a_spreadsheet_give_the_same_gpus(text):
    assert gpus(text) == gpus(TWO_GPUS)


@pytest.mark.parametrize(
    ("text", "names"), [("index, name\n2, T4\n5, T4", ["gpu2", "gpu5"]), ("name\nT4\nT4", ["gpu0", "gpu1"])]
)
def test_without_a_uuid_a_gpu_is_named_by_its_index_or_row(text, names):
    assert [gpu["name"] for gpu in gpus(text)] == names


def test_a_failed_gpu_is_unhealthy_and_unknown_memory_is_left_out():
    unknown, failed = gpus("name, memory.total [MiB]\nGB10, [N/A]\nT4, [GPU requires reset]")
    assert (unknown["resources"], unknown.get("healthy", True), failed["healthy"]) == ({"gpu": 1}, True, False)


def test_mig_is_warned_of():
    (warning,) = imported("nvidia_smi", "index, mig.mode.current\n0, Disabled\n1, Enabled\n2, [N/A]").warnings
    assert warning.startswith("file1, line 3: mig.mode.current is Enabled")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (TWO_GPUS.partition("\n")[2], "line 1: found no header.*without noheader"),
        (TWO_GPUS.replace("15360", "15.360"), "line 2: memory.total is '15.360 MiB'"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("nvidia_smi", text)
