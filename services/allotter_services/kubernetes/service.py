"""Stands by until it is elected, and leads until something fails. Then it starts over, having kept nothing."""

import asyncio
import logging
from contextlib import aclosing

from allotter import AllotterError, Client, Settings
from allotter_services.kubernetes.api.access import Access
from allotter_services.kubernetes.api.connection import Api
from allotter_services.kubernetes.api.election import Election
from allotter_services.kubernetes.errors import OtherCluster
from allotter_services.kubernetes.metrics import LEADING
from allotter_services.kubernetes.term import Term

log = logging.getLogger(__name__)

_SOURCE = "/kubernetes"
_PAUSE_SECONDS = 2


class Scheduler:
    def __init__(self, settings: Settings, access: Access, *, lease_seconds: float, replace: bool) -> None:
        self._settings, self._access, self._lease_seconds, self._replace = settings, access, lease_seconds, replace
        self._term: Term | None = None
        self._failure: str | None = "starting"

    def trouble(self) -> str | None:
        """A replica that stands by is ready."""
        return term.trouble() if (term := self._term) else self._failure

    async def run(self) -> None:
        async with aclosing(Api(self._access)) as api:
            election = Election(api, self._lease_seconds)
            while True:
                try:
                    await self._stand_and_lead(api, election)
                except OtherCluster:
                    raise
                except AllotterError as error:
                    if self._failure != str(error):
                        log.warning("starting over", extra={"cause": error})
                    self._failure = str(error)
                    await asyncio.sleep(_PAUSE_SECONDS)

    async def _stand_and_lead(self, api: Api, election: Election) -> None:
        while not await election.try_to_lead():
            if self._failure:
                log.info("standing by")
            self._failure = None
        log.info("leading", extra={"identity": election.identity})
        self._failure = None
        LEADING.set(1)
        try:
            async with Client(self._settings, source=_SOURCE) as client, asyncio.TaskGroup() as tasks:
                self._term = Term(self._settings, client, api, election, tasks)
                await self._term.serve(replace=self._replace)
        except ExceptionGroup as failures:
            _, unexpected = failures.split(AllotterError)
            raise unexpected or _first(failures) from None
        finally:
            self._term = None
            LEADING.set(0)
            await election.resign()


def _first(failure: Exception) -> Exception:
    return _first(failure.exceptions[0]) if isinstance(failure, ExceptionGroup) else failure
