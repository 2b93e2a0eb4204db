"""It starts two stacks' worth of servers, so `make kubernetes` runs it and CI does not."""

import re

from tests.support.cli import run_cli


def test_the_demo_binds_a_gang_and_says_why_a_pod_waits(tmp_path):
    shown = run_cli("demo", "--kubernetes", cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, timeout=600).stdout
    print(shown)
    assert sorted(re.findall(r"train-worker-\d +is bound to (\S+)", shown)) == ["a100-1", "a100-2"]
    assert re.search(r"notebook +waits: no_capacity", shown)
    assert list(tmp_path.iterdir()) == []
