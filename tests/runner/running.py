"""`allotter run` as a process, and what its commands print."""

import ctypes
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager

import psutil

from allotter import Rejected
from allotter.commands import Explain
from tests.support.cli import ALLOTTER, environment
from tests.support.waiting import PATIENCE, wait_until

_PTRACE_SEIZE = 0x4206

# It notes SIGTERM and carries on, and has a child in a session of its own, as torchrun's workers are.
STUBBORN = (
    "sh",
    "-c",
    "trap 'echo terminated' TERM; setsid sh -c 'echo $ALLOTTER_ALLOCATION is $PPID $$; exec sleep 600' &"
    "while :; do wait; done",
)


class Runner:
    def __init__(self, settings, folder, arguments, stdin=subprocess.DEVNULL, **variables):
        self._files = [tempfile.NamedTemporaryFile("a+") for _ in range(2)]  # noqa: SIM115
        self.process = subprocess.Popen(
            [*ALLOTTER, "run", *arguments],
            env=environment(settings, **variables),
            cwd=folder,
            stdin=stdin,
            stdout=self._files[0],
            stderr=self._files[1],
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        print(ascii(self.out[-2000:]), ascii(self.err[-4000:]))  # shown if the test fails
        for file in self._files:
            file.close()

    @property
    def out(self):
        return self._read(0)

    @property
    def err(self):
        return self._read(1)

    def status(self):
        return self.process.wait(PATIENCE)

    def shows(self, pattern):
        return wait_until(lambda: re.search(pattern, self.out + self.err), what=pattern)

    def stubborn(self):
        """The allocation's name and the processes of `STUBBORN`, once it runs."""
        name, *pids = self.shows(r"(\S+) is (\d+) (\d+)\n").groups()
        return name, [psutil.Process(int(pid)) for pid in pids]

    def _read(self, which):
        with open(self._files[which].name, errors="surrogateescape", newline="") as file:
            return file.read()


def is_live(operator, name):
    try:
        return bool(operator.submit(Explain(name=name)))
    except Rejected:
        return False


@contextmanager
def slow_to_die(pid):
    """As one with much memory is. A traced process's parent learns of its death only after its tracer has."""
    assert ctypes.CDLL(None).ptrace(*map(ctypes.c_long, (_PTRACE_SEIZE, pid, 0, 0))) == 0
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
