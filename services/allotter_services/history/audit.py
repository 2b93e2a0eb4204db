"""Runs the checker over a log, and holds the views in Redis against the log at their own position."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from rich.progress import Progress

from allotter.settings import Settings
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.checker import Checker, Fault
from allotter_services.history.log import Log
from allotter_services.history.pool_log import PoolLog
from allotter_services.views.comparison import differences
from allotter_services.views.keys import Table
from allotter_services.views.reader import Views
from allotter_services.views.results import Contents, NoView

MOST_FAULTS = 100


@dataclass(slots=True)
class Report:
    """`views_sequence` is the position at which the views were compared, if they were."""

    commands: int = 0
    decisions: int = 0
    undecided: int = 0
    views_sequence: int | None = None
    faults: list[Fault] = field(default_factory=list)
    stopped: bool = False  # at MOST_FAULTS
    unchecked: list[str] = field(default_factory=list)


def audit_pool(settings: Settings, *, views: bool = True, progress: Progress | None = None) -> Report:
    try:
        # The views are read first, so the log that is read next reaches at least as far.
        contents, absent = asyncio.run(_read_views(settings)) if views else None, None
    except NoView as error:
        contents, absent = None, error
    with PoolLog(settings, progress) as log:
        report = audit_log(log, contents)
    if absent:
        report.unchecked.append(f"the views. {absent}")
    return report


def audit_log(log: Log, views: Contents | None = None) -> Report:
    report = Report()

    def compare_views(ledger: Ledger) -> Iterator[Fault]:
        if views and views.position.sequence == ledger.sequence:
            report.views_sequence = ledger.sequence
            yield from (Fault("views", ledger.sequence, message) for message in differences(views, ledger))

    checker = Checker(compare_views)
    faults = checker.faults(log.decisions(), log.commands() if log.has_commands else None)
    report.faults = list(islice(faults, MOST_FAULTS))
    report.stopped = len(report.faults) == MOST_FAULTS
    report.commands, report.decisions, report.undecided = checker.commands, checker.decisions, checker.undecided
    if not log.has_commands:
        report.unchecked.append("that every command was decided, which needs the file of commands too")
    if not checker.knows_state:
        report.unchecked.append(f"the state after decision {checker.ledger.sequence}, which a fault leaves unknown")
    elif views and report.views_sequence is None and not report.stopped:
        message = "the views stand at this decision, but no command of the log ends with it"
        report.faults.append(Fault("views", views.position.sequence, message))
    return report


async def _read_views(settings: Settings) -> Contents:
    async with Views(settings) as views:
        return await views.of().contents(*Table)
