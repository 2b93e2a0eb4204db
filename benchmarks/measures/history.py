"""`state --at` and `history NAME` on an archived log, against one that is ten times as long.

What is timed is this process's work on a question, without the start of the command line, which is the same for both.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import mean

from allotter.archive.formats import Command
from allotter.envelope import encode, read_record
from allotter.settings import Settings
from allotter_services.archive.archiver import archive_pool
from allotter_services.archive.backup_file import Backup, BackupWriter
from allotter_services.archive.restore import restore
from allotter_services.codec.engine import Engine
from allotter_services.history.past import Moment, life_of, state_at
from allotter_services.history.pool_log import PoolLog
from benchmarks.harness.churn import Churn
from benchmarks.harness.commands import record_value
from benchmarks.harness.services import own_settings
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say

_PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)  # in the log, at which questions are asked


@dataclass(frozen=True)
class Archived:
    settings: Settings
    decisions: int
    log_bytes: int
    archive_bytes: int
    seconds: float  # of processor time, to archive it


def measure(run: Run) -> Iterator[Row]:
    commands = run.size(20_000, quick=1000)
    with ExitStack() as pools:
        short, long = (_archived(run, pools.enter_context(own_settings(run)), commands * times) for times in (1, 10))
        sizes = f"on {long.decisions:,} decisions against {short.decisions:,}"
        for name, question in (("`state --at`", _state), ("`history NAME`", _history)):
            slow, quick = _seconds(question, long), _seconds(question, short)
            yield Row(f"{name} {sizes}", against(slow, quick), slow / quick, at_most=2)
    figures = f"{long.log_bytes / 1e6:,.0f} MB against {long.archive_bytes / 1e6:,.0f} MB"
    yield Row("Commands and decisions against their archive", figures, long.log_bytes / long.archive_bytes)
    yield Row("Archiving", f"{long.seconds:.1f} s of processor time", long.decisions / long.seconds, "decisions/s")


def _archived(run: Run, settings: Settings, commands: int) -> Archived:
    """The log is decided here and restored into Kafka, which is quicker than an allocator."""
    say(f"writing and archiving {commands:,} commands")
    file, folder = run.folder / f"{settings.pool}.backup", run.folder / settings.pool
    log_bytes = _write_backup(run, file, settings.pool, commands)
    with file.open("rb") as backup:
        asyncio.run(restore(settings, Backup(backup, file.name)))
    began = time.process_time()
    outcome = archive_pool(settings, str(folder), cutoff=int(time.time() * 1000))
    seconds = time.process_time() - began
    confirm(outcome.kept_from > 0.99 * outcome.archived, "nearly all of the log has left Kafka")
    stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Archived(settings, outcome.archived, log_bytes, stored, seconds)


def _write_backup(run: Run, path: Path, pool: str, commands: int) -> int:
    """Returns the size of the log."""
    churn, engine, size = Churn(run.trace), Engine(pool), 0
    with path.open("wb") as file:
        writer = BackupWriter(file)
        for offset, command in enumerate(islice(chain(churn.filling, churn), commands)):
            value, stamp = record_value(command, offset), offset + 1
            writer.add_command(Command(offset, stamp, value, []))
            size += len(value)
            for decision in map(encode, engine.decide(read_record(value, (), offset, stamp))):
                writer.add_decision(decision)
                size += len(decision)
        writer.finish(pool)
    return size


def _seconds(question: Callable[[PoolLog, int], object], pool: Archived) -> float:
    taken = []
    for place in _PLACES:
        began = time.process_time()
        with PoolLog(pool.settings) as log:
            confirm(question(log, int(place * pool.decisions)), "each question has its answer")
        taken.append(time.process_time() - began)
    return mean(taken)


def _state(log: PoolLog, sequence: int) -> bool:
    return state_at(log, Moment(sequence)).sequence == sequence


def _history(log: PoolLog, sequence: int) -> bool:
    """About one decision in three is a task's first, so this task arrives near there."""
    return bool(list(life_of(f"task-{sequence // 3}", log)))
