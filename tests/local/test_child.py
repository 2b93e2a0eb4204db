import subprocess
import sys

import psutil
import pytest

from allotter.errors import AllotterError
from allotter_services.local.child import Child
from tests.support.processes import all_end
from tests.support.waiting import wait_until

PARENT = """
import sys, pathlib
from allotter_services.local.child import Child
with Child("shell", ["sh", "-c", "sleep 600 & echo started; wait"], pathlib.Path(sys.argv[1])) as child:
    child.process.wait()
"""


def test_nothing_outlives_a_parent_that_is_killed(tmp_path):
    log = tmp_path / "log"
    with subprocess.Popen([sys.executable, "-c", PARENT, log]) as parent:
        try:
            wait_until(lambda: log.exists() and "started" in log.read_text())
            descendants = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
    assert len(descendants) == 3  # the guard, the shell and its own child
    assert all_end(descendants)


def test_a_child_that_ignores_a_request_to_stop_is_killed(tmp_path):
    with Child("deaf", ["sh", "-c", "trap '' TERM; echo deaf; sleep 600"], tmp_path / "log") as child:
        child.wait_until(lambda: "deaf" in child.output())
        child.stop(grace=0.1)
        assert child.process.returncode == -9


def test_a_child_that_dies_before_it_is_ready_names_its_status_and_log(tmp_path):
    with Child("server", ["sh", "-c", "exit 3"], tmp_path / "log") as child, pytest.raises(AllotterError) as error:
        child.wait_until(lambda: False)
    assert str(error.value) == f"server exited with status 3; see {tmp_path / 'log'}"


def test_an_earlier_run_is_logged_but_is_not_output(tmp_path):
    child = Child("echo", ["echo", "once"], tmp_path / "log")
    child.run()
    child.run()
    assert (child.output(), child.log.read_text()) == ("once\n", "once\nonce\n")


def test_a_program_that_cannot_run_is_named(tmp_path):
    with pytest.raises(AllotterError, match="absent: No such file"):
        Child("absent", [tmp_path / "absent"], tmp_path / "log").start()
