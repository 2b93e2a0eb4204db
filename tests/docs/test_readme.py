"""Follows the README's first pool, as a new user would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.local.stacks import descendants, launch, variables_of
from tests.support.cli import environment
from tests.support.waiting import PATIENCE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)


ONE_MACHINE, ASKING, AFTER_THE_KILL = (block for block in blocks("sh") if block.startswith("allotter "))


def runner(stack, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(**variables_of(stack, folder), PATH=path)

    def run(*command):
        done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_one_machine_is_shared_as_the_readme_tells(tmp_path):
    with launch(tmp_path / "log", "up", "--agent", "--dir", tmp_path / "stack") as stack:
        assert runner(stack, tmp_path / "stack")("sh", "-ec", ONE_MACHINE) == "hello\n"


def test_the_first_pool_goes_as_the_readme_tells(tmp_path):
    with launch(tmp_path / "log", "up", "--dir", tmp_path / "stack") as stack:
        run = runner(stack, tmp_path / "stack")
        shown = run("sh", "-ec", ASKING)
        assert re.findall(r"^(\w+): (granted|queued|waiting)", shown, re.MULTILINE) == [
            ("notebook", "granted"),
            ("train", "granted"),
            ("tune", "queued"),
            ("tune", "waiting"),
        ]
        next(process for process in descendants(stack) if "allocator" in process.cmdline()).kill()
        assert re.search(r"released +train", run("sh", "-ec", AFTER_THE_KILL))
        assert "/gpu" in run(sys.executable, "-c", *blocks("python"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
