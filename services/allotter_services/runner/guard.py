"""The parent of one member's command, which kills it and all that it started once the runner is gone or silent.

It is a program of its own, so that it outlives `kill -9` of the runner. Over ssh its text is sent to the host's
`python3`, so it needs only Python 3.8 and the standard library.

Its arguments are the file descriptors for orders and for reports, and the mark that starts each report. An order is a
line: a word, and values in Base64. A report is the mark, a word and numbers.
"""

from __future__ import annotations

import ctypes
import glob
import os
import queue
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from base64 import b64decode
from contextlib import suppress
from typing import IO

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_LINGER_SECONDS = 2  # for what a finished command leaves behind, such as a `tee` of its output
_LONGEST_WAIT, _KILL_EVERY = 60, 0.02
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_HANDOVER_SECONDS = 60  # a process that is stuck in the driver never dies


class Handover:
    """A killed process keeps its GPU memory until it has died, which can be seconds after the pool has given it away.

    So a guard that is killing marks its GPUs, and the next one waits for the marks to go. A mark is the name of an
    abstract socket, which takes no connections: all users see it, and it cannot outlast its guard.
    """

    def __init__(self, gpus: list[str]) -> None:
        self._prefixes = [f"allotter-killing/{gpu}/" for gpu in gpus]
        self._marks: dict[str, socket.socket] = {}
        self._patient_until = time.monotonic() + _HANDOVER_SECONDS

    def mark(self) -> None:
        for prefix in self._prefixes - self._marks.keys():
            with suppress(OSError):  # only Linux has them
                self._marks[prefix] = socket.socket(socket.AF_UNIX)
                self._marks[prefix].bind(f"\0{prefix}{os.getpid()}")

    def unmark(self) -> None:
        for mark in self._marks.values():
            mark.close()

    def must_wait(self) -> bool:
        if not (self._prefixes and self._is_marked()):
            return False
        if time.monotonic() < self._patient_until:
            return True
        _complain(f"a killed command still holds the GPU after {_HANDOVER_SECONDS} s; starting all the same")
        return False

    def _is_marked(self) -> bool:
        with suppress(OSError), open("/proc/net/unix", errors="replace") as sockets:
            names = sockets.read()
            return any(f" @{prefix}" in names for prefix in self._prefixes)
        return False


class Guard:
    def __init__(self, orders: int, reports: int, mark: bytes) -> None:
        self._orders, self._reports, self._mark = orders, reports, mark
        self._unread = b""
        self._to_report: queue.Queue[bytes] = queue.Queue()
        self._to_input: queue.Queue[bytes] = queue.Queue()
        self._handover = Handover([])
        self._due: list[bytes] | None = None  # the command, while it waits for its GPUs
        self._command: subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        self._deadline = self._last_moment = float("inf")  # the runner moves the first; nothing puts off the second
        self._was_asked_to_stop = self._was_killed = False

    def run(self) -> None:
        # Orphans become our children, even those with a session of their own, as torchrun's workers have.
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        woken = self._catch_signals()
        _write(self._reports, self._line("ready", _free_port()))
        while self._status is None or self._reap():
            left = min(self._deadline, self._last_moment) - time.monotonic()
            if left <= 0 and not (self._command or self._due):
                return
            if left <= 0:
                self._kill_all()
            if self._due and not self._handover.must_wait():
                self._start(self._due)
            if self._status is not None and not self._command:
                break
            sources = [woken] if self._last_moment == 0 else [woken, self._orders]
            pause = _KILL_EVERY if self._due else min(max(left, _KILL_EVERY), _LONGEST_WAIT)
            ready, _, _ = select.select(sources, [], [], pause)
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if self._orders in ready:
                self._read_orders()
        self._handover.unmark()
        _write(self._reports, self._line("ended", self._status, self._was_killed))
        # An order that found the channel closed would cost the runner this last report.
        with suppress(OSError):
            while select.select([self._orders], [], [], _LONGEST_WAIT)[0] and os.read(self._orders, 2**16):
                pass

    def _catch_signals(self) -> int:
        woken, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in _STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: self._give_up())
        return woken

    def _give_up(self) -> None:
        self._last_moment = 0

    def _read_orders(self) -> None:
        chunk = b""
        with suppress(OSError):
            chunk = os.read(self._orders, 2**16)
        if not chunk:
            self._give_up()
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            word, *values = line.split(b" ")
            self._obey(word, [b64decode(value) for value in values])

    def _obey(self, word: bytes, values: list[bytes]) -> None:
        if word == b"within":
            self._deadline = time.monotonic() + float(values[0])
        elif word == b"export":
            os.environb[values[0]] = values[1]
        elif word == b"default":
            os.environb.setdefault(values[0], values[1])
        elif word == b"enter":
            _enter(values[0])
        elif word == b"start":
            self._handover = Handover(list(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))))
            if self._handover.must_wait():
                _complain("waiting for a killed command to leave the GPU")
                self._due = values
            else:
                self._start(values)
        elif word == b"input":
            self._to_input.put(values[0])
        elif word == b"signal":
            self._signal(int(values[0]))

    def _start(self, arguments: list[bytes]) -> None:
        def in_child() -> None:
            os.setpgid(0, 0)
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

        self._due = None
        stdin = subprocess.PIPE if self._orders == 0 else None
        try:
            self._command = subprocess.Popen(arguments, stdin=stdin, close_fds=False, preexec_fn=in_child)
        except OSError as error:
            _complain(f"cannot run {os.fsdecode(arguments[0])!r}: {error.strerror}")
            self._status = 127 if isinstance(error, FileNotFoundError) else 126
            return
        # Either of these may block, and the deadline must not wait for them.
        threading.Thread(target=self._send_reports, daemon=True).start()
        if self._command.stdin:
            threading.Thread(target=self._feed, args=[self._command.stdin], daemon=True).start()
        self._to_report.put(self._line("started", self._command.pid))

    def _signal(self, number: int) -> None:
        if self._due and number in (*_STOP_SIGNALS, signal.SIGKILL):
            self._due, self._status = None, 128 + number
        elif self._command:
            with suppress(OSError):
                os.killpg(self._command.pid, number)
                if number in _STOP_SIGNALS:
                    self._was_asked_to_stop = True
                    os.killpg(self._command.pid, signal.SIGCONT)

    def _kill_all(self) -> None:
        """Each child's children become ours as it dies, and die in the next round."""
        self._was_killed = self._was_killed or self._status is None
        self._handover.mark()
        self._signal(signal.SIGKILL)
        for pid in _children():
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)

    def _reap(self) -> bool:
        """Whether any process is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                self._signal(signal.SIGKILL)  # where orphans are not handed to us, its group may have some
                return False
            if not pid:
                return True
            if not self._command or pid != self._command.pid:
                continue
            if os.WIFSTOPPED(status):
                self._to_report.put(self._line("stopped", os.WSTOPSIG(status)))
                continue
            self._status = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            # A wrapping shell dies of SIGTERM at once, while the program under it still saves its work.
            if not self._was_asked_to_stop:
                self._last_moment = min(self._last_moment, time.monotonic() + _LINGER_SECONDS)

    def _feed(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:
            for chunk in iter(self._to_input.get, b""):
                stdin.write(chunk)
                stdin.flush()
                self._to_report.put(self._line("fed"))

    def _send_reports(self) -> None:
        while True:
            _write(self._reports, self._to_report.get())

    def _line(self, word: str, *numbers: int) -> bytes:
        return self._mark + " ".join([word, *(str(int(number)) for number in numbers)]).encode() + b"\n"


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _children() -> list[int]:
    children = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(path.split("/")[2]))
    return children


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def _enter(folder: bytes) -> None:
    try:
        os.chdir(folder)
        os.environb[b"PWD"] = folder
    except OSError as error:
        _complain(f"{os.fsdecode(folder)!r} on {socket.gethostname()}: {error.strerror}; running in {os.getcwd()!r}")


def _complain(text: str) -> None:
    _write(2, os.fsencode(f"allotter: {text}\n"))


def _write(descriptor: int, line: bytes) -> None:
    with suppress(OSError):
        os.write(descriptor, line)


if __name__ == "__main__":
    if int(sys.argv[1]):
        os.set_inheritable(int(sys.argv[1]), False)
    Guard(int(sys.argv[1]), int(sys.argv[2]), b"\0" + sys.argv[3].encode()).run()
