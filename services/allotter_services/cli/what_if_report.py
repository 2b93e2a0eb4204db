"""The outcomes of a what-if, side by side."""

from typing import Any

from rich.table import Table

from allotter_services.cli.terminal import plain

Row = dict[str, Any]

_COUNTS = {
    "granted": "granted",
    "denied": "denied",
    "withdrawn": "released while waiting",
    "waiting": "waiting at the end",
    "preempted": "preempted",
    "revoked": "revoked otherwise",
    "rejected": "commands rejected",
}


def comparison_table(runs: list[Row]) -> Table:
    table = Table("", box=None, pad_edge=False)
    for run in runs:
        table.add_column(plain(run["name"]), justify="right", overflow="fold")

    def add(label: str, path: tuple[str, ...], form: str = "{:,}") -> None:
        figures = [_figure(run, path) for run in runs]
        if any(figure is not None for figure in figures):
            table.add_row(plain(label), *("-" if figure is None else form.format(figure) for figure in figures))

    for name, label in _COUNTS.items():
        add(label, (name,))
    for name in ("mean", "median", "p95", "longest"):
        add(f"wait, {name}", ("wait_seconds", name), "{:,} s")
    for resource in _names_in(runs, "allocated_percent"):
        for name, label in (("mean", "mean"), ("peak", "peak"), ("end", "at the end")):
            add(f"{resource} allocated, {label}", ("allocated_percent", resource, name), "{:.2f}%")
    queues = _names_in(runs, "queues")
    for queue in queues if len(queues) > 1 else ():
        add(f"{queue}: granted", ("queues", queue, "granted"))
        add(f"{queue}: preempted", ("queues", queue, "preempted"))
        add(f"{queue}: wait, mean", ("queues", queue, "wait_seconds", "mean"), "{:,} s")
    return table


def _names_in(runs: list[Row], part: str) -> list[str]:
    return sorted({name for run in runs for name in run[part]})


def _figure(run: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        run = (run or {}).get(key)
    return run
