"""Decides when a report is due, and outlasts failures to take or send one."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from allotter.commands import UpdateInventory
from allotter.errors import AllotterError
from allotter_services.importers.conversion import Data, Event, event

log = logging.getLogger(__name__)

# Takes a report, whether it has changed, and whether to wait for the pool's answer to it.
Send = Callable[[Event, bool, bool], Awaitable[object]]

# An unchanged report can be rejected too, once someone else has described the host.
_CONFIRM_SECONDS = 600


class Reporter:
    def __init__(self, survey: Callable[[], Data], send: Send, heartbeat_seconds: float) -> None:
        self._survey = survey
        self._send = send
        self._heartbeat_seconds = heartbeat_seconds
        self._last: Data | None = None  # what the pool is known to have
        self._last_sent_at = self._last_confirmed_at = 0.0
        self.trouble: str | None = "no report has been sent yet"

    async def report_if_due(self, now: float) -> None:
        report = await asyncio.to_thread(self._survey)  # a failing GPU can block NVML for seconds
        changed = report != self._last
        if changed or now - self._last_sent_at >= self._heartbeat_seconds:
            self._last = None  # a send that fails may still have arrived
            confirm = changed or now - self._last_confirmed_at >= _CONFIRM_SECONDS
            await self._send(event("this machine's report", UpdateInventory, report), changed, confirm)
            if confirm:
                self._last_confirmed_at = now
            self._last, self._last_sent_at = report, now
            log.log(logging.INFO if changed else logging.DEBUG, "reported", extra={"host": report["name"]})

    async def run(self, interval_seconds: float) -> None:
        while True:
            try:
                await self.report_if_due(time.monotonic())
                self.trouble = None
            except AllotterError as error:
                if str(error) != self.trouble:
                    log.warning("cannot report; will keep trying", extra={"cause": str(error)})
                self.trouble = str(error)
            await asyncio.sleep(min(interval_seconds, self._heartbeat_seconds))
