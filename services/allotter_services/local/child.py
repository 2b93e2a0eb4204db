"""A child process that cannot outlive this one."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Self

from allotter.errors import AllotterError

# Leads the child's process group, and kills that group when its input closes, as it does however this process ends.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")
_PATIENCE_SECONDS = 600  # a first start on a busy machine takes minutes
LOG_BYTES = 10 * 2**20
OLD_LOGS = 3


class Child:
    """Runs `command` with its output appended to `log`. It may be stopped or killed, and started again.

    It has a process group of its own, so Ctrl-C reaches only the parent, which stops its children in order.
    """

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.command = command
        self.log = log
        self.environment = environment
        self._guard: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def __enter__(self) -> Self:
        try:
            self.start()
            self.wait_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self._guard is not None and self.process.poll() is None

    def start(self) -> None:
        """Starts a new run and returns at once."""
        self.kill()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            try:
                self.process = subprocess.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self.environment,
                    process_group=guard.pid,
                )
            except OSError as error:
                guard.communicate()
                raise AllotterError(f"cannot run {self.command[0]}: {error.strerror}") from None
        self._guard = guard

    def ready(self) -> bool:
        """Whether it serves yet. A server overrides this."""
        return True

    def wait_ready(self, timeout: float = _PATIENCE_SECONDS) -> None:
        self.wait_until(self.ready, timeout)

    def wait_until(self, condition: Callable[[], bool], timeout: float = _PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if not self.running:
                raise self.failure(f"exited with status {self.process.returncode}")
            if time.monotonic() > deadline:
                raise self.failure(f"is not ready after {timeout:g} s")
            time.sleep(0.1)

    def run(self) -> None:
        """Runs it to its end, which must be a success."""
        with self:
            if status := self.process.wait():
                raise self.failure(f"exited with status {status}")

    def stop(self, grace: float = 20) -> None:
        """Asks it to end, and kills it if it has not after `grace` seconds."""
        try:
            if self.running:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(grace)
        finally:
            self.kill()

    def kill(self) -> None:
        """Ends it, and all that it started, as `kill -9` does."""
        if self._guard:
            self.process.kill()
            self._guard.communicate()
            self.process.wait()
            self._guard = None

    def rotate_log(self, most_bytes: int = LOG_BYTES) -> None:
        """Moves a log that is past this size to NAME.1, and the earlier ones up by one. No line is lost."""
        if not (self.log.exists() and self.log.stat().st_size > most_bytes):
            return
        older = [self.log.with_name(f"{self.log.name}.{number}") for number in range(1, OLD_LOGS + 1)]
        for newer, name in reversed(list(pairwise(older))):
            if newer.exists():
                newer.replace(name)
        # The process keeps its file open, so that is copied and emptied. It stands still for the last lines only.
        with self.log.open("r+b") as log, older[0].open("wb") as copy:
            shutil.copyfileobj(log, copy)
            with self._paused():
                shutil.copyfileobj(log, copy)
                copy.flush()
                log.truncate(0)
        self._log_start = 0

    @contextmanager
    def _paused(self) -> Iterator[None]:
        if not self.running:
            yield
            return
        try:
            os.kill(self.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    def output(self) -> str:
        """What its latest run has printed."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def failure(self, what: str) -> AllotterError:
        return AllotterError(f"{self.name} {what}; see {self.log}")
