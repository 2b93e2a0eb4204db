"""The gateway under crowds: errors, and the time of a reply against its time when the gateway is idle.

Half the streams follow every decision, and so get each reply that is timed. The others each follow one name.
"""

import asyncio
import io
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from statistics import median

import psutil

from allotter import kafka
from benchmarks.harness import services
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say
from tests.gateway.crowd import get_at_once, open_files
from tests.gateway.stack import Caller, Gateway
from tests.support.services import Services, answers
from tests.support.waiting import eventually, wait_until

_WARMING_COMMANDS = 500


def measure(run: Run) -> Iterator[Row]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # the thread that times replies must not wait for the one that makes the load
    try:
        with redirect_stdout(io.StringIO()):  # where the services' logs would be printed
            rows = list(_measure(run))
    finally:
        sys.setswitchinterval(interval)
    yield from rows


def _measure(run: Run) -> Iterator[Row]:
    with services.own_settings(run, run.redis) as settings, Services(settings, run.folder) as started, open_files():
        asyncio.run(kafka.create_pool(settings))
        started.start("allocator")
        started.start("projector")
        gateway = Gateway(started, "--log-level", "info").ready()
        with gateway.as_(pool=settings.pool) as caller:
            wait_until(lambda: caller.decide("inventory.update", name="n1", resources={"gpu": 8}))
            wait_until(lambda: answers(f"{gateway.url}{caller.root}/capacity"))
            _reply_seconds(caller, run.size(_WARMING_COMMANDS, quick=20))
            yield from asyncio.run(_under_streams(run, gateway, caller))
            yield from asyncio.run(_under_reads(run, gateway, caller))


async def _under_streams(run: Run, gateway: Gateway, caller: Caller) -> list[Row]:
    size, replies = run.size(2000, quick=200), run.size(100, quick=20)
    paths = [f"{caller.root}/decisions" + (f"?subject=job-{at}" if at % 2 else "") for at in range(size)]
    idle, loaded, loads, delays, errors = [], [], [], [], 0
    for _ in range(run.size(3, quick=1)):
        idle += await asyncio.to_thread(_reply_seconds, caller, replies)
        connections, statuses = await get_at_once(gateway.url, paths)
        errors += sum(status != 200 for status in statuses)
        loads.append(await _share_of_a_core(gateway, run.size(15, quick=1)))
        loaded += await asyncio.to_thread(_reply_seconds, caller, replies)
        last, began = caller.decide("clock.tick")["id"], time.perf_counter()
        for connection, status in zip(connections[::2], statuses[::2], strict=True):
            if status == 200:
                await connection.read_past(f"id: {last}\ndata: ".encode())
        delays.append(time.perf_counter() - began)
        for connection in connections:
            connection.close()
        await eventually(lambda: "allotter_gateway_streams 0.0" in caller.get("/metrics").text)
        say(f"reply {against(median(loaded), median(idle))}")
    return [
        Row(f"Errors of {size:,} streams opened at once", "", errors, "errors", at_most=0),
        Row(f"Gateway's processor with {size:,} idle streams", "", 100 * median(loads), "% of a core"),
        _against_idle(f"{size:,} open streams", loaded, idle),
        Row(f"From a reply until all of {size // 2:,} streams have it", "", median(delays), "s"),
    ]


async def _under_reads(run: Run, gateway: Gateway, caller: Caller) -> list[Row]:
    size = run.size(500, quick=100)
    paths = [f"{caller.root}/{view}" for view in ("capacity", "queues", "hosts", "allocations")] * (size // 4)
    idle, loaded, errors = [], [], 0
    for _ in range(run.size(10, quick=2)):
        idle += await asyncio.to_thread(_reply_seconds, caller, 20)
        reading = asyncio.create_task(get_at_once(gateway.url, paths))
        while not reading.done():
            loaded += await asyncio.to_thread(_reply_seconds, caller, 1)
        connections, statuses = reading.result()
        errors += sum(status != 200 for status in statuses)
        for connection in connections:
            connection.close()
    return [
        Row(f"Errors of {size} simultaneous reads", "", errors, "errors", at_most=0),
        _against_idle(f"{size} simultaneous reads", loaded, idle),
    ]


def _reply_seconds(caller: Caller, commands: int) -> list[float]:
    seconds = []
    for _ in range(commands):
        began = time.perf_counter()
        reply = caller.decide("clock.tick")
        seconds.append(time.perf_counter() - began)
        confirm(reply["reply"], "each command is answered")
    return seconds


async def _share_of_a_core(gateway: Gateway, seconds: float) -> float:
    process = psutil.Process(gateway.child.pid)
    before = sum(process.cpu_times()[:2])
    await asyncio.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def _against_idle(load: str, loaded: list[float], idle: list[float]) -> Row:
    name = f"Median reply through the gateway with {load}, against idle"
    return Row(name, against(median(loaded), median(idle)), median(loaded) / median(idle), at_most=2)
