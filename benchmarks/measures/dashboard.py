"""The dashboard on a pool of 10,000 hosts and 100,000 allocations, against one a hundredth its size.

Both pools change a few times a second meanwhile, so no answer is one that the gateway had ready. It needs Chromium.
"""

import asyncio
import io
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import count
from statistics import median

import psutil
from playwright.sync_api import Browser, Page, expect

from allotter import BlockingClient, kafka
from allotter.settings import Settings
from benchmarks.harness import commands, services
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say
from tests.gateway.browsing import launched, watched_page
from tests.gateway.stack import Caller, Gateway
from tests.support.services import Services
from tests.support.waiting import wait_until

_JOBS_ON_A_HOST = 10
_LOADING_SECONDS = 1800
_CHANGE_EVERY_SECONDS = 0.5
_MOST_SLOWER = 5


def measure(run: Run) -> Iterator[Row]:
    with redirect_stdout(io.StringIO()):  # where the services' logs would be printed
        rows = list(_measure(run))
    yield from rows


def _measure(run: Run) -> Iterator[Row]:
    sizes = {"large": run.size(10_000, quick=30), "small": run.size(100, quick=10)}
    with services.own_settings(run, run.redis) as settings, Services(settings, run.folder) as started:
        for pool in sizes:
            asyncio.run(kafka.create_pool(settings, pool))
        started.start("allocator")
        started.start("projector")
        gateway = Gateway(started, "--log-level", "info").ready()
        for pool, hosts in sizes.items():
            _fill(settings, gateway.as_(pool=pool), pool, hosts)
        process = psutil.Process(gateway.child.pid)
        yield from _indexing(gateway.as_(pool="large"), process)
        with launched() as browser:
            figures = {pool: _use(run, browser, gateway, process, pool) for pool in sizes}
    for step, large in figures["large"].items():
        small = figures["small"][step]
        yield Row(
            f"Dashboard, large pool against small: {step}", against(large, small), large / small, at_most=_MOST_SLOWER
        )


def _fill(settings: Settings, caller: Caller, pool: str, hosts: int) -> None:
    def job(number: int) -> commands.Command:
        resources = {"gpu": 0.5 if number % 2 else 1, "cpu": 8, "memory": "32Gi"}
        return commands.request(f"job-{number}", {"resources": resources, "user": f"user-{number % 50}"})

    jobs = hosts * _JOBS_ON_A_HOST
    with BlockingClient(settings, pool=pool) as client:
        client.publish(
            {"type": kind, "data": data} for kind, data in [*commands.eight_gpu_hosts(hosts), *map(job, range(jobs))]
        )
    wait_until(lambda: caller.view("capacity")["allocations"] == jobs, _LOADING_SECONDS)
    say(f"the {pool} pool has {hosts:,} hosts and {jobs:,} allocations")


def _indexing(caller: Caller, gateway: psutil.Process) -> Iterator[Row]:
    memory = gateway.memory_info().rss
    for what, route in (("hosts", "free"), ("work", "work")):
        before = _processor_seconds(gateway)
        caller.view(f"dashboard/{route}")
        yield Row(
            f"Gateway's processor to index the large pool's {what}, once", "", _processor_seconds(gateway) - before, "s"
        )
    yield Row("Gateway's memory for that index", "", (gateway.memory_info().rss - memory) / 2**20, "MiB")


def _use(run: Run, browser: Browser, gateway: Gateway, process: psutil.Process, pool: str) -> dict[str, float]:
    """Seconds, by what was done."""
    address = f"{gateway.url}/?pool={pool}"
    steps: dict[str, Callable[[Page], None]] = {
        "open the overview": lambda page: _open(page, address),
        "search, and open a host with its holders": _search,
        "show the table of work": _list_work,
        "filter it by user": _filter_work,
    }
    with _changing(gateway.as_(pool=pool)), watched_page(browser, bypass_csp=True) as page:
        before = _processor_seconds(process)
        rounds = [[_timed(step, page) for step in steps.values()] for _ in range(run.size(5, quick=1))]
        figures = dict(zip(steps, map(median, zip(*rounds, strict=True)), strict=True))
        figures["the gateway's processor for those four"] = (_processor_seconds(process) - before) / len(rounds)
        _open(page, address)
        return figures | _watching(page, process, run.size(20, quick=2))


def _timed(step: Callable[[Page], None], page: Page) -> float:
    began = time.perf_counter()
    step(page)
    return time.perf_counter() - began


def _appears(page: Page, condition: str) -> None:
    """Looked for at every frame, where `expect` would look less and less often."""
    page.wait_for_function(f"() => {condition}")


def _open(page: Page, address: str) -> None:
    page.goto(address)
    _appears(page, "document.querySelector('.tile') && document.querySelector('.card')")


def _search(page: Page) -> None:
    page.locator("#search").fill("N5")
    page.keyboard.press("Enter")
    _appears(page, "document.querySelector('.providers')")


def _list_work(page: Page) -> None:
    page.keyboard.press("Escape")
    page.locator("#tabs [data-view=work]").click()
    _appears(page, "document.querySelector('#work .name')")


def _filter_work(page: Page) -> None:
    page.locator("[name=user]").fill("user-7")
    _appears(page, "[...document.querySelectorAll('#work td [href*=user]')].every((it) => it.text === 'user-7')")


def _watching(page: Page, gateway: psutil.Process, seconds: int) -> dict[str, float]:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> tuple[float, float]:
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        return metrics["TaskDuration"], _processor_seconds(gateway)

    expect(page.locator("#freshness")).to_contain_text("Live")
    shown, before = page.locator("#freshness").inner_text(), spent()
    page.wait_for_timeout(1000 * seconds)
    confirm(page.locator("#freshness").inner_text() != shown, "the page followed the pool")
    of_page, of_gateway = ((after - earlier) / seconds for after, earlier in zip(spent(), before, strict=True))
    return {"the page's processor for each second open": of_page, "the gateway's, with the changes": of_gateway}


@contextmanager
def _changing(caller: Caller) -> Iterator[None]:
    done = threading.Event()

    def change() -> None:
        for number in count():
            caller.decide("allocation.request", name=f"brief-{number}", resources={"gpu": 0.5})
            caller.decide("allocation.release", name=f"brief-{number - 5}")
            if done.wait(_CHANGE_EVERY_SECONDS):
                return

    (thread := threading.Thread(target=change)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _processor_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
