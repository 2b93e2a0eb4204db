"""One run of the command on one grant: a process for each member, started together and stopped together."""

import asyncio
import math
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from allotter import Lease
from allotter_services.runner.endings import GRACE_SECONDS, Ending, endings_of
from allotter_services.runner.local import LocalProcess
from allotter_services.runner.process import Process
from allotter_services.runner.remote import RemoteProcess, Ssh
from allotter_services.runner.terminal import Terminal
from allotter_services.runner.variables import member_defaults, member_variables, rendezvous_variables

_HEARTBEAT_SECONDS = 10
_TERMINAL_SECONDS = 0.25


class Outcome(NamedTuple):
    status: int
    ending: Ending | None = None  # what cut it short


class Attempt:
    def __init__(
        self, lease: Lease[asyncio.Event], ssh: Ssh | None, output: int | None, say: Callable[[str], object]
    ) -> None:
        self._lease, self._ssh, self._say = lease, ssh, say
        self._wake = lease.changed.set
        self._processes: list[Process] = []
        for rank, member in enumerate(lease.members):
            where = (member["host"], output, rank == 0 and output is None, self._wake)
            self._processes.append(RemoteProcess(ssh, *where) if ssh else LocalProcess(*where))
        self._terminal = Terminal()
        self._interruption: int | None = None
        self._failed: Process | None = None
        self._ending: Ending | None = None  # the one that it was warned of
        self._ending_at = self._kill_at = math.inf

    async def run(self, arguments: Sequence[str], variables: Mapping[str, str]) -> Outcome:
        own = [{**variables, **member_variables(self._lease, rank)} for rank in range(len(self._processes))]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(process.run()) for process in self._processes]
            for task in tasks:
                task.add_done_callback(lambda _: self._wake())
            if not await self._await_readiness():
                for task in tasks:
                    task.cancel()
                return self._outcome(unstarted=1)
            self._start(arguments, own)
            try:
                while not all(task.done() for task in tasks):
                    await self._pause(self._supervise())
            finally:
                self._terminal.take_back()
        self._note_failure()
        return self._outcome()

    def interrupt(self, number: int) -> None:
        """Pass the signal on, and kill after a grace. A second one kills at once."""
        if self._interruption is None:
            self._interruption = number
            self._stop(number)
        else:
            self._kill_at = 0
        self._wake()

    def signal(self, number: int) -> None:
        for process in self._processes:
            if process.started:
                process.signal(number)

    async def _await_readiness(self) -> bool:
        """Until all members can start and the lease has time left, which a grant that was read late may not."""
        while True:
            due = [ending for ending in endings_of(self._lease) if ending.term_in <= 0]
            self._ending = next((ending for ending in due if not ending.is_renewable), None)
            if self._ending:
                self._say(f"not started: {self._ending.message}")
            self._note_failure()
            if self._ending or self._failed or self._interruption:
                return False
            if not due and all(process.port for process in self._processes):
                return True
            await self._pause(_HEARTBEAT_SECONDS)

    def _start(self, arguments: Sequence[str], variables: list[dict[str, str]]) -> None:
        first, kill_in = self._processes[0], min(ending.kill_in for ending in endings_of(self._lease))
        address = first.host if self._ssh else "127.0.0.1"
        for rank, process in enumerate(self._processes):
            process.kill_in(kill_in)
            rendezvous = rendezvous_variables(len(variables), rank, address, first.port or 0)
            process.start(arguments, variables[rank] | rendezvous, member_defaults(self._lease, rank))

    def _supervise(self) -> float:
        """Returns the seconds until it must look again."""
        endings = endings_of(self._lease)
        self._warn_if_due(endings)
        self._note_failure()
        kill_in = min(self._kill_at - time.monotonic(), *(ending.kill_in for ending in endings))
        for process in self._processes:
            process.kill_in(kill_in)
        waits = [] if self._ssh else [self._terminal.attend(process) for process in self._processes]
        moments = [ending.term_in for ending in endings] + [self._ending_at - time.monotonic()]
        return min([_TERMINAL_SECONDS if any(waits) else _HEARTBEAT_SECONDS, *(left for left in moments if left > 0)])

    def _warn_if_due(self, endings: list[Ending]) -> None:
        if all(process.status is not None and not process.was_killed for process in self._processes):
            return
        due = [ending for ending in endings if ending.term_in <= 0]
        if not due:
            # After a reprieve, a command that is still running when it would have been killed has carried on.
            if time.monotonic() > self._ending_at and not any(process.was_killed for process in self._processes):
                self._ending, self._ending_at = None, math.inf
            return
        # An end that someone asked for stands, whatever else is due.
        first = min(due, key=lambda ending: (ending.is_eviction, ending.kill_in))
        if not self._ending and first.kill_in <= 0:
            self._say(f"{first.message}; killed")
        elif not self._ending:
            self.signal(signal.SIGTERM)
            self._say(f"{first.message}; sent SIGTERM, and SIGKILL follows in {first.kill_in:.0f} s")
        self._ending, self._ending_at = first, time.monotonic() + first.kill_in
        if first.code == "unreachable" and not first.is_renewable:  # it has no deadline but this one
            self._kill_at = min(self._kill_at, self._ending_at)

    def _note_failure(self) -> None:
        if self._failed or not (failed := next((process for process in self._processes if process.status), None)):
            return
        self._failed = failed
        if failed.fault:
            self._say(failed.fault)
        if failed.started and (failed.fault or failed.was_killed) and not (self._ending or self._interruption):
            self._ending = Ending("lost", failed.fault or f"the guard on {failed.host} lost touch and killed it", 0, 0)
            if not failed.fault:
                self._say(self._ending.message)
        elif self._ending or self._interruption:
            return
        if any(process.started and process.status is None for process in self._processes):
            rank = self._processes.index(failed)
            self._say(f"member {rank}, on {failed.host}, ended with status {failed.status}; stopping the others")
            self._stop(signal.SIGTERM)

    def _stop(self, number: int) -> None:
        self.signal(number)
        self._kill_at = min(self._kill_at, time.monotonic() + GRACE_SECONDS)

    def _outcome(self, unstarted: int = 0) -> Outcome:
        if self._failed:
            return Outcome(self._failed.status or 1, self._ending)
        return Outcome(128 + self._interruption if unstarted and self._interruption else unstarted, self._ending)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._lease.changed.wait()
        self._lease.changed.clear()
