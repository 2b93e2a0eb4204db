"""slurm.conf, gres.conf and scontrol. The files in captured/slurm are those of a real Slurm 22.05."""

import re

import pytest

from allotter_services.importers.slurm import values
from allotter_services.importers.sources import BadSource, Source
from tests.importers.harness import Pool, configured, data_of, imported
from tests.importers.slurm_files import captured


def hosts_of(*contents):
    return {host.pop("name"): host for host in data_of(imported("slurm", *contents), "inventory.update")}


def gpus_of(host):
    return {gpu["name"]: gpu.get("labels", {}).get("model") for gpu in host.get("children", ())}


def test_the_configuration_gives_the_hosts_that_slurm_itself_shows():
    from_files = hosts_of(captured("slurm.conf"), captured("gres.conf"))
    assert from_files.pop("licenses") == {"resources": {"license/matlab": 2}, "shared_with": {}}
    assert from_files == hosts_of(captured("nodes.txt")) == hosts_of(captured("nodes-oneliner.txt"))
    assert list(from_files) == ["g01", "g02", "t1", "c8", "c9", "c10"]
    assert from_files["g02"]["resources"] == {"cpu": 16, "memory": {"total": 64000, "reserved": 4000}}
    assert from_files["g02"]["traits"] == ["ib", "big", "partition:train", "partition:spot"]
    assert from_files["t1"]["resources"] == {"cpu": 16, "memory": 64000, "scratch": 2048}
    assert gpus_of(from_files["t1"]) == {"gpu0": "t4", "gpu1": "t4"}
    assert from_files["c9"]["resources"] == {"cpu": {"total": 8, "reserved": 1}, "memory": 32000, "disk": 100}


def test_a_node_in_both_is_one_host_in_the_state_that_scontrol_shows():
    conversion = imported("slurm", captured("nodes.txt"), captured("gres.conf"), captured("slurm.conf"))
    assert data_of(conversion, "host.drain") == [{"name": "c10"}]
    assert any("the jobs that run on g01, g02 are not adopted" in warning for warning in conversion.warnings)
    assert Pool(conversion).grants(queue="spot", resources={"gpu": 1}) == 10


def test_a_partition_is_a_queue_that_keeps_to_its_nodes_and_its_time_limit():
    conversion = imported("slurm", captured("slurm.conf"))
    limits = {name: queue.get("max_duration") for name, queue in configured(conversion, "queues").items()}
    assert limits == {"train": 2 * 86400, "small": 90 * 60, "spot": None, "default": 2 * 86400}
    assert Pool(conversion).grants(queue="small", resources={"gpu": 1}) == 2
    assert Pool(conversion).grants(resources={"gpu": 1}) == 8
    assert Pool(conversion).grants(queue="spot", resources={"cpu": 1, "license/matlab": 1}) == 2
    lost = " ".join(conversion.warnings)
    assert "PreemptType is not carried over" in lost and "not carried over for train: PriorityTier" in lost


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("g[08-10,7],c1", "g08 g09 g10 g7 c1"),
        ("r[1-2]n[001-002]", "r1n001 r1n002 r2n001 r2n002"),
        ("n[9-10]-ib,", "n9-ib n10-ib"),
    ],
)
def test_hostlists(hostlist, names):
    assert values.names(hostlist) == names.split()


def test_a_bare_number_is_minutes():
    spans = {"90": 5400, "5:30": 330, "48:00:00": 172800, "1-2": 93600, "1-2:03": 93780, "1-00:00:05": 86405}
    assert {text: values.seconds(text) for text in spans} == spans


@pytest.mark.parametrize(
    ("line", "cpu"),
    [
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 12),
        ("Procs = 6\xa0State=UNKNOWN", 6),
        ("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=2", {"total": 16, "reserved": 4}),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=2", {"total": 8, "reserved": 2}),
        ("CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0-2", {"total": 8, "reserved": 4}),
    ],
)
def test_cpus(line, cpu):
    assert hosts_of(f"NodeName=n {line}")["n"]["resources"] == {"cpu": cpu}


@pytest.mark.parametrize(
    ("gres", "details", "gpus"),
    [
        ("gpu", "AutoDetect=nvml", {"gpu0": None}),
        ("gpu:2080ti:1(S:0-1),gpu:a100:1(S:0,1),mps:200", "", {"gpu0": "2080ti", "gpu1": "a100"}),
        ("gpu:2", "Name=gpu Type=v100 File=/dev/nvidia[1,3]", {"gpu1": "v100", "gpu3": "v100"}),
        ("gpu:a100:1", "NodeName=n Name=gpu Type=nvidia_a100-sxm4 File=/dev/nvidia2", {"gpu2": "a100"}),
        ("gpu:1g.5gb:1", "Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap30", {"gpu0": "1g.5gb"}),
    ],
)
def test_gres_conf_describes_gpus_and_adds_none(gres, details, gpus):
    conversion = imported("slurm", f"NodeName=n Gres={gres}\nNodeName=plain", details)
    assert [gpus_of(host) for host in data_of(conversion, "inventory.update")] == [gpus, {}]
    assert conversion.warnings == []


def test_an_included_file_is_read_where_it_is_included():
    main = Source("slurm.conf", b"NodeName=DEFAULT CPUs=4\nInclude /etc/slurm/nodes.conf\nNodeName=DEFAULT CPUs=9\n")
    nodes = Source("copy/nodes.conf", b"NodeName=n\ninclude slurm.conf\n")
    assert hosts_of(main, nodes)["n"]["resources"] == {"cpu": 4}
    assert hosts_of(Source("nodes.conf", b"NodeName=n"), main)["n"]["resources"] == {"cpu": 4}


def test_states_and_fair_share_carry_over():
    conversion = imported(
        "slurm",
        'NodeName=n[1-3] Feature="a,b"\nNodeName=later State=FUTURE\nNodeName=cloud State=CLOUD Gres=fs:no_consume:4G\n'
        'DownNodes=n2 Reason="no fan"\nPartitionName=old.gpu Nodes=n[1-3] State=DRAIN\n'
        "PriorityType=priority/multifactor\nPriorityWeightFairshare=1000 PriorityDecayHalfLife=14-0",
    )
    traits = {host["name"]: host["traits"] for host in data_of(conversion, "inventory.update")}
    assert traits == dict.fromkeys(("n1", "n2", "n3"), ["a", "b", "partition:old.gpu"]) | {"cloud": ["gres:fs"]}  # noqa: RUF024
    assert data_of(conversion, "host.drain") == [{"name": "n2"}]
    assert configured(conversion, "queues")["old_gpu"].items() >= {("stopped", True), ("order", "fair")}
    assert configured(conversion, "policy") == {"preempt": False, "order": "fair", "half_life": 14 * 86400}


@pytest.mark.parametrize(
    ("more", "warning"),
    [
        ("Include more.conf", "more.conf is not read"),
        ("Name=gpu File=/dev/nvidia[0-3]", "gres.conf gives other GPUs"),
        ("NodeName=other Name=gpu File=/dev/nvidia0", "gpu is left out"),
        ("NodeName=m RealMemroy=4000 Weight=2", "not carried over: RealMemroy, Weight"),
        ("PartitionName=p Nodes=n,gone AllowAccounts=ALL", "no file describes gone"),
        ("PartitionName=p Nodes=n AllowAccounts=ml OverSubscribe=FORCE", "for p: AllowAccounts, OverSubscribe"),
    ],
)
def test_what_does_not_carry_over_is_named(more, warning):
    (given,) = imported("slurm", f"NodeName=n Gres=gpu:2\n{more}").warnings
    assert warning in given


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("NodeName=n[1-99999999999]", "line 1: NodeName: 'n[1-99999999999]' has more than 131,072 names"),
        ("NodeName=n[1-4", "not closed"),
        ("NodeName=n[4-1]", "not a rising range"),
        ("NodeName=n[1-2]\nNodeName=n2", "line 2: the node n2 is already described at file1, line 1"),
        ("NodeName=n RealMemory=64G", "RealMemory: '64G' is not a whole number"),
        ("NodeName=n Gres=gpu:9999999", "write a type as gpu:TYPE:COUNT"),
        ("NodeName=n\n  Gres=gpu:2", "line 2: Gres belongs on a line that starts with NodeName"),
        ("NodeName=n\nPartitionName=p MaxTime=2days", "MaxTime: '2days' is not a span of time"),
        ("NodeName=n CPUTot=4\n   State=IDLE", "has no RealMemory; give all that scontrol prints"),
        ("Name=gpu File=/dev/nvidia0", "give that file too"),
        ("NodeName=n File=/dev/nvidia0", "needs a Name"),
        ('NodeName="n CPUs=2"', "which is no name"),
        ("ClusterName=lab", "has no NodeName line"),
        ("PARTITION AVAIL TIMELIMIT", "is not Key=value"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(BadSource, match=re.escape(cause)):
        imported("slurm", text)
