"""Runs a program for each member granted on one host, with CUDA_VISIBLE_DEVICES set to that member's GPUs.

    python examples/consumer.py HOST STATE_FOLDER PROGRAM [ARGUMENT...]

A notice sends the program SIGTERM, and the end of its allocation SIGKILL. When the first member's program exits, the
allocation is released. The programs outlive this process, so it may be killed and started again, or started late.
"""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from allotter import Client, Decision
from allotter.commands import Release
from allotter.decisions import GRANTED, RELEASED, RENEWED, REPRIEVED, REVOKED, REVOKING

Allocation = dict[str, Any]


class Job:
    """One member's program, known by a file that holds its process id and stays locked for as long as it runs."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @property
    def running(self) -> bool:
        with self.file.open("a") as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @property
    def started(self) -> bool:
        return self.running or bool(self.file.read_text())

    def start(self, program: list[str], variables: dict[str, str]) -> None:
        # The job takes over the lock and writes its own id, so a kill of this process leaves no job unrecorded.
        # The trap keeps the shell, and so the lock, until the program has dealt with a notice.
        shell = ["sh", "-c", 'trap : TERM; echo $$ > "$0"; "$@"', str(self.file), *program]
        with self.file.open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.Popen(
                shell,
                stdin=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                env=os.environ | variables,
                start_new_session=True,
            )

    async def send(self, number: signal.Signals) -> None:
        while self.running and not self.file.read_text():
            await asyncio.sleep(0.01)
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(int(self.file.read_text()), number)

    async def end(self) -> None:
        await self.send(signal.SIGKILL)
        while self.running:
            await asyncio.sleep(0.01)
        self.file.unlink()


class Consumer:
    def __init__(self, client: Client, host: str, folder: Path, program: list[str]) -> None:
        self.client, self.host, self.folder, self.program = client, host, folder, program
        self.live: dict[str, Allocation] = {}  # those with a member on this host, by allocation id
        self.warned: set[str] = set()

    async def run(self) -> None:
        sequence, allocations = read_view()
        for allocation in allocations:
            self.keep(allocation)
        decisions = self.client.follow(sequence + 1)
        # What was granted and has since ended must not be started, so act only once the present is reached.
        for _ in range(await self.client.position() - sequence):
            self.apply(await anext(decisions))
        print(f"serving {self.host}", flush=True)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.keep_reconciled())
            async for decision in decisions:
                self.apply(decision)

    def keep(self, allocation: Allocation) -> None:
        if any(member["host"] == self.host for member in allocation["members"]):
            self.live[allocation["allocation_id"]] = allocation

    def apply(self, decision: Decision) -> None:
        data = decision["data"]
        if decision["type"] in (GRANTED, REVOKING, REPRIEVED):
            self.keep(data)
        elif decision["type"] == RENEWED and data["allocation_id"] in self.live:
            self.live[data["allocation_id"]]["deadline"] = data.get("deadline")
        elif decision["type"] in (RELEASED, REVOKED):
            self.live.pop(data["allocation_id"], None)

    async def keep_reconciled(self) -> None:
        while True:
            wanted = {
                f"{allocation_id}.{index}.pid": (allocation, index)
                for allocation_id, allocation in self.live.items()
                for index, member in enumerate(allocation["members"])
                if member["host"] == self.host
            }
            # Stop before starting: a new grant may have the devices of one that has just ended.
            for file in self.folder.glob("*.pid"):
                if file.name not in wanted:
                    await Job(file).end()
                    self.warned.discard(file.name)
            for name, (allocation, index) in wanted.items():
                await self.tend(Job(self.folder / name), allocation, index)
            await asyncio.sleep(0.1)

    async def tend(self, job: Job, allocation: Allocation, index: int) -> None:
        if not job.started:
            devices = visible_devices(allocation["members"][index])
            variables = {"JOB_NAME": allocation["name"], "JOB_MEMBER": str(index), "CUDA_VISIBLE_DEVICES": devices}
            job.start(self.program, {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **variables})
        elif not job.running:
            if index == 0:
                await self.client.submit(
                    Release(name=allocation["name"], if_id=allocation["allocation_id"]), timeout=None
                )
        elif not allocation.get("deadline"):
            self.warned.discard(job.file.name)
        elif job.file.name not in self.warned:
            self.warned.add(job.file.name)
            await job.send(signal.SIGTERM)


def visible_devices(member: dict[str, Any]) -> str:
    """The provider n1/gpu3 is device 3. One that is named otherwise is taken to be named by its UUID."""
    providers = dict.fromkeys(claim["provider"] for claim in member["claims"] if "gpu" in claim["resources"])
    return ",".join(provider.rpartition("/")[2].removeprefix("gpu") for provider in providers)


def read_view() -> tuple[int, list[Allocation]]:
    """The live allocations as of one position. Without a view, the log tells the same from its start, more slowly."""
    listing = subprocess.run(
        [sys.executable, "-m", "allotter_services", "allocations", "--json"], stdout=subprocess.PIPE
    )
    if listing.returncode:
        return 0, []
    view = msgspec.json.decode(listing.stdout)
    return view["sequence"], view["allocations"]


async def main(host: str, folder: str, *program: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    async with Client(source=f"/examples/consumer/{host}") as client:
        await Consumer(client, host, Path(folder), list(program)).run()


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
