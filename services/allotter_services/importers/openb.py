"""Alibaba's openb trace: a list of nodes, and a list of tasks with their arrivals and departures."""

from collections.abc import Iterable
from fractions import Fraction

from allotter.commands import Release, Request, UpdateInventory
from allotter.times import format_time, parse_time
from allotter_services.importers.conversion import Conversion, Data, Event, event, number, without_empty
from allotter_services.importers.sources import BadSource, Source
from allotter_services.importers.tables import Row, read_table

_NODE_COLUMNS = ("sn", "cpu_milli", "memory_mib", "gpu")
_TASK_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
# The trace counts seconds from an unnamed moment in 2023.
_START = parse_time("2023-01-01T00:00:00Z")
_LAST_SECOND = 10**10
_DEPARTURE, _ARRIVAL, _DEPARTURE_ON_ARRIVAL = range(3)  # their order within one second


def convert(sources: list[Source], conversion: Conversion) -> None:
    rows = [row for source in sources for row in _read(source)]
    nodes = _distinct([row for row in rows if "sn" in row.cells], "sn")
    tasks = _distinct([row for row in rows if "sn" not in row.cells], "name")
    conversion.extend([_timed(_host(row), 0) for row in nodes])
    conversion.extend(_timeline(tasks))


def host_commands(nodes: Source) -> list[Event]:
    """An `inventory.update` for each node, in the file's order and with no time."""
    return [_host(row) for row in _read(nodes)]


def task_commands(tasks: Source) -> list[Event]:
    """An `allocation.request` for each task, in the file's order and with no time."""
    return [_request(row) for row in _read(tasks)]


def _read(source: Source) -> list[Row]:
    return read_table(
        source,
        lambda columns: set(columns) >= set(_NODE_COLUMNS) or set(columns) >= set(_TASK_COLUMNS),
        f"the columns {','.join(_NODE_COLUMNS)} or {','.join(_TASK_COLUMNS)}",
    )


def _distinct(rows: list[Row], column: str) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        if (earlier := first.setdefault(row.text(column), row)) is not row:
            raise BadSource(row.place, f"{row.text(column)} is already listed at {earlier.place}")
    return rows


def _host(row: Row) -> Event:
    data: Data = {"name": row.text("sn"), "resources": _resources(row, gpu=row.whole_number("gpu"))}
    if model := row.cells.get("model"):
        data["labels"] = {"model": model}
    return event(row.place, UpdateInventory, data)


def _request(row: Row) -> Event:
    gpus = Fraction(row.whole_number("num_gpu"))
    if gpus == 1:
        gpus = Fraction(row.whole_number("gpu_milli"), 1000)
        if gpus > 1:
            raise BadSource(row.place, "gpu_milli is the share of one GPU, so it is at most 1000")
    models = sorted({model.strip() for model in row.cells.get("gpu_spec", "").split("|")} - {""})
    where = {"labels": {"model": models}} if models else None
    data = {"name": row.text("name"), "resources": _resources(row, gpu=gpus), "where": where}
    return event(row.place, Request, without_empty(data))


def _resources(row: Row, gpu: Fraction | int) -> Data:
    cpu, memory = Fraction(row.whole_number("cpu_milli"), 1000), row.whole_number("memory_mib")
    return {name: number(amount) for name, amount in (("cpu", cpu), ("memory", memory), ("gpu", gpu)) if amount}


def _timeline(tasks: Iterable[Row]) -> list[Event]:
    """Without the time columns, every task arrives at the start and stays."""
    moments: list[tuple[int, int, Event]] = []
    for row in tasks:
        arrival = _second(row, "creation_time") if "creation_time" in row.cells else 0
        moments.append((arrival, _ARRIVAL, _request(row)))
        if row.cells.get("deletion_time"):
            departure = _second(row, "deletion_time")
            if departure < arrival:
                raise BadSource(row.place, "deletion_time is before creation_time")
            release = event(row.place, Release, {"name": row.text("name")})
            moments.append((departure, _DEPARTURE if departure > arrival else _DEPARTURE_ON_ARRIVAL, release))
    moments.sort(key=lambda moment: moment[:2])
    return [_timed(command, second) for second, _, command in moments]


def _second(row: Row, column: str) -> int:
    if (second := row.whole_number(column)) > _LAST_SECOND:
        raise BadSource(row.place, f"{column} is {second}, too large to be seconds since the start of the trace")
    return second


def _timed(command: Event, second: int) -> Event:
    return {**command, "time": format_time(_START + 1000 * second)}
