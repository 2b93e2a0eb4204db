"""A member's command on another host, through the user's own ssh.

The host's shell sees only a fixed line that starts the guard. Arguments and variables follow as data, unquoted.
"""

import asyncio
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from allotter_services.runner.local import GUARD
from allotter_services.runner.process import Process
from allotter_services.runner.streams import Input

# A guard that has had no order for this long kills its command, and by then ssh has given up too.
SILENT_SECONDS = 120
_OPTIONS = ("BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=15", "ServerAliveCountMax=8")
_LOGINS_AT_ONCE = 8  # from 10 on, sshd drops some at random
_CHUNKS_AHEAD = 16
_KILL_SECONDS = 1  # for an order to arrive, and for a kill to take effect


class Ssh:
    """What all the connections of one runner share."""

    def __init__(self, command: Sequence[str], exported: Mapping[str, str]) -> None:
        self.command = [*command, "-T", *(f"-o{option}" for option in _OPTIONS), "--"]
        self.exported = exported
        self.input = Input()
        self.logins: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_LOGINS_AT_ONCE))


class RemoteProcess(Process):
    def __init__(self, ssh: Ssh, host: str, output: int | None, has_input: bool, wake: Callable[[], None]) -> None:
        super().__init__(host, output, has_input, wake)
        self._ssh = ssh
        self._ready, self._started = asyncio.Event(), asyncio.Event()
        self._window = asyncio.Semaphore(_CHUNKS_AHEAD)

    async def run(self) -> None:
        source = GUARD.read_bytes()
        line = f"exec python3 -I -S -c 'import sys; exec(sys.stdin.buffer.read({len(source)}))' 0 2 {self._tag}"
        ssh = None
        try:
            async with asyncio.TaskGroup() as tasks:
                async with self._ssh.logins[self.host]:
                    if not (ssh := await self._connect(line)):
                        return
                    assert ssh.stdin and ssh.stderr
                    self._orders = ssh.stdin
                    self._orders.write(source)
                    listening = tasks.create_task(self._listen(ssh.stderr))
                    listening.add_done_callback(lambda _: self._ready.set())
                    await self._ready.wait()
                with closing(self._orders):
                    feeding = tasks.create_task(self._feed())
                    await listening
                    feeding.cancel()
                await ssh.wait()
        finally:
            if ssh and ssh.returncode is None:
                ssh.kill()
                await ssh.wait()
        if self.status is None:
            await self._outwait(ssh.returncode)

    def start(self, arguments: Sequence[str], variables: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        self._order("enter", os.getcwd())
        super().start(arguments, {**self._ssh.exported, **variables}, defaults)
        self._started.set()

    def kill_in(self, seconds: float) -> None:
        super().kill_in(min(seconds, SILENT_SECONDS))

    async def _connect(self, line: str) -> asyncio.subprocess.Process | None:
        try:
            return await asyncio.create_subprocess_exec(
                *(*self._ssh.command, self.host, line),
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the command, and must not end the way to it
            )
        except OSError as error:
            self._lose(f"cannot run {self._ssh.command[0]}: {error.strerror}")
            return None

    async def _feed(self) -> None:
        """Only as fast as the command reads, so that orders are never stuck behind its input."""
        await self._started.wait()
        while self._has_input and (chunk := await self._ssh.input.read()):
            self._order("input", chunk)
            await self._window.acquire()
        self._order("input", b"")

    def _hear(self, word: str, numbers: list[int]) -> None:
        self._ready.set()
        if word == "fed":
            self._window.release()
        else:
            super()._hear(word, numbers)

    async def _outwait(self, status: int | None) -> None:
        """The guard may not know that the connection is gone, so the grant is kept until its time is surely up."""
        if not self.started:
            self._lose(f"cannot start on {self.host}: ssh ended with status {status}")
            return
        left = max(self._dead_by - time.monotonic(), 0) + _KILL_SECONDS
        self._lose(f"lost the connection to {self.host}; keeping the grant for {left:.0f} s, until the command is dead")
        await asyncio.sleep(left)
