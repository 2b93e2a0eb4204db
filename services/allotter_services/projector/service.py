"""The projector as a service: checking its servers, wiring its parts, and saying when it is ready."""

import asyncio
import logging
import time

from redis.asyncio import Redis

from allotter import kafka
from allotter.errors import Unreachable
from allotter.settings import Settings
from allotter_services.operations.service import Service
from allotter_services.operations.tuning import tune_for_throughput
from allotter_services.projector.accountant.process import Accountant
from allotter_services.projector.member import Member
from allotter_services.projector.projection import Projection
from allotter_services.views.connection import connect, ping

log = logging.getLogger(__name__)

_FIRST_ANSWER_SECONDS = 20
_ANSWER_SECONDS = 20  # a write that times out costs a rebuild, so outwait a reader of a million rows


async def project(settings: Settings, service: Service) -> None:
    async with connect(settings, seconds=_ANSWER_SECONDS) as client:
        pools = await kafka.list_pools(settings)
        await _first_answer(client)
        tune_for_throughput()
        member = Member(settings, lambda pool: Projection(settings, pool, client))
        # With no pool there is nothing to subscribe to, and so no group to join.
        service.readiness = lambda: _trouble(member) if member.joined or not pools else "joining its group"
        accounting = asyncio.create_task(Accountant(settings, lambda: member.pools).run())
        try:
            await member.run()
        finally:
            accounting.cancel()
            await asyncio.wait([accounting])


async def _first_answer(client: Redis) -> None:
    """A Redis that never answers is taken for a wrong setting. Once it has, the projector outlasts any outage."""
    deadline, warned = time.monotonic() + _FIRST_ANSWER_SECONDS, False
    while True:
        try:
            return await ping(client)
        except Unreachable as error:
            if time.monotonic() > deadline:
                raise
            if not warned:
                log.warning("waiting for Redis", extra={"cause": error})
            warned = True
        await asyncio.sleep(0.25)


def _trouble(member: Member[Projection]) -> str | None:
    troubles = [f"pool {pool}: {trouble}" for pool, held in member.pools.items() if (trouble := held.trouble)]
    return "; ".join(troubles) or None
