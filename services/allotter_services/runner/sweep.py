"""An array: the same command once for each index, each with an allocation and a log of its own."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from allotter import AllotterError, Client, Decision
from allotter_services.runner.indexes import Array, format_indexes
from allotter_services.runner.job import Job, Plan


class Sweep:
    def __init__(self, client: Client, plan: Plan, array: Array, logs: Path, say: Callable[[str], object]) -> None:
        self._client, self._plan, self._array, self._logs, self._say = client, plan, array, logs, say
        self._unstarted = iter(array.indexes)
        self._jobs: set[Job] = set()
        self._reasons_told: set[str] = set()
        self._interruption: int | None = None
        self._error: AllotterError | None = None
        self._status = 0
        self.succeeded: set[int] = set()
        self.failed: defaultdict[str, list[int]] = defaultdict(list)  # indexes, by what became of them

    @property
    def running(self) -> int:
        return sum(job.running for job in self._jobs)

    async def run(self) -> int:
        """The highest status of any task, and at least 1 unless all succeeded."""
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._array.at_once, len(self._array.indexes))):
                workers.create_task(self._work())
        if left := list(self._unstarted):
            self.failed["not started"] += left
        if self._error:
            self._say(str(self._error))
        self._sum_up()
        return 128 + self._interruption if self._interruption else max(self._status, 1 if self.failed else 0)

    def interrupt(self, number: int) -> None:
        self._interruption = self._interruption or number
        for job in self._jobs:
            job.interrupt(number)

    def signal(self, number: int) -> None:
        for job in self._jobs:
            job.signal(number)

    async def _work(self) -> None:
        """All tasks ask for the same, so once one gets no grant, no more are sent."""
        while not (self._interruption or self._error) and (index := next(self._unstarted, None)) is not None:
            try:
                with self._open_log(index) as log:
                    await self._run_task(index, log)
            except AllotterError as error:
                self._error = self._error or error
                self.failed["not started"].append(index)

    def _open_log(self, index: int) -> BinaryIO:
        try:
            self._logs.mkdir(parents=True, exist_ok=True)
            return (self._logs / f"{index}.log").open("ab", buffering=0)
        except OSError as error:
            raise AllotterError(f"cannot write a log in {self._logs}: {error.strerror}") from None

    async def _run_task(self, index: int, log: BinaryIO) -> None:
        request = self._plan.request.model_copy(update={"name": f"{self._plan.request.name}.{index}"})
        job = Job(
            self._client,
            replace(self._plan, request=request),
            partial(_note, log),
            output=log.fileno(),
            variables={"ALLOTTER_ARRAY_INDEX": str(index)},
            on_queued=self._tell_new_reason,
        )
        self._jobs.add(job)
        try:
            status, ending = await job.run()
        finally:
            self._jobs.remove(job)
        self._status = max(self._status, status)
        if ending and ending.code == "released":  # or cancelling a sweep would only start its next tasks
            self._error = self._error or AllotterError(f"{request.name}: {ending.message}, so no more tasks start")
        if self._interruption:
            self.failed["interrupted"].append(index)
        elif ending or status:
            self.failed[f"cut short ({ending.code})" if ending else f"failed with status {status}"].append(index)
        else:
            self.succeeded.add(index)

    def _tell_new_reason(self, reply: Decision) -> None:
        reason = reply["data"]["reason"]
        if reason["code"] not in self._reasons_told:
            self._reasons_told.add(reason["code"])
            self._say(f"{reply['subject']}: waiting: {reason['message']}")

    def _sum_up(self) -> None:
        self._say(f"{len(self.succeeded)} of {len(self._array.indexes)} tasks succeeded; logs are in {self._logs}")
        for fate, indexes in sorted(self.failed.items()):
            self._say(f"{len(indexes)} {fate}: {format_indexes(indexes)}")
        if self.failed and self.succeeded:
            self._say(f"to run the rest again: --array {format_indexes(set(self._array.indexes) - self.succeeded)}")


def _note(log: BinaryIO, text: str) -> None:
    with suppress(OSError):  # a full disk must not keep a notice from the command
        log.write(f"allotter: {''.join(filter(str.isprintable, text))}\n".encode())
