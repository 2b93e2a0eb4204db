import re
import shlex
from pathlib import Path

from tests.support.cli import json_lines, run_cli

LOSSY = '[{"name": "cpus", "type": "SCALAR", "scalar": {"value": 1}, "revocable": {}}]'


def test_commands_go_to_standard_output_and_warnings_to_standard_error():
    result = run_cli("import", "mesos", "-", "--host", "n1", input=LOSSY)
    assert json_lines(result.stdout) == [{"type": "allotter.inventory.update", "data": {"name": "n1"}}]
    assert "warning: n1: revocable cpus" in result.stderr


def test_strict_fails_on_a_warning_but_not_on_a_note():
    lossy = run_cli("import", "mesos", "-", "--host", "n1", "--strict", input=LOSSY, check=False)
    assert (lossy.returncode, lossy.stdout) == (1, "")
    assert "error: n1: revocable cpus" in lossy.stderr
    assert "note: " in run_cli("import", "mesos", "-", "--host", "n1", "--strict", input="cpus:1").stderr


def test_a_bad_file_after_a_good_one_gives_one_line_and_no_output(tmp_path):
    (tmp_path / "good").write_text("cpus:1")
    (tmp_path / "bad").write_text("disk:1;\nmem:\x1b[2J")
    result = run_cli("import", "mesos", "good", "bad", "--host", "n1", cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith(r"allotter: bad, line 2: mem:\x1b[2J")


def test_a_source_with_no_host_name_asks_for_one():
    assert "give --host" in run_cli("import", "nvidia-smi", "-", input="name\nT4", check=False).stderr


def test_the_manuals_example_prints_what_it_shows_and_replays():
    page = (Path(__file__).parents[2] / "docs/importing.md").read_text()
    resources, command, shown = re.search(r"```console\n\$ echo '(.*)' \| allotter (.*)\n([^`]*)```", page).groups()
    printed = run_cli(*shlex.split(command), input=resources).stdout
    assert printed == shown
    (decision,) = json_lines(run_cli("replay", "-", "--json", input=printed).stdout)
    assert decision["type"] == "allotter.inventory.updated"
