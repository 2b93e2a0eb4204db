"""A member's command on this machine."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from allotter_services.runner.process import Process

GUARD = Path(__file__).with_name("guard.py")


class LocalProcess(Process):
    async def run(self) -> None:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                reports, self._orders = await asyncio.open_unix_connection(sock=ours)
                guard = await self._start_guard(theirs.fileno())
        except OSError as error:
            self._lose(f"cannot start a process: {error.strerror}")
            return
        try:
            await self._listen(reports)
        finally:
            self._orders.close()
            await guard.wait()
        if self.status is None:
            if self.pid:
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._lose(f"the command's guard ended with status {guard.returncode}")

    async def _start_guard(self, channel: int) -> asyncio.subprocess.Process:
        """Outside the runner's group, so that the terminal's signals and `kill -9 %1` spare it."""
        is_logged = self._output is not None
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", GUARD, str(channel), str(channel), self._tag),
            stdin=None if self._has_input else subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[channel, *_inherited()],
            start_new_session=is_logged,  # with no terminal, asking for one fails instead of waiting for ever
            process_group=None if is_logged else 0,
        )


def _inherited() -> list[int]:
    """The files that the shell opened for the command, as with `<(...)`."""
    descriptors = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                descriptors.append(descriptor)
    return descriptors
