"""One member's command, as the runner sees it: through the orders that it gives its guard, and the guard's reports."""

import asyncio
import secrets
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from os import fsencode

from allotter_services.runner import streams

# As ssh has it: the command could not be reached, so its own status is unknown.
LOST = 255


class Process(ABC):
    """`output` takes both of the command's streams; with none they are the runner's. `wake` is called on any news."""

    def __init__(self, host: str, output: int | None, has_input: bool, wake: Callable[[], None]) -> None:
        self.host = host
        self.port: int | None = None  # a free one on its host, known once it is ready to start
        self.pid: int | None = None
        self.stopped_by: int | None = None  # the signal that has suspended it
        self.status: int | None = None
        self.was_killed = False  # by its guard
        self.fault: str | None = None  # why its status is LOST
        self.started = False
        self._output, self._has_input, self._wake = output, has_input, wake
        self._tag = secrets.token_hex(8)
        self._orders: asyncio.StreamWriter | None = None
        self._dead_by = 0.0

    @abstractmethod
    async def run(self) -> None:
        """Starts the guard, and returns once nothing of the command can be left."""

    def start(self, arguments: Sequence[str], variables: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        """`defaults` yield to the user's own variables, which over ssh only the guard knows."""
        for name, value in defaults.items():
            self._order("default", name, value)
        for name, value in variables.items():
            self._order("export", name, value)
        self._order("start", *arguments)
        self.started = True

    def kill_in(self, seconds: float) -> None:
        """Replaces the time given before. The guard keeps it even if the runner is suspended or cut off."""
        if self.status is None:
            self._dead_by = max(self._dead_by, time.monotonic() + seconds)
            self._order("within", repr(seconds))

    def signal(self, number: int) -> None:
        self._order("signal", str(int(number)))

    def _order(self, word: str, *values: str | bytes) -> None:
        if self._orders and not self._orders.is_closing() and self.status is None:
            self._orders.write(b" ".join([word.encode(), *(b64encode(fsencode(value)) for value in values)]) + b"\n")

    async def _listen(self, reports: asyncio.StreamReader) -> None:
        """Over ssh the reports come amid the command's standard error, which is passed on."""
        mark, held = b"\0" + self._tag.encode(), b""
        with suppress(ConnectionError):
            while chunk := await reports.read(2**16):
                text, held = self._take_reports(held + chunk, mark)
                if text:
                    await streams.write(self._output or 2, text)

    def _take_reports(self, content: bytes, mark: bytes) -> tuple[bytes, bytes]:
        """What is not a report, and what may be the start of one."""
        texts: list[bytes] = []
        while True:
            text, found, rest = content.partition(mark)
            if not found:
                start = content.rfind(b"\0")
                cut = start if start >= 0 and mark.startswith(content[start:]) else len(content)
                return b"".join([*texts, content[:cut]]), content[cut:]
            texts.append(text)
            line, is_whole, content = rest.partition(b"\n")
            if not is_whole:
                return b"".join(texts), mark + rest
            word, *numbers = line.decode().split()
            self._hear(word, [int(number) for number in numbers])

    def _hear(self, word: str, numbers: list[int]) -> None:
        if word == "ready":
            self.port = numbers[0]
        elif word == "started":
            self.pid = numbers[0]
        elif word == "stopped":
            self.stopped_by = numbers[0]
        elif word == "ended":
            self.status, self.was_killed = numbers[0], bool(numbers[1])
            if self._orders:
                self._orders.close()
        self._wake()

    def _lose(self, fault: str) -> None:
        self.status, self.fault = LOST, fault
        self._wake()
