"""`state --at` and `history NAME` on a log, indexed and then archived, against one that is ten times as long.

What is timed is this process's work on a question, without the start of the command line, which is the same for both.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from statistics import mean

from allotter.settings import Settings
from allotter_services.archive.indexing import extend_index
from allotter_services.history.past import Moment, life_of, state_at
from allotter_services.history.pool_log import PoolLog
from benchmarks.harness.churn import Churn
from benchmarks.harness.commands import record_value
from benchmarks.harness.logs import archived_bytes, write_log
from benchmarks.harness.services import own_settings
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say

_PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)  # in the log, at which questions are asked


@dataclass(frozen=True)
class Written:
    settings: Settings
    decisions: int
    log_bytes: int


def measure(run: Run) -> Iterator[Row]:
    commands = run.size(20_000, quick=1000)
    with ExitStack() as pools:
        short, long = (_written(run, pools.enter_context(own_settings(run)), commands * times) for times in (1, 10))

        extend_index(short.settings)
        began = time.process_time()
        confirm(extend_index(long.settings), "the log is indexed")
        yield _rate("Indexing", long, time.process_time() - began)
        yield from _compared("never archived", short, long)

        archived_bytes(run, short.settings)
        began, stored = time.process_time(), archived_bytes(run, long.settings)
        yield _rate("Archiving", long, time.process_time() - began)
        yield from _compared("archived", short, long)
    figures = f"{long.log_bytes / 1e6:,.0f} MB against {stored / 1e6:,.0f} MB"
    yield Row("Commands and decisions against their archive", figures, long.log_bytes / stored)


def _written(run: Run, settings: Settings, commands: int) -> Written:
    say(f"writing {commands:,} commands")
    churn = Churn(run.trace)
    values = (record_value(it, at) for at, it in enumerate(islice(chain(churn.filling, churn), commands)))
    return Written(settings, *write_log(run, settings, values, milliseconds_apart=1))


def _rate(work: str, pool: Written, seconds: float) -> Row:
    return Row(work, f"{seconds:.1f} s of processor time", pool.decisions / seconds, "decisions/s")


def _compared(kind: str, short: Written, long: Written) -> Iterator[Row]:
    for name, question in (("`state --at`", _state), ("`history NAME`", _history)):
        slow, quick = _seconds(question, long), _seconds(question, short)
        title = f"{name} on {long.decisions:,} decisions against {short.decisions:,}, {kind}"
        yield Row(title, against(slow, quick), slow / quick, at_most=2)


def _seconds(question: Callable[[PoolLog, int], object], pool: Written) -> float:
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
