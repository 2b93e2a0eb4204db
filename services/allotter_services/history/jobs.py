"""The jobs of a log: when each asked, how long it ran, and what its owner did when it was turned away."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from statistics import median_low
from typing import Any

from allotter import decisions as kinds
from allotter.commands import Adopt, InvalidCommand, Release, Renew, Request, parse_command
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.times import parse_time
from allotter_services.history.log import reply_among
from allotter_services.history.punctual import PunctualReplay
from allotter_services.history.replay import replay
from allotter_services.history.spool import Spool

ENDLESS = 2**62  # the run time of work that still runs when the log ends, and has no duration
ASKING = (Request.TYPE, Adopt.TYPE)
_ASKS_AGAIN_WITHIN = 600_000  # the same request under the same name is a new job after this long


class Ending(Enum):
    FINISHED = auto()
    WITHDRAWN = auto()
    EVICTED = auto()
    DENIED = auto()
    REJECTED = auto()


@dataclass(slots=True, eq=False)
class Attempt:
    """One request. A job is its first attempt, and those that follow. A place counts the log's commands from 0."""

    queue: str
    asked: int
    place: int
    started: int | None = None
    ends_at: int | None = None
    ending: Ending | None = None
    ended: int | None = None
    end_place: int = 0
    let_go: int | None = None  # when a release came that did not end a run
    notice_used: int | None = None  # how long it stayed under a notice, if it left by itself
    following: "Attempt | None" = None
    run_time: int | None = None  # how long it needs if nothing stops it; unknown if the job never ran

    def chain(self) -> Iterator["Attempt"]:
        attempt: Attempt | None = self
        while attempt:
            yield attempt
            attempt = attempt.following


@dataclass(slots=True)
class Jobs:
    by_place: dict[int, Attempt] = field(default_factory=dict)
    reactions: set[int] = field(default_factory=set)  # the places of commands whose time follows from a job's course
    mistakes: set[int] = field(default_factory=set)  # of rejected commands that are no job
    usual_run_times: dict[str | None, int] = field(default_factory=dict)  # by queue, and under None the pool's

    def usual_run_time(self, queue: str) -> int:
        return self.usual_run_times.get(queue, self.usual_run_times.get(None, ENDLESS))


def read_jobs(pool: str, spool: Spool, commands: Iterable[Envelope]) -> Jobs:
    """`commands` are the spool's, perhaps with a progress bar."""
    reader, logged_ids = _Reader(), _LoggedIds(pool, spool)
    with PunctualReplay(pool) as replaying:
        for place, command in enumerate(commands):
            while (due := replaying.tick_due(command.time)) is not None:
                reader.observe(replaying.tick(due), due, place)
            if (guard := _guard_of(command)) is not None:
                ids = reader.ids if replaying.last_tick < 0 else logged_ids.before(place)
                command = _with_guard_settled(command, ids.get(guard[0]) == guard[1])
            reader.observe(replaying.decide(command), command.time, place, command)
    return reader.jobs()


class _LoggedIds:
    """An id is a place among the decisions, so an added tick shifts it. A plain replay tells what `if_id` meant."""

    def __init__(self, pool: str, spool: Spool) -> None:
        self._replay = replay(pool, spool)
        self._place = 0
        self._ids: dict[str, str] = {}

    def before(self, place: int) -> dict[str, str]:
        while self._place < place:
            command, decisions = next(self._replay)
            _note_id(self._ids, command, reply_among(decisions))
            self._place += 1
        return self._ids


def _note_id(ids: dict[str, str], command: Envelope, reply: Decision) -> None:
    if command.type in ASKING and "allocation_id" in reply["data"]:
        ids[reply["data"]["name"]] = reply["data"]["allocation_id"]


def _guard_of(command: Envelope) -> tuple[str, str] | None:
    data = command.data
    if command.type in (Release.TYPE, Renew.TYPE) and isinstance(data, dict):
        name, guard = data.get("name"), data.get("if_id")
        return (name, str(guard)) if isinstance(name, str) and isinstance(guard, str | int) else None
    return None


def _with_guard_settled(command: Envelope, is_meant: bool) -> Envelope:
    assert isinstance(command.data, dict)
    return replace(command, data=command.data | {"if_id": None if is_meant else "0"})


class _Reader:
    def __init__(self) -> None:
        self.ids: dict[str, str] = {}  # the latest under each name
        self._jobs = Jobs()
        self._live: dict[str, tuple[Attempt, Envelope]] = {}
        self._stopped: dict[str, tuple[Attempt, Envelope]] = {}  # ended, but perhaps not done
        self._notices: dict[str, int] = {}

    def observe(self, decisions: list[Decision], time: int, place: int, command: Envelope | None = None) -> None:
        for decision in decisions:
            if decision["reply"] and command:
                self._answered(command, decision, place)
            kind, data = decision["type"], decision["data"]
            if kind == kinds.IGNORED and command and command.type == Release.TYPE:
                self._released_in_vain(command, data)
            elif kind.startswith("allotter.allocation.") and data["name"] in self._live:
                self._follow(kind, data, time, place)

    def jobs(self) -> Jobs:
        run_times = defaultdict(list)
        for job in self._jobs.by_place.values():
            _settle_run_times(attempts := list(job.chain()))
            if attempts[-1].ending is Ending.FINISHED:
                for key in (job.queue, None):
                    run_times[key].append(job.run_time or 0)
        self._jobs.usual_run_times = {queue: median_low(times) for queue, times in run_times.items()}
        return self._jobs

    def _answered(self, command: Envelope, reply: Decision, place: int) -> None:
        is_rejected, data = reply["type"] == kinds.REJECTED, reply["data"]
        if is_rejected and not _is_a_job(command, data["reason"]["code"]):
            self._jobs.mistakes.add(place)
        elif command.type in ASKING and reply["type"] != kinds.IGNORED:
            assert isinstance(command.data, dict)
            name, queue = data["name"], data.get("queue") or command.data.get("queue") or "default"
            attempt = Attempt(queue, command.time, place)
            _note_id(self.ids, command, reply)
            self._link(attempt, command, self._stopped.pop(name, None))
            if is_rejected:
                attempt.ending, attempt.ended = Ending.REJECTED, command.time
            (self._stopped if is_rejected else self._live)[name] = attempt, command

    def _link(self, attempt: Attempt, command: Envelope, stopped: tuple[Attempt, Envelope] | None) -> None:
        if stopped:
            earlier, asked = stopped
            is_soon = attempt.asked - (earlier.ended or 0) <= _ASKS_AGAIN_WITHIN
            if is_soon and earlier.ending is not Ending.REJECTED and asked.data == command.data:
                earlier.following, earlier.let_go = attempt, None
                if earlier.ending is Ending.FINISHED:  # it left under notice, and now shows that it was not done
                    earlier.ending = Ending.EVICTED
                self._jobs.reactions.add(attempt.place)
                return
        self._jobs.by_place[attempt.place] = attempt

    def _follow(self, kind: str, data: Any, time: int, place: int) -> None:
        name = data["name"]
        attempt = self._live[name][0]
        if kind == kinds.GRANTED:
            attempt.started, attempt.ends_at = time, parse_time(data["ends_at"]) if "ends_at" in data else None
        elif kind == kinds.REVOKING and data["reason"]["code"] != "expired":
            self._notices.setdefault(name, time)
        elif kind == kinds.REPRIEVED:
            self._notices.pop(name, None)
        elif kind in (kinds.RELEASED, kinds.REVOKED, kinds.DENIED):
            attempt.ending, attempt.ended, attempt.end_place = _ending_of(attempt, kind, data), time, place
            live, noticed = self._live.pop(name), self._notices.pop(name, None)
            if kind == kinds.RELEASED:
                self._jobs.reactions.add(place)
                attempt.let_go = time if attempt.started is None else None
                attempt.notice_used = None if noticed is None else time - noticed
            if attempt.ending in (Ending.EVICTED, Ending.DENIED) or attempt.notice_used is not None:
                self._stopped[name] = live

    def _released_in_vain(self, command: Envelope, refusal: Any) -> None:
        """A release of work that the pool has ended or turned away still tells when its owner was done with it."""
        guards: Any = command.data
        if refusal["reason"]["code"] == "unknown_name" and (stopped := self._stopped.get(refusal.get("name"))):
            attempt, asked = stopped
            is_meant = guards.get("if_id") is None and guards.get("if_owner") in (None, asked.source)
            if is_meant and attempt.let_go is None and attempt.ending is not Ending.FINISHED:
                attempt.let_go = command.time


def _is_a_job(command: Envelope, code: str) -> bool:
    """Whether a rejected command is a request that another pool might take."""
    if command.type not in ASKING or command.fault or code == "name_in_use":
        return False
    try:
        parse_command(command.type, command.data)
    except InvalidCommand:
        return False
    return True


def _ending_of(attempt: Attempt, kind: str, data: Any) -> Ending:
    if attempt.started is None:
        return Ending.DENIED if kind == kinds.DENIED else Ending.WITHDRAWN
    return Ending.FINISHED if kind == kinds.RELEASED or data["reason"]["code"] == "expired" else Ending.EVICTED


def _settle_run_times(attempts: list[Attempt]) -> None:
    """An attempt needs as long as the longest run from it on, since work that saves its progress ends sooner."""
    longest = None
    for attempt in reversed(attempts):
        if attempt.started is not None:
            longest = max(longest or 0, _run_time(attempt, attempt.started))
        attempt.run_time = longest
    for attempt in attempts:
        if attempt.run_time is None:
            attempt.run_time = attempts[0].run_time


def _run_time(attempt: Attempt, started: int) -> int:
    end = attempt.ended
    if attempt.ending is Ending.EVICTED and not attempt.following:
        end = attempt.let_go or attempt.ends_at or end
    known = [time for time in (end, attempt.ends_at) if time is not None]
    return min(known) - started if known else ENDLESS
