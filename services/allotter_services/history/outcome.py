"""What a run of a log came to: each job's fate and wait, and how much was allocated over time."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Any

from allotter.times import format_time, to_seconds
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.series import Series

_HOUR = 3_600_000
_STEPS = 240  # in a timeline


class Fate(StrEnum):
    FINISHED = "finished"
    RUNNING = "running"
    WAITING = "waiting"
    WITHDRAWN = "withdrawn"
    DENIED = "denied"
    REJECTED = "refused"
    CUT_SHORT = "cut_short"


@dataclass(slots=True)
class Result:
    """Of one job. `started` is its last start, and `since` when it met its fate, unless it still runs."""

    queue: str
    since: int
    is_counted: bool
    fate: Fate = Fate.WAITING
    started: int | None = None
    waited: int = 0
    preempted: int = 0
    revoked: int = 0
    is_guessed: bool = False

    @property
    def is_served(self) -> bool:
        return self.fate in (Fate.FINISHED, Fate.RUNNING)


class Outcome:
    """Every run of a log has the same jobs, in order. One that asks before `start` counts only if it is dropped."""

    def __init__(self, start: int) -> None:
        self.results: list[Result] = []
        self._start = start
        self._rejected = 0
        self._lost: defaultdict[str, float] = defaultdict(float)
        self._waiting = Series()
        self._used: defaultdict[str, Series] = defaultdict(Series)
        self._capacity: defaultdict[str, Series] = defaultdict(Series)
        self._seen: tuple[dict[str, int], dict[str, int]] = {}, {}

    def add(self, queue: str, time: int) -> Result:
        self.results.append(Result(queue, time, is_counted=time >= self._start))
        return self.results[-1]

    def count_rejection(self, time: int) -> None:
        self._rejected += time >= self._start

    def count_eviction(self, result: Result, code: str | None, charge: dict[str, Any], ran: int, time: int) -> None:
        result.preempted += code == "preempted"
        result.revoked += code != "preempted"
        for name, amount in charge.items() if time >= self._start else ():
            if isinstance(amount, int | float):
                self._lost[name] += amount * ran / _HOUR

    def observe(self, ledger: Ledger) -> None:
        self._waiting.set(ledger.time, len(ledger.waiting))
        for series, amounts, seen in zip(
            (self._used, self._capacity), (ledger.used, ledger.capacity), self._seen, strict=True
        ):
            if amounts != seen:
                for name in amounts.keys() | seen.keys():
                    series[name].set(ledger.time, amounts.get(name, 0))
                seen.clear()
                seen.update(amounts)

    def summary(self, baseline: "Outcome", start: int, end: int) -> dict[str, Any]:
        """`start` and `end` are those of the period compared."""
        pairs = [
            pair
            for pair in zip(self.results, baseline.results, strict=True)
            if pair[0].is_counted or _is_dropped(*pair)
        ]
        horizon = max(end, *(result.since for pair in pairs for result in pair)) if pairs else end
        by_queue = defaultdict(list)
        for pair in pairs:
            by_queue[pair[0].queue].append(pair)
        last_end = max((result.since for result, _ in pairs if result.fate is Fate.FINISHED), default=None)
        return _figures(pairs, horizon) | {
            "rejected": self._rejected,
            "last_finished_at": None if last_end is None else format_time(last_end),
            "lost_hours": {name: round(hours, 3) for name, hours in sorted(self._lost.items())},
            "allocated_percent": {name: self._allocated(name, start, end) for name in sorted(self._capacity)},
            "queues": {path: _figures(its, horizon) for path, its in sorted(by_queue.items())},
        }

    def timeline(self, start: int, end: int) -> dict[str, Any]:
        """Means over equal steps."""
        steps = list(pairwise(start + (end - start) * step // _STEPS for step in range(_STEPS + 1)))
        return {
            "start": format_time(start),
            "end": format_time(end),
            "waiting": [round(self._waiting.mean(*step), 3) for step in steps],
            "allocated_percent": {
                name: [_percent(self._used[name].mean(*step), capacity.mean(*step)) for step in steps]
                for name, capacity in sorted(self._capacity.items())
            },
        }

    def _allocated(self, name: str, start: int, end: int) -> dict[str, float | None]:
        used, capacity = self._used[name], self._capacity[name]
        times = used.changes(start, end) + capacity.changes(start, end)
        return {
            "mean": _percent(used.mean(start, end), capacity.mean(start, end)),
            "peak": _percent(max(used.at(time) / (capacity.at(time) or float("inf")) for time in times), 1),
            "end": _percent(used.at(end), capacity.at(end)),
        }


def _is_dropped(result: Result, baseline: Result) -> bool:
    return baseline.is_served and not result.is_served


def _figures(pairs: list[tuple[Result, Result]], horizon: int) -> dict[str, Any]:
    """A dropped job counts as waiting until the horizon."""
    results, waits, dropped = [result for result, _ in pairs], [], 0
    for result, baseline in pairs:
        if _is_dropped(result, baseline):
            dropped += 1
            waits.append(result.waited + horizon - result.since)
        elif result.started is not None:
            waits.append(result.waited)
    fates = Counter(result.fate for result in results)
    return {
        "jobs": len(results),
        "dropped": dropped,
        "granted": sum(result.started is not None for result in results),
        **{fate.value: fates[fate] for fate in Fate},
        "rejected": fates[Fate.REJECTED],
        "guessed": sum(result.is_guessed for result in results),
        "preempted": sum(result.preempted for result in results),
        "revoked": sum(result.revoked for result in results),
        "wait_seconds": wait_figures(waits),
    }


def wait_figures(waits: list[int]) -> dict[str, float]:
    """In seconds, with percentiles by nearest rank; empty if there are none."""
    if not waits:
        return {}
    ordered = sorted(waits)
    ranks = {"median": 50, "p95": 95, "longest": 100}
    figures = {name: ordered[-(-len(ordered) * percent // 100) - 1] for name, percent in ranks.items()}
    return {name: to_seconds(wait) for name, wait in ({"mean": round(sum(waits) / len(waits))} | figures).items()}


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None
