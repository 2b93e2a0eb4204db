"""Runs a job or an array from a terminal: the signals, the messages and the progress bar."""

import asyncio
from functools import partial
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from allotter import Client
from allotter.settings import Settings
from allotter_services.cli.consoles import err
from allotter_services.cli.expectations import tell_of_wait
from allotter_services.cli.terminal import note
from allotter_services.runner import streams
from allotter_services.runner.indexes import Array
from allotter_services.runner.job import Job, Plan
from allotter_services.runner.signals import relay_signals
from allotter_services.runner.sweep import Sweep

_SOURCE = "/run"
_REDRAW_SECONDS = 0.25


def run_job(settings: Settings, plan: Plan) -> int:
    async def run() -> int:
        async with Client(settings, source=_SOURCE) as client:
            job = Job(client, plan, _say, while_waiting=partial(tell_of_wait, settings, client, _say))
            relay_signals(job)
            return (await job.run()).status

    with streams.writer:
        return asyncio.run(run())


def run_array(settings: Settings, plan: Plan, array: Array, logs: Path) -> int:
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    progress = Progress(*columns, console=err, auto_refresh=False, transient=True, disable=not err.is_terminal)
    bar = progress.add_task("", total=len(array.indexes))

    async def run() -> int:
        async with Client(settings, source=_SOURCE) as client:
            sweep = Sweep(client, plan, array, logs, _say)
            relay_signals(sweep)
            _say(f"{plan.request.name}: {len(array.indexes)} tasks, with logs in {logs}")
            running, drawing = asyncio.create_task(sweep.run()), None
            while not (await asyncio.wait([running], timeout=_REDRAW_SECONDS))[0]:
                if drawing is None or drawing.done():
                    failed = sum(map(len, sweep.failed.values()))
                    done, text = len(sweep.succeeded) + failed, f"{sweep.running} running, {failed} failed"
                    drawing = streams.writer.submit(
                        progress.update, bar, completed=done, description=text, refresh=True
                    )
            return running.result()

    with progress, streams.writer:
        return asyncio.run(run())


def _say(text: str) -> None:
    streams.writer.submit(note, f"allotter: {text}")
