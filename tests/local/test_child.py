import subprocess
import sys

import psutil
import pytest

from allotter.errors import AllotterError
from allotter_services.local.child import OLD_LOGS, Child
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


def test_a_log_is_rotated_as_it_is_written_and_loses_no_line(tmp_path):
    counting = "import itertools, os\nfor number in itertools.count(): os.write(1, b'%d\\n' % number)"
    with Child("counter", [sys.executable, "-c", counting], tmp_path / "log") as child:
        for _ in range(OLD_LOGS + 2):
            child.wait_until(lambda: child.log.stat().st_size > 1000)
            child.rotate_log(1000)
        assert child.running

    files = [*(tmp_path / f"log.{number}" for number in range(OLD_LOGS, 0, -1)), child.log]
    numbers = list(map(int, "".join(file.read_text() for file in files).split()))
    assert set(tmp_path.iterdir()) == set(files)
    assert numbers[0] > 0 and numbers == list(range(numbers[0], numbers[-1] + 1))


def test_a_short_log_stays(tmp_path):
    child = Child("echo", ["echo", "once"], tmp_path / "log")
    child.run()
    child.rotate_log()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["once\n"]
