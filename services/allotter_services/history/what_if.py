"""Runs the jobs of one log several ways: as it is, and under each set of changes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.times import format_time
from allotter_services.history.changes import Changes
from allotter_services.history.jobs import read_jobs
from allotter_services.history.punctual import PunctualReplay
from allotter_services.history.simulation import Simulation
from allotter_services.history.spool import Spool

Summary = dict[str, Any]
Track = Callable[[Spool, str], Iterable[Envelope]]  # shows the progress of one pass, under a name


def what_if(
    pool: str, spool: Spool, alternatives: Sequence[Changes], since: int = 0, track: Track = lambda spool, _: spool
) -> list[Summary]:
    """A summary of each run, the unchanged one first. The changes, and the figures, begin at `since`."""
    if not len(spool):
        raise AllotterError("there are no commands to decide")
    if since > spool.end:
        raise AllotterError(
            f"--since {format_time(since)} is after the log's last command, at {format_time(spool.end)}"
        )
    jobs, outcomes = read_jobs(pool, spool, track(spool, "run times")), []
    columns = [Changes("as it is"), *alternatives]
    for changes in columns:
        with PunctualReplay(pool) as replay:
            outcomes.append(Simulation(replay, jobs, changes, since).run(track(spool, changes.name)))
    start = max(since, spool.start)
    # The timeline goes on until the last job has started, to show a backlog being worked off.
    end = max([spool.end, *(result.started or 0 for outcome in outcomes for result in outcome.results)])
    summaries = [
        {"name": changes.name}
        | outcome.summary(outcomes[0], start, spool.end)
        | {"timeline": outcome.timeline(start, end) if end - start >= 1000 else None}
        for changes, outcome in zip(columns, outcomes, strict=True)
    ]
    for summary in summaries:
        if summary["dropped"]:
            _withhold_shorter_waits(summary, summaries[0])
    return summaries


def _withhold_shorter_waits(summary: Summary, baseline: Summary) -> None:
    """Any pool has shorter waits if it does less of the work."""
    waits = summary["wait_seconds"]
    for name, wait in waits.items():
        if wait < baseline.get("wait_seconds", {}).get(name, 0):
            waits[name] = None
    for path, queue in summary.get("queues", {}).items():
        _withhold_shorter_waits(queue, baseline["queues"].get(path, {}))
