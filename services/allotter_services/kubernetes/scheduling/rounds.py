"""The scheduler's loop. A round looks at all that has changed, tells the pool, and waits until that is decided."""

import asyncio
import logging
from contextlib import suppress

from allotter import limits
from allotter.commands import Adopt, Explain, Release, Request
from allotter.decisions import Reason
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.pool.inventory import Inventory
from allotter_services.kubernetes.pool.link import Link, command
from allotter_services.kubernetes.scheduling import explaining
from allotter_services.kubernetes.scheduling.batch import Batch
from allotter_services.kubernetes.scheduling.explaining import Explainer
from allotter_services.kubernetes.scheduling.reporting import Reporter
from allotter_services.kubernetes.scheduling.review import Reviewer
from allotter_services.kubernetes.scheduling.starting import Starter
from allotter_services.kubernetes.scheduling.work import Roster

log = logging.getLogger(__name__)

_LOOKS_AT_A_STRETCH = 100
_LONGEST_PAUSE_OF_ADOPTION = 600  # each try disturbs the holds on its hosts


class Rounds:
    def __init__(
        self,
        agenda: Agenda,
        link: Link,
        inventory: Inventory,
        roster: Roster,
        reviewer: Reviewer,
        starter: Starter,
        explainer: Explainer,
        reporter: Reporter,
    ) -> None:
        self._agenda, self._link, self._inventory, self._roster = agenda, link, inventory, roster
        self._reviewer, self._starter, self._explainer, self._reporter = reviewer, starter, explainer, reporter

    async def play(self) -> None:
        self._agenda.stirred.clear()
        if commands := list(self._inventory.declarations()) or await self._commands():
            for refused, reason in await self._link.settle(commands):
                self._on_refusal(refused, reason)
            if commands[-1]["type"] == Explain.TYPE:
                self._explainer.on_answer()
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._agenda.stirred.wait(), 1 / explaining.PER_SECOND)
            await asyncio.sleep(0)  # even if it was stirred already

    async def _commands(self) -> list[Json]:
        """Reports go first, so that room which a release frees is not granted while some pod still uses it."""
        batch = await self._review()
        commands = list(self._inventory.updates(batch.fenced))
        releases = list(dict.fromkeys(batch.releases))
        for start in range(0, len(releases), limits.NAMES_PER_RELEASE):
            commands.append(command(Release, names=releases[start : start + limits.NAMES_PER_RELEASE]))
        if batch.adoptions:  # a request would find their hosts fenced
            return commands + [command(Adopt, **adoption) for adoption in batch.adoptions]
        return commands + (list(self._starter.requests()) or self._explainer.questions())

    async def _review(self) -> Batch:
        names, self._agenda.names = self._agenda.names, set()
        gangs = set(filter(None, map(self._roster.gang_of, names)))
        batch = Batch()
        for count, name in enumerate([*sorted(names - gangs), *sorted(gangs)], 1):
            if count % _LOOKS_AT_A_STRETCH == 0:
                await asyncio.sleep(0)  # the lease is renewed, and bindings go on
            try:
                with self._agenda.looking_at(name):
                    self._reviewer.review(name, batch)
            except Exception:  # one strange pod must not stop the rest
                log.exception("cannot schedule", extra={"allocation": name})
                self._agenda.mark_after(name, 30)
        return batch

    def _on_refusal(self, refused: Json, reason: Reason) -> None:
        name = refused["data"].get("name")
        if refused["type"] == Request.TYPE:
            self._reporter.pass_on(self._roster.work(name).pending, reason)
            self._agenda.back_off(name)
        elif refused["type"] != Explain.TYPE:
            log.warning(
                "the pool refused", extra={"type": refused["type"], "subject": name, "cause": reason["message"]}
            )
            if refused["type"] == Adopt.TYPE:
                self._agenda.back_off(name, _LONGEST_PAUSE_OF_ADOPTION)
