"""Lends the terminal to a command that asks for it, as a shell does.

The command has a process group of its own, so using the terminal suspends it until that group is in the foreground.
Until then the terminal stays with the runner's group, which may hold a pager at the other end of a pipe.
"""

import os
import signal
import termios
from contextlib import suppress
from typing import Any

from allotter_services.runner.process import Process


class Terminal:
    def __init__(self) -> None:
        self._lent: tuple[int, list[Any]] | None = None  # the open terminal, and its modes

    def attend(self, process: Process) -> bool:
        """Answer a suspension of the command. Whether it still waits, because the runner is in the background."""
        if process.pid and process.stopped_by in (signal.SIGTTIN, signal.SIGTTOU):
            if not self._lend(process.pid):
                return True
            process.signal(signal.SIGCONT)
        elif process.stopped_by == signal.SIGTSTP and self._lent:
            self.take_back()
            os.killpg(0, signal.SIGTSTP)  # Ctrl-Z reached only the command
        process.stopped_by = None
        return False

    def take_back(self) -> None:
        if not self._lent:
            return
        (terminal, modes), self._lent = self._lent, None
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        with suppress(OSError, termios.error):  # it was hung up
            os.tcsetpgrp(terminal, os.getpgrp())
            termios.tcsetattr(terminal, termios.TCSANOW, modes)
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        os.close(terminal)

    def _lend(self, group: int) -> bool:
        with suppress(OSError, termios.error), open("/dev/tty", "rb", buffering=0) as terminal:
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                modes = termios.tcgetattr(terminal)
                os.tcsetpgrp(terminal.fileno(), group)
                self._lent = os.dup(terminal.fileno()), modes
                return True
        return False
