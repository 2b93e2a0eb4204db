"""Keeping a granted lease: renewing it, and telling its holder what is decided about it."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import Any

from allotter.client.grants import Lease
from allotter.client.outgoing import fresh_id, unhurried_id
from allotter.client.schedule import Schedule
from allotter.commands import Renew
from allotter.decisions import RELEASED, RENEWED, REPRIEVED, REVOKED, REVOKING, Decision, Reason
from allotter.errors import AllotterError

# After an outage every lease has only the pool's grace left, so a failed renewal is tried again soon.
_RETRY_SECONDS = (0.1, 0.5)

# Sends a renewal under this id, and returns once the pool's log has it.
Send = Callable[[Renew, str], Awaitable[object]]


class Renewer:
    def __init__(self, lease: Lease[Any], send: Send) -> None:
        self._lease, self._send = lease, send
        self._notice: tuple[Reason, datetime | None] | None = None
        self._unanswered: dict[str, float] = {}  # when each renewal was sent, by its id
        self._expiring = asyncio.Event()
        self._term = math.inf
        if until := lease.decision["data"].get("lease_until"):
            lapses = datetime.fromisoformat(until)
            self._term = (lapses - datetime.fromisoformat(lease.decision["time"])).total_seconds()
            lease._lapses = lease._clock.earliest(lapses)
        self._schedule = Schedule(self._term)
        self._signal()

    async def keep(self, decisions: AsyncIterator[Decision]) -> None:
        """Returns when the allocation has ended."""
        async with asyncio.TaskGroup() as tasks:
            timers = [tasks.create_task(job()) for job in (self._renew, self._signal_lapses) if self._term < math.inf]
            try:
                while not self._lease.ended.is_set():
                    self._apply(await anext(decisions))
            except AllotterError as error:
                self._notice = {"code": "unreachable", "message": f"its decisions can no longer be read: {error}"}, None
                self._signal()
                return
            for timer in timers:
                timer.cancel()

    def _apply(self, decision: Decision) -> None:
        kind, data, lease = decision["type"], decision["data"], self._lease
        if kind == REVOKING:
            self._notice = data["reason"], datetime.fromisoformat(data["deadline"])
            lease.grace = data.get("grace")
            if any(notice["reason"]["code"] == "expired" for notice in data.get("notices", [data])):
                self._expiring.set()
        elif kind in (REVOKED, RELEASED):
            released = {"code": "released", "message": f"{decision['causesource']} released it"}
            self._notice = data.get("reason", released), datetime.fromisoformat(decision["time"])
        elif kind == REPRIEVED or (kind == RENEWED and "deadline" not in data):
            self._notice = None
        if kind == RENEWED and "lease_until" in data:
            if sent := self._unanswered.pop(decision["causeid"], None):
                lease._clock.learn(decision, sent)
            lease._lapses = max(lease._lapses, lease._clock.earliest(datetime.fromisoformat(data["lease_until"])))
        self._signal(ended=kind in (REVOKED, RELEASED))

    async def _renew(self) -> None:
        """On schedule, and at once on a notice of expiry, even if an earlier renewal is still on its way."""
        due = self._schedule.due(self._lease._lapses)
        while True:
            renewing = asyncio.create_task(self._renew_from(due))
            try:
                await self._expiring.wait()
            finally:
                renewing.cancel()
            self._expiring.clear()
            due = time.monotonic()

    async def _renew_from(self, due: float) -> None:
        renewal = Renew(name=self._lease.name, if_id=self._lease.allocation_id)
        while True:
            await asyncio.sleep(due - time.monotonic())
            may_wait = not self._notice and self._schedule.is_unhurried(self._lease.seconds_until_lapse())
            identifier, sent = unhurried_id() if may_wait else fresh_id(), time.monotonic()
            self._unanswered[identifier] = sent
            try:
                await self._send(renewal, identifier)
            except AllotterError:
                self._unanswered.pop(identifier, None)
                due = time.monotonic() + min(self._schedule.pause, random.uniform(*_RETRY_SECONDS))
                continue
            due = self._schedule.due(sent + self._term)
            # One that is logged in time counts however late it is decided. Of a later one, only its reply tells.
            if self._lease.seconds_until_lapse() > 0:
                self._lease._lapses = max(self._lease._lapses, sent + self._term)
                self._signal()

    async def _signal_lapses(self) -> None:
        """The notice that falls due then cannot reach a client that is cut off."""
        while True:
            left = self._lease.seconds_until_lapse()
            if left <= 0 and not self._lease.revoking.is_set():
                self._signal()
            await asyncio.sleep(left if left > 0 else self._schedule.pause)

    def _signal(self, ended: bool = False) -> None:
        lease, notice = self._lease, self._notice
        if notice is None and lease.seconds_until_lapse() <= 0:
            notice = {"code": "unreachable", "message": f"the pool took no renewal for {self._term:g} seconds"}, None
        lease.reason, lease.deadline = notice or (None, None)
        if notice:
            lease.revoking.set()
        else:
            lease.revoking.clear()
        if ended:
            lease.ended.set()
        lease.changed.set()
