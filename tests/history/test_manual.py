"""The examples of docs/replay.md print what the page shows."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from allotter_services.cli.main import app
from tests.history.manual import blocks


def test_each_example_prints_what_the_manual_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks("yaml"):
        Path(block.split()[1]).write_text(block, encoding="utf-8")
    examples = re.findall(r"^\$ allotter (.*?)(?: > (.*))?\n((?:[^$].*\n)*)", "".join(blocks("console")), re.M)
    assert examples
    for arguments, target, shown in examples:
        printed = CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False).stdout
        if target:
            Path(target).write_text(printed, encoding="utf-8")
        else:
            assert printed == shown
