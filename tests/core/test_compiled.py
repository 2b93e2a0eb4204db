"""The other tests run the compiled core. These show that they do, and that the same source decides alike as Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from allotter.envelope import encode
from allotter_services import native
from tests.core.driver import Pool
from tests.core.stories import Story
from tests.support.programs import unavailable

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def compiled():
    if not native.is_in_use():
        unavailable("the core is not compiled: see what `make native` says")


def logs_of_stories():
    lines = []
    for seed in range(8):
        story, pool = Story(seed), Pool()
        for command in story.opening():
            pool.send(*command)
        for _ in range(150):
            pool.after(story.pause()).send(*story.next_command(pool.ledger))
        lines += [encode(decision).decode() for decision in pool.log]
    return lines


def printed(expression, **environment):
    program = f"from tests.core.test_compiled import *; print({expression})"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=os.environ | environment)
    return output.decode().splitlines()


def test_the_core_decides_the_same_as_python():
    is_compiled, *lines = printed(r"native.is_in_use(), *logs_of_stories(), sep='\n'", ALLOTTER_INTERPRET="1")
    assert is_compiled == "False"
    assert lines == logs_of_stories()


def test_a_build_serves_a_copy_of_its_sources_until_one_is_edited(tmp_path):
    copy = Path(shutil.copytree(native.SERVICES, tmp_path / "allotter_services"))
    (copy / "core/.#engine.py").symlink_to("an editor's lock")
    assert printed("native.SERVICES, native.is_in_use()", PYTHONPATH=str(tmp_path)) == [f"{copy} True"]
    with (copy / "core/engine.py").open("a") as source:
        source.write("# edited\n")
    assert printed("native.is_in_use()", PYTHONPATH=str(tmp_path)) == ["False"]


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(file.read_bytes()[:5000]), Path.unlink])
def test_a_damaged_build_is_ignored_and_counts_as_not_built(tmp_path, damage):
    copy = Path(shutil.copytree(native.SERVICES, tmp_path / "allotter_services"))
    damage(max(copy.glob("native/builds/**/*.so"), key=lambda file: file.stat().st_size))
    assert printed("native.is_in_use(), native.is_built()", PYTHONPATH=str(tmp_path)) == ["False False"]
