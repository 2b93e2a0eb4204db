"""Results, and the table that shows them."""

import json
import platform
import re
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import psutil

from allotter_services import native
from allotter_services.local.programs import KAFKA_VERSION

# What is taken for linear time: ten times the input may take this many times as long.
LINEAR = 15

_PACKAGES = ("allotter", "numpy", "numba", "pydantic", "aiokafka", "faust-streaming")


@dataclass(frozen=True)
class Row:
    """`value` is a ratio of the figures unless it has a `unit`. The target is a bound on it."""

    measure: str
    figures: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        return ", ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)

    @property
    def met(self) -> bool:
        is_low = self.at_least is not None and self.value < self.at_least
        return not is_low and (self.at_most is None or self.value <= self.at_most)


@dataclass
class Report:
    workload: str
    quick: bool
    rows: list[Row] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def met(self, row: Row) -> bool | None:
        """Targets are for the full sizes, so a quick run is not judged."""
        return row.met if row.target and not self.quick else None

    def cells(self, row: Row) -> list[str]:
        value = f"{row.value:,.{0 if row.value >= 100 else 2}f} {row.unit}".strip()
        return [row.measure, row.figures, value, row.target, {True: "yes", False: "**no**", None: ""}[self.met(row)]]

    def markdown(self) -> str:
        table = [["Measure", "Figures", "Ratio or result", "Target", "Met"], ["---"] * 5, *map(self.cells, self.rows)]
        notes = [f"Hardware: {_hardware()}", f"Versions: {_versions()}", f"Workload: {self.workload}"]
        notes += ["This was a quick run, at tiny sizes: its figures say nothing about the targets"] * self.quick
        notes += [f"Not measured, {name}: {cause}" for name, cause in self.failures.items()]
        return "\n".join([*(f"| {' | '.join(cells)} |" for cells in table), "", *(f"- {note}." for note in notes)])

    def json(self) -> str:
        rows = [asdict(row) | {"met": self.met(row)} for row in self.rows]
        return json.dumps({"hardware": _hardware(), "versions": _versions(), **asdict(self), "rows": rows}, indent=2)


def against(first: float, second: float) -> str:
    """Two durations, given in seconds, in the unit that suits the shorter."""
    shorter = min(first, second)
    scale, unit = (1, "s") if shorter >= 1 else (1e3, "ms") if shorter >= 1e-3 else (1e6, "µs")
    return f"{first * scale:,.1f} {unit} against {second * scale:,.1f} {unit}"


def _hardware() -> str:
    details = Path("/proc/cpuinfo")
    model = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    memory = psutil.virtual_memory().total / 2**30
    processor = model[1] if model else platform.machine()
    return f"{psutil.cpu_count()} cores of {processor}, {memory:.0f} GiB, {platform.system()}"


def _versions() -> str:
    packages = (f"{name} {version(name)}" for name in _PACKAGES)
    core = "the core compiled" if native.is_in_use() else "the core not compiled"
    return ", ".join([f"Python {platform.python_version()}", *packages, f"Kafka {KAFKA_VERSION}", core])
