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


@pytest.mark.parametrize(
    ("column", "sound", "faulty"),
    [
        ("gpu_recovery_action", "None", "Drain and Reset"),
        ("reset_status.reset_required", "No", "Yes"),
        ("remapped_rows.failure", "0", "1"),
    ],
)
def test_a_gpu_that_needs_a_reset_takes_no_work(column, sound, faulty):
    conversion = imported("nvidia_smi", f"index, {column}\n0, {faulty}\n1, {sound}\n2, [N/A]")
    assert Pool(conversion).grants(resources={"gpu": 1}) == 2


def test_a_gpu_in_mig_mode_is_not_offered_whole():
    conversion = imported("nvidia_smi", "index, mig.mode.current\n0, Disabled\n1, Enabled\n2, [N/A]")
    (warning,) = conversion.warnings
    assert warning.startswith("file1, line 3: mig.mode.current is Enabled")
    assert Pool(conversion).grants(resources={"gpu": 1}) == 2


@pytest.mark.parametrize(
    "typed",
    [
        "$ nvidia-smi --query-gpu=name,index,uuid --format=csv",
        "(base) me@box:~/a b$ sudo nvidia-smi \\\n  --query-gpu=index,uuid,name --format=csv",
        "[root@box ~]# nvidia-smi --query-gpu=index,uuid,name --format=csv",
        "PS C:\\Users\\me> nvidia-smi.exe --query-gpu=index,uuid,name --format=csv",
        "box% ssh n1 nvidia-smi --query-gpu=index,uuid,name --format=csv",
        "\x1b[01;32mme@box\x1b[00m:~$ cat gpus, name, index",
        "```csv",
        "# columns: index, uuid, name",
        "#our box, name, and so on",
    ],
)
def test_prompts_and_comments_are_not_rows(typed):
    assert gpus(f"{typed}\n{TWO_GPUS}{typed}\n") == gpus(TWO_GPUS)


@pytest.mark.parametrize("line", range(4))
def test_a_gpu_that_fell_off_the_bus_is_warned_of(line):
    lines = TWO_GPUS.splitlines()
    lines.insert(line, "Unable to determine the device handle for GPU2: 0000:C1:00.0: Unknown Error")
    conversion = imported("nvidia_smi", "\n".join(lines))
    assert [warning.partition(": a GPU may be missing")[0] for warning in conversion.warnings] == [
        f"file1, line {line + 1}"
    ]
    assert Pool(conversion).grants(resources={"gpu": 1}) == 2


def test_samples_of_a_loop_are_one_gpu_in_its_last_state():
    text = "timestamp, index, name, pstate\n09:00, 0, T4, P0\n09:01, 0, T4, P0\n09:02, 0, T4, [GPU is lost]"
    assert [(gpu["name"], gpu["healthy"]) for gpu in gpus(text)] == [("gpu0", False)]


@pytest.mark.parametrize(
    "text", ["Node;index;name\na;0;T4\nb;0;T4\na;1;T4", "a: index, name\nb: index, name\na: 0, T4\nb: 0, T4\na: 1, T4"]
)
def test_a_file_that_names_its_hosts_gives_each(text):
    hosts = data_of(imported("nvidia_smi", text, host=None), "inventory.update")
    assert {host["name"]: len(host["children"]) for host in hosts} == {"a": 2, "b": 1}


def xml(*cards):
    body = "".join(
        f'<gpu id="00:0{at}"><product_name>A30</product_name><uuid>GPU-{at}</uuid>{extra}'
        "<fb_memory_usage><total>24576 MiB</total></fb_memory_usage></gpu>\n"
        for at, extra in enumerate(cards)
    )
    head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
    return f"{head}<nvidia_smi_log><attached_gpus>3</attached_gpus>\n{body}</nvidia_smi_log>\n"


def test_the_xml_gives_memory_health_and_mig_instances():
    instance = "<mig_device><fb_memory_usage><total>11968 MiB</total></fb_memory_usage></mig_device>"
    split = f"<mig_mode><current_mig>Enabled</current_mig></mig_mode><mig_devices>{instance * 2}</mig_devices>"
    sample = xml("<mig_devices>None</mig_devices>", split, "<gpu_recovery_action>Reset</gpu_recovery_action>")
    conversion = imported("nvidia_smi", "$ nvidia-smi -q -x -l\n" + sample * 2)
    pool = Pool(conversion)
    assert pool.claims(resources={"gpu": 1}) == [{"provider": "h/GPU-0", "resources": {"gpu": 1, "gpu_memory": 24576}}]
    assert [pool.grants(resources={name: 1}) for name in ("gpu", "vgpu")] == [0, 2]
    assert conversion.warnings == []
    assert "has 3 GPUs, and only 1" in imported("nvidia_smi", xml("")).warnings[0]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (TWO_GPUS.partition("\n")[2], "line 1: found no header.*without noheader"),
        ("timestamp, name\n09:00, T4\n09:01, T4", "line 3: it is ambiguous"),
        ("name, utilization.gpu [%]\nT4, 1 %\nT4, 7 %", "line 3: it is ambiguous"),
        ("$ nvidia-smi --query-gpu=name --format=csv -l 1\nname\nT4\nT4", "line 4: it is ambiguous"),
        ("name\nT4\nname\nT4", "line 4: it is ambiguous"),
        ("index, name\n0, T4\nindex, name\n0, T4", "line 4: may be another sample .* or another host"),
        ("uuid\nGPU-a\nuuid\nGPU-b", "line 4: .*may be of several hosts"),
        (TWO_GPUS + TWO_GPUS.replace("GPU-", "GPU-x"), "line 5: .*another uuid"),
        (xml("") + xml("").replace("GPU-", "GPU-x"), "line 9: .*another uuid"),
        (xml("")[:-5], "line 5: is not well-formed XML"),
        ("index, name\n0, T4\nuuid, name\nGPU-a, T4", "line 3: starts a table with other columns"),
        ("NVIDIA-SMI has failed because of the driver", "line 1: nvidia-smi listed nothing"),
        (TWO_GPUS.replace("15360", "15.360"), "line 2: memory.total is '15.360 MiB'"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("nvidia_smi", text)
