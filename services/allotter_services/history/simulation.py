"""Decides a log under changes, and plays each job's owner: releasing it once it has run its time, and asking again."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count
from typing import Any

from allotter import decisions as kinds
from allotter import limits
from allotter.commands import Adopt, DryRun, Explain, Release, Renew, Request, UpdateInventory
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.history.changes import Changes
from allotter_services.history.jobs import ASKING, ENDLESS, Attempt, Ending, Jobs
from allotter_services.history.log import refusal, reply_among
from allotter_services.history.outcome import Fate, Outcome, Result
from allotter_services.history.punctual import SOURCE, PunctualReplay

_ABOUT_JOBS = (*ASKING, Release.TYPE, Renew.TYPE, Explain.TYPE, DryRun.TYPE)
_NEVER_LAPSES = f"{limits.LONGEST_DURATION_DAYS}d"
_MOST_RUNS = 1000
_QUIET = 32 * 86_400_000  # so long with no job starting or ending, and not even a new month's budget will start one

# Events of one millisecond go by their order. The log's command at place p has the order 2p. An event that falls when
# it did in the log keeps its place there. Others come first: releases, and then requests.
_RELEASES, _REQUESTS = -2, -1


class _Action(Enum):
    ASK = auto()
    FINISH = auto()
    LEAVE = auto()  # under notice, before the deadline
    WITHDRAW = auto()


@dataclass(slots=True, eq=False)
class _Job:
    """`since` is when it began to wait or to run. `turn` counts its requests, so that an event can be out of date."""

    attempt: Attempt
    command: Envelope
    result: Result
    name: str | None = None
    since: int = 0
    turn: int = 0
    run_time: int = ENDLESS
    notice: str | None = None  # the code of the one in force
    is_withdrawing: bool = False
    action: _Action | None = None


class Simulation:
    def __init__(self, replay: PunctualReplay, jobs: Jobs, changes: Changes, since: int) -> None:
        self._replay, self._jobs, self._changes, self._since = replay, jobs, changes, since
        self._is_changed = False
        self._outcome = Outcome(since)
        self._live: dict[str, _Job] = {}
        self._events: list[tuple[int, int, int, _Action, _Job, int | None]] = []
        self._serials = count()
        self._expiring_reports: dict[str, Envelope] = {}
        self._busy_until = 0

    def run(self, commands: Iterable[Envelope]) -> Outcome:
        for place, command in enumerate(commands):
            if not self._is_changed and command.time >= self._since:
                self._catch_up(self._since, _RELEASES)
                self._change(self._since if place else command.time)
            self._catch_up(command.time, 2 * place)
            self._follow(place, command)
        self._run_on()
        for job in self._live.values():
            if job.result.fate is Fate.WAITING:
                job.result.since = job.since
        return self._outcome

    def _change(self, time: int) -> None:
        self._is_changed = True
        for place, command in self._changes.opening(self._replay.ledger):
            reply = reply_among(self._observe(self._replay.send(replace(command, time=time))))
            if reply["type"] == kinds.REJECTED:
                raise AllotterError(f"{place}: {refusal(reply)}")

    def _follow(self, place: int, command: Envelope) -> None:
        if (attempt := self._jobs.by_place.get(place)) is not None:
            job = _Job(attempt, _with_endless_lease(command), self._outcome.add(attempt.queue, command.time))
            self._ask(job, command.time)
        elif command.type not in _ABOUT_JOBS:
            command = self._changes.applied_to(command) if self._is_changed else command
            reply = reply_among(self._observe(self._replay.decide(command)))
            if reply["type"] == kinds.REJECTED:
                self._outcome.count_rejection(command.time)
            elif reply["type"] == kinds.INVENTORY_UPDATED:
                self._note_report(command, reply["data"])
        elif place not in self._jobs.reactions:
            # Any command makes the pool review its holds, so one with no effect takes this one's place.
            self._send(command.time, Release.TYPE, {"name": SOURCE, "if_id": "0"})
            if place in self._jobs.mistakes:
                self._outcome.count_rejection(command.time)

    def _note_report(self, command: Envelope, accepted: Any) -> None:
        self._expiring_reports.pop(accepted["name"], None)
        if "ttl" in accepted:
            self._expiring_reports[accepted["name"]] = command

    def _run_on(self) -> None:
        """After the log's end, so that work which was put off is counted. Hosts go on reporting."""
        for name, report in self._expiring_reports.items():
            if (host := self._replay.ledger.hosts.get(name)) and not host.silent and isinstance(report.data, dict):
                self._send(self._replay.ledger.time, UpdateInventory.TYPE, report.data | {"ttl": None}, report.source)
        self._busy_until = max(self._busy_until, self._replay.ledger.time)
        while self._events or self._live:
            if self._events:
                self._step(ENDLESS, 0)
            elif not self._step(self._busy_until + _QUIET, 0):
                break

    def _catch_up(self, time: int, order: int) -> None:
        while self._step(time, order):
            pass

    def _step(self, time: int, order: int) -> bool:
        """Does the first thing that comes before this time and order, if there is one."""
        events, tick = self._events, self._replay.tick_due(time)
        is_due = bool(events) and events[0][:2] <= (time, order)
        if tick is not None and not (is_due and events[0][0] < tick):
            self._observe(self._replay.tick(tick))
        elif is_due:
            self._act(*events[0][:2])
        return is_due or tick is not None

    def _act(self, time: int, order: int) -> None:
        """What ends together is released together, so that no part of its room is given away first."""
        leaving: dict[str, _Job] = {}
        while self._events and self._events[0][:2] == (time, order) and len(leaving) < limits.NAMES_PER_RELEASE:
            *_, action, job, turn = heapq.heappop(self._events)
            if turn not in (None, job.turn) or (action is _Action.LEAVE and not job.notice):
                continue
            if action is _Action.ASK:
                self._ask(job, time)
            elif job.name is not None:
                job.action, leaving[job.name] = action, job
            else:
                job.turn += 1  # withdrawn between two requests, or long over
        if leaving:
            self._send(time, Release.TYPE, {"names": list(leaving)})

    def _schedule(self, time: int, order: int, action: _Action, job: _Job) -> None:
        turn = None if action is _Action.WITHDRAW else job.turn
        heapq.heappush(self._events, (time, order, next(self._serials), action, job, turn))

    def _schedule_release(self, time: int, action: _Action, job: _Job) -> None:
        attempt, order = job.attempt, _RELEASES
        if time == attempt.ended:
            # Of work that the log evicted, it is only known that it had not finished by then.
            order = 2 * attempt.end_place + (attempt.ending is Ending.EVICTED and action is _Action.FINISH)
        self._schedule(time, order, action, job)

    def _plan_withdrawal(self, job: _Job, asked: int) -> None:
        """A request that never ran has no run time. Its owner lets go of it as long after asking as in the log."""
        attempt = job.attempt
        if attempt.started is None and attempt.let_go is not None and not job.is_withdrawing:
            job.is_withdrawing = True
            self._schedule_release(asked + attempt.let_go - attempt.asked, _Action.WITHDRAW, job)

    def _ask(self, job: _Job, time: int) -> None:
        data: Any = job.command.data
        name = data["name"]
        while name in self._live:  # in the log, the last job of this name was over by now
            name = f"{data['name'][: limits.NAME_LENGTH - 32]}~{next(self._serials)}"
        job.name, job.since, job.action, job.result.fate, self._live[name] = name, time, None, Fate.WAITING, job
        attempt = job.attempt
        self._plan_withdrawal(job, time)
        reply = reply_among(self._send(time, job.command.type, data | {"name": name}, job.command.source))
        if job.command.type == Adopt.TYPE:
            job.command = _as_request(job.command)
            if reply["type"] == kinds.REJECTED and attempt.started is not None:  # its place is gone, or taken
                del self._live[name]
                self._ask(job, time)
                return
        if reply["type"] == kinds.REJECTED:
            self._outcome.count_rejection(time)
            self._end(job, Fate.REJECTED, time)

    def _send(self, time: int, kind: str, data: object, source: str = SOURCE) -> list[Decision]:
        return self._observe(self._replay.send(Envelope(0, time, source, "", kind, data)))

    def _observe(self, decisions: list[Decision]) -> list[Decision]:
        now = self._replay.ledger.time
        for decision in decisions:
            kind, data = decision["type"], decision["data"]
            if not kind.startswith("allotter.allocation.") or (job := self._live.get(data["name"])) is None:
                continue
            if kind == kinds.GRANTED:
                self._start(job, data, now)
            elif kind == kinds.REVOKING and not job.notice:
                job.notice = data["reason"]["code"]
                if job.attempt.following and job.attempt.notice_used is not None:
                    self._schedule_release(now + job.attempt.notice_used, _Action.LEAVE, job)
            elif kind == kinds.REPRIEVED:
                job.notice = None
            elif kind == kinds.DENIED:
                self._end(job, Fate.DENIED, now)
                if job.attempt.ending is Ending.DENIED:
                    self._ask_as_in_the_log(job, now)
            elif kind in (kinds.RELEASED, kinds.REVOKED):
                self._stop(job, data, now)
        self._outcome.observe(self._replay.ledger)
        return decisions

    def _start(self, job: _Job, grant: Any, now: int) -> None:
        result = job.result
        result.waited += now - job.since
        result.fate, result.queue, result.started, job.since = Fate.RUNNING, grant["queue"], now, now
        while job.attempt.started is None and job.attempt.following:  # it need not try again, as it did in the log
            job.attempt = job.attempt.following
        self._plan_withdrawal(job, now)
        duration = parse_time(grant["ends_at"]) - now if "ends_at" in grant else ENDLESS
        if job.attempt.run_time is not None:
            job.run_time = job.attempt.run_time
        else:
            is_bounded = duration < ENDLESS or job.is_withdrawing
            job.run_time = duration if is_bounded else self._jobs.usual_run_time(job.attempt.queue)
            result.is_guessed = True
        if job.run_time < duration:
            self._schedule_release(now + job.run_time, _Action.FINISH, job)
        self._busy_until = max(self._busy_until, now + (duration if duration < ENDLESS else 0))

    def _stop(self, job: _Job, ending: Any, now: int) -> None:
        result, attempt, ran = job.result, job.attempt, now - job.since
        code = ending["reason"]["code"] if "reason" in ending else None
        is_done = code is None or (ran >= job.run_time and attempt.ending is not Ending.EVICTED)
        if result.fate is Fate.WAITING:
            self._end(job, Fate.WITHDRAWN, now)
        elif code == "expired":
            self._end(job, Fate.FINISHED if ran >= job.run_time else Fate.CUT_SHORT, now)
        elif job.action is _Action.WITHDRAW or (is_done and job.action is not _Action.LEAVE):
            self._end(job, Fate.FINISHED, now)
        else:
            self._outcome.count_eviction(result, code or job.notice, ending["charge"], ran, now)
            self._end(job, Fate.CUT_SHORT, now)
            if attempt.ending is Ending.EVICTED:
                self._ask_as_in_the_log(job, now)
            elif job.turn < _MOST_RUNS:
                self._schedule(now, _REQUESTS, _Action.ASK, job)

    def _end(self, job: _Job, fate: Fate, now: int) -> None:
        assert job.name is not None
        del self._live[job.name]
        if job.result.fate is Fate.WAITING:
            job.result.waited += now - job.since
        job.name, job.notice, job.turn = None, None, job.turn + 1
        job.result.fate, job.result.since = fate, now
        self._busy_until = max(self._busy_until, now)

    def _ask_as_in_the_log(self, job: _Job, now: int) -> None:
        """The log shows what this job's owner does when turned away: asks again after so long, or gives up."""
        attempt = job.attempt
        if (following := attempt.following) and attempt.ended is not None and job.action is not _Action.WITHDRAW:
            job.attempt, time = following, now + following.asked - attempt.ended
            self._schedule(time, 2 * following.place if time == following.asked else _REQUESTS, _Action.ASK, job)


def _with_endless_lease(command: Envelope) -> Envelope:
    """A job's run time already says how long its owner kept it."""
    data: Any = command.data
    return replace(command, data=data | {"lease": _NEVER_LAPSES}) if "lease" in data or "profile" in data else command


def _as_request(adoption: Envelope) -> Envelope:
    """Asks for the same amounts anywhere."""
    data: Any = adoption.data
    members = [
        {"groups": [{key: claim[key] for key in claim if key != "provider"} for claim in member["claims"]]}
        for member in data["members"]
    ]
    if members.count(members[0]) == len(members):
        needs = members[0] | {"count": len(members)}
    else:
        needs = {"components": [member | {"name": str(at)} for at, member in enumerate(members)]}
    return replace(adoption, type=Request.TYPE, data={key: data[key] for key in data if key != "members"} | needs)
