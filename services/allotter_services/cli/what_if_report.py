"""The outcomes of a what-if, side by side."""

from collections.abc import Iterator
from typing import Any

from rich.table import Table

from allotter_services.cli.history_reports import counted
from allotter_services.cli.spelling import amount_text, span_text
from allotter_services.cli.terminal import plain

Row = dict[str, Any]

_ALWAYS_SHOWN = ("jobs", "granted", "finished")
_COUNTS = {
    "jobs": "jobs",
    "dropped": "dropped by the change",
    "granted": "granted",
    "finished": "finished",
    "running": "running at the end",
    "waiting": "waiting at the end",
    "withdrawn": "released while waiting",
    "denied": "denied",
    "refused": "rejected",
    "cut_short": "cut short",
    "guessed": "run time guessed",
    "preempted": "preemptions",
    "revoked": "other evictions",
    "rejected": "commands rejected",
}


def comparison_table(runs: list[Row]) -> Table:
    table = Table("", box=None, pad_edge=False)
    for run in runs:
        table.add_column(plain(run["name"]), justify="right", overflow="fold")

    def add(label: str, *path: str, form: str = "{:,}", always: bool = False) -> None:
        figures = [_figure(run, path) for run in runs]
        if always or any(figures):
            table.add_row(plain(label), *("-" if figure is None else form.format(figure) for figure in figures))

    def add_wait(label: str, *path: str) -> None:
        table.add_row(plain(label), *(_wait_text(run, runs[0], path) for run in runs))

    for name, label in _COUNTS.items():
        add(label, name, always=name in _ALWAYS_SHOWN)
    for name in ("mean", "median", "p95", "longest"):
        add_wait(f"wait, {name}", "wait_seconds", name)
    add("last job finished", "last_finished_at", form="{:.16}")
    for resource in _names_in(runs, "allocated_percent"):
        for name, label in (("mean", "mean"), ("peak", "peak"), ("end", "at the end")):
            add(f"{resource} allocated, {label}", "allocated_percent", resource, name, form="{:.2f}%")
    for resource in _names_in(runs, "lost_hours"):
        hours = (amount_text(resource, run["lost_hours"].get(resource, 0)) for run in runs)
        table.add_row(plain(f"{resource}-hours lost to eviction"), *hours)
    queues = _names_in(runs, "queues")
    for queue in queues if len(queues) > 1 else ():
        add(f"{queue}: granted", "queues", queue, "granted", always=True)
        add(f"{queue}: dropped", "queues", queue, "dropped")
        add(f"{queue}: preemptions", "queues", queue, "preempted")
        add_wait(f"{queue}: wait, mean", "queues", queue, "wait_seconds", "mean")
    return table


def caveats(runs: list[Row]) -> Iterator[str]:
    for run in runs:
        if run["dropped"]:
            yield (
                f"{run['name']}: not comparable, as it drops {counted(run['dropped'], 'job')} of {run['jobs']:,}. "
                "They count as waiting to the end, and a wait that would still look shorter is left out."
            )


def _wait_text(run: Row, baseline: Row, path: tuple[str, ...]) -> str:
    wait, before = _figure(run, path), _figure(baseline, path)
    if wait is None:
        return "-"
    text = f"{wait:.3g}s" if wait < 10 else span_text(wait)
    if run["dropped"]:
        return f"at least {text}"
    return f"{text} ({wait / before - 1:+.0%})" if before and wait != before else text


def _names_in(runs: list[Row], part: str) -> list[str]:
    return sorted({name for run in runs for name in run[part]})


def _figure(run: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        run = (run or {}).get(key)
    return run
