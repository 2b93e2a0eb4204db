"""Reads what `sacct --parsable2` prints, as one run of a job for each row that is one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

from allotter.times import parse_time
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.slurm import values
from allotter_services.importers.slurm.cluster import some
from allotter_services.importers.sources import BadSource, Source
from allotter_services.importers.tables import Row, read_table

T = TypeVar("T")
Tres = dict[str, Fraction]  # memory in MiB

COMMAND = (
    "sacct -a -X -D -P -S 2026-01-01 "
    "-o JobID,User,Account,Partition,Submit,Eligible,Start,End,Elapsed,State,ReqTRES,AllocTRES,NodeList"
)
_HEADER = re.compile(r'(?:^|[|,;\t])[ "]*+Job[ _]?ID(?:Raw)?[ "]*+(?:[|,;\t]|$)', re.I)
_ALIGNED_HEADER = re.compile(r"(?:^| )JobID(?:Raw)? +[A-Z]")
_NEEDED = [("Start",), ("End", "Elapsed", "ElapsedRaw"), ("AllocTRES", "ReqTRES")]
_FREE_TEXT = ("jobname", "constraints", "comment", "admincomment", "systemcomment", "submitline", "workdir")
_JOB_ID = re.compile(r"\d+(?:_\d+|_\[[^\]]*\]?|\+\d+)?(\..+)?", re.A)
_NO_TIME = ("", "unknown", "none", "n/a")


@dataclass(slots=True)
class Run:
    """Times are milliseconds. `length` leaves out any time suspended, if the file tells."""

    place: str
    job: str
    user: str
    account: str
    partition: str
    state: str
    nodes: str
    constraints: str
    submitted: int
    eligible: int
    started: int
    length: int
    is_over: bool
    held: Tres
    asked: Tres


def is_accounting(source: Source) -> bool:
    for number, line in enumerate(source.lines()[:50], 1):
        if _HEADER.search(line.rstrip()) and "=" not in line:
            return True
        if _ALIGNED_HEADER.search(line) and not line.lstrip().startswith("#"):
            raise BadSource(source.at(number), f"sacct cuts values short in this form; run {COMMAND}")
    return False


def read_runs(sources: list[Source], conversion: Conversion) -> list[Run]:
    """Each run once, though files may overlap."""
    runs: dict[tuple[str, int, int], Run] = {}
    unstarted: dict[str, None] = {}
    clusters, steps, repeats, latest = set(), 0, 0, 0
    for row in (row for source in sources for row in _rows(source, conversion)):
        job = row.text("jobid" if "jobid" in row.cells else "jobidraw")
        if not (match := _JOB_ID.fullmatch(job)):
            raise BadSource(row.place, f"{job!r:.60} is not a job's id, such as 12, 12_3, 12+1 or 12.batch")
        # A spreadsheet turns the step 12.0 into 12, but a step has no user and no partition.
        if match[1] or row.cells.get("user") == row.cells.get("partition") == "":
            steps += 1
            continue
        clusters.add(row.cells.get("cluster"))
        if len(clusters - {None}) > 1:
            raise BadSource(row.place, "is of another cluster than the rows before; import each cluster apart")
        latest = max(latest, *(_read(row, column, _time) or 0 for column in ("submit", "start", "end")))
        if (run := _run(row, job)) is None:
            unstarted[job] = None
        elif (same := runs.setdefault(key := (job, run.submitted, run.started), run)) is not run:
            runs[key], repeats = max(same, run, key=lambda it: (it.is_over, it.length)), repeats + 1
    running = [run for run in runs.values() if not run.is_over]
    for run in running:
        run.length = run.length or latest - run.started
    started = {run.job for run in runs.values()}
    remarks = {
        f"{steps:,} rows of steps are passed over, as their jobs' rows count them": steps,
        f"{repeats:,} rows repeat a run, which is counted once": repeats,
        f"still running, so imported with the time run so far: {some([run.job for run in running])}": running,
    }
    if never := [job for job in unstarted if job not in started]:
        remarks[f"left out, as they never ran and so have no run time: {some(never)}"] = never
    for remark in filter(remarks.get, remarks):
        conversion.note(sources[0].name, remark)
    return list(runs.values())


def _rows(source: Source, conversion: Conversion) -> Iterator[Row]:
    lines = source.lines()
    start, header = next(
        (at, line) for at, line in enumerate(lines, 1) if _HEADER.search(line.rstrip()) and "=" not in line
    )
    columns = [re.sub(r'[\s_"]', "", name).lower() for name in re.split(r"[|,;\t]", header)]
    for choices in _NEEDED:
        if not {name.lower() for name in choices} & set(columns):
            raise BadSource(source.at(start), f"has no column {' or '.join(choices)}; run {COMMAND}")
    if not {"submit", "eligible"} & set(columns):
        conversion.warn(source.name, "has no column Submit or Eligible, so each job arrives when it started")
    if "alloctres" not in columns:
        conversion.warn(source.name, "has no column AllocTRES, so jobs hold what they asked for, which may be less")
    if "|" in header and '"' not in header:
        yield from _unquoted_rows(source, lines, start, columns)
        return
    for row in read_table(source, lambda names: [name.replace("_", "") for name in names] == columns, COMMAND):
        yield Row(row.place, {name.replace("_", ""): cell for name, cell in row.cells.items()})


def _unquoted_rows(source: Source, lines: list[str], start: int, columns: list[str]) -> Iterator[Row]:
    """sacct escapes nothing, so a `|` in a job's name gives its row a value too many."""
    free = [at for at, name in enumerate(columns) if name in _FREE_TEXT]
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip("| \t\n") or line.strip() == lines[start - 1].strip() or line.startswith("#"):
            continue
        cells = line.split("|")
        if (extra := len(cells) - len(columns)) > 0 and free and free[-1] - free[0] < len(free):
            text = slice(free[-1], free[-1] + extra + 1)  # other such columns are next to it, so no figure is misread
            cells[text] = ["|".join(cells[text])]
        if len(cells) != len(columns):
            hint = "; a text may hold '|', so leave out such columns as JobName" if extra > 0 and free else ""
            raise BadSource(source.at(number), f"has {len(cells)} values, and the header has {len(columns)}{hint}")
        yield Row(source.at(number), dict(zip(columns, map(str.strip, cells), strict=True)))


def _run(row: Row, job: str) -> Run | None:
    """None if it never started. Older versions give such a job a Start, when it is cancelled."""
    cell = row.cells.get
    submitted, eligible, started, ended = (
        _read(row, column, _time) for column in ("submit", "eligible", "start", "end")
    )
    state = cell("state", "").partition(" ")[0].upper()
    if started is None or cell("nodelist", "").lower() == "none assigned" or state == "PENDING":
        return None
    if cell("elapsedraw"):
        length = 1000 * row.whole_number("elapsedraw")
    elif cell("elapsed"):
        length = 1000 * (_read(row, "elapsed", values.seconds) or 0)
    elif (length := 0 if ended is None else ended - started) < 0:
        raise BadSource(row.place, "End is before Start, as when clocks go back; run sacct with TZ=UTC")
    held, asked = _read(row, "alloctres", _tres), _read(row, "reqtres", _tres)
    if not held and not length and "alloctres" in row.cells:
        return None
    if not (held or asked):
        raise BadSource(row.place, "the job ran, but its AllocTRES is empty")
    arrived = min(eligible or submitted or started, started)
    return Run(
        row.place,
        job,
        cell("user", ""),
        cell("account", ""),
        cell("partition", "").partition(",")[0],
        state,
        cell("nodelist", ""),
        cell("constraints", ""),
        submitted or arrived,
        arrived,
        started,
        length,
        ended is not None or "end" not in row.cells,
        held or asked,
        asked or held,
    )


def _read(row: Row, column: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(row.cells.get(column, ""))
    except ValueError as error:
        raise BadSource(row.place, f"{column}: {error}") from None


def _time(text: str) -> int | None:
    if text.lower() in _NO_TIME:
        return None
    if re.fullmatch(r"\d{9,10}", text, re.A):  # SLURM_TIME_FORMAT=%s
        return 1000 * int(text)
    if not re.match(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d", text, re.A | re.I):
        raise ValueError(f"{text!r:.60} is not a time such as 2026-01-01T09:00:00; unset SLURM_TIME_FORMAT")
    return parse_time(text.replace("/", "-"))


@lru_cache(maxsize=4096)
def _tres(text: str) -> Tres:
    """Rows repeat a few lists, and share the result."""
    found = {}
    for item in values.items(text):
        name, _, amount = item.rpartition("=")
        if not name:
            raise ValueError(f"{item!r:.60} is not of the form name=amount")
        is_bytes = name.lower() in ("mem", "vmem", "fs/disk", "gres/gpumem") or name.startswith("bb/")
        found[name.lower()] = values.mebibytes(amount) if is_bytes else Fraction(values.count(amount))
    return found
