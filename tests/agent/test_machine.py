import os
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from allotter.errors import AllotterError
from allotter_services.agent.machine import Machine

MACHINE = Machine(name="n1", ttl="3m", labels={}, traits=[], reserved={}, disk=None, gpus=list, proc=Path("/absent"))
MI = 2**20


def test_a_machine_with_no_limits_reports_its_cores_and_memory():
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total // MI
    resources = {"cpu": {"total": cores, "reserved": "1"}, "memory": memory}
    assert replace(MACHINE, reserved={"cpu": "1"}).report() == {"name": "n1", "ttl": "3m", "resources": resources}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            {
                "cgroup": "0::/lab/agent",
                "mountinfo": "30 24 0:26 / {}/v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate",
                "v2/lab/cpu.max": "50000 100000",
                "v2/lab/memory.max": "max",
                "v2/lab/agent/cpu.max": "max 100000",
                "v2/lab/agent/memory.max": str(64 * MI),
            },
            id="version 2, with a limit on the parent",
        ),
        pytest.param(
            {
                "cgroup": "4:memory:/docker/c1\n3:cpuset:/other\n2:cpu,cpuacct:/docker/c1/agent\n0::/",
                "mountinfo": "37 36 0:33 /docker/c1 {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                "40 36 0:36 /docker/c1 {0}/memory rw - cgroup cgroup rw,memory",
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/agent/cpu.cfs_quota_us": "-1",
                "cpu/agent/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": str(64 * MI),
            },
            id="version 1, in a container",
        ),
    ],
)
def test_the_limits_of_its_control_groups_bound_the_report(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(tmp_path) + "\n")
    assert replace(MACHINE, proc=tmp_path).report()["resources"] == {"cpu": 0.5, "memory": 64}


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
