import re
import subprocess

import pytest

from allotter_services.local.sample import GANG, WAITER
from tests.local.stacks import descendants, launch, variables_of
from tests.support.cli import environment, json_lines, run_cli
from tests.support.services import answers
from tests.support.waiting import PATIENCE


@pytest.mark.long
def test_off_a_terminal_the_demo_shows_its_result_and_leaves_nothing(tmp_path):
    shown = run_cli("demo", cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, timeout=600).stdout
    assert re.search(r"^gpu .*\b480\b", shown, re.MULTILINE)
    assert f"The gang {GANG} runs on h100-" in shown
    assert f"{WAITER} waits: " in shown
    assert "demo --stay" in shown
    assert list(tmp_path.iterdir()) == []


def test_what_a_staying_demo_suggests_works(tmp_path):
    folder = tmp_path / "stack"
    with launch(tmp_path / "log", "demo", "--stay", "--dir", folder) as demo:
        variables = variables_of(demo, folder)
        demo.wait_until(lambda: "allotter capacity\n" in demo.output())
        assert f"Dashboard: {variables['ALLOTTER_GATEWAY']}\n" in demo.output()
        assert answers(variables["ALLOTTER_GATEWAY"])

        suggested = "\n".join(re.findall(r"^ +\$ (.*)$", demo.output(), re.MULTILINE))
        subprocess.run(["sh", "-ec", suggested], env=environment(), check=True, timeout=PATIENCE)

        assert "allocator exited with status -9" in demo.output()
        decisions = json_lines(run_cli("export", "decisions", env=variables).stdout)
        assert [each for each in decisions if each["type"] == "allotter.command.rejected"] == []
        granted = [each["subject"] for each in decisions if each["type"] == "allotter.allocation.granted"]
        assert {"mine", WAITER} <= set(granted)

        processes = descendants(demo)
        demo.stop(grace=PATIENCE)
        assert demo.process.returncode == 0
        assert not any(process.is_running() for process in processes)
