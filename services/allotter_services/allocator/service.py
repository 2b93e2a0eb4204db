"""The allocator process: a member of the group, with a worker for each pool."""

import asyncio
import logging

from prometheus_client import REGISTRY

from allotter import kafka
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.allocator import tuning
from allotter_services.allocator.membership import Membership
from allotter_services.allocator.metrics import PoolGauges, PoolStatus, Role
from allotter_services.allocator.options import Options
from allotter_services.allocator.worker import Worker
from allotter_services.codec.engine import warm_up
from allotter_services.operations.service import Service

log = logging.getLogger(__name__)

_SUPERVISE_SECONDS = 0.05
_REPORT_SECONDS = 2
_LAST_COMMIT_SECONDS = 3


async def run_allocator(service: Service, settings: Settings, options: Options) -> None:
    async with kafka.started(kafka.new_consumer(settings), settings):
        pass  # an unreachable Kafka is reported before anything slow is done
    await asyncio.to_thread(warm_up)  # each pool's process is forked with the kernels loaded
    tuning.tune_process()
    allocator = Allocator(settings, options)
    REGISTRY.register(PoolGauges(allocator.statuses.values()))
    service.readiness = allocator.readiness
    await allocator.run()


class Allocator:
    def __init__(self, settings: Settings, options: Options) -> None:
        self.statuses: dict[str, PoolStatus] = {}
        self._settings = settings
        self._options = options
        self._membership = Membership(settings, options)
        self._workers: dict[str, Worker] = {}
        self._outage: str | None = None

    async def run(self) -> None:
        tasks = [asyncio.create_task(self._membership.run()), asyncio.create_task(self._report())]
        try:
            while True:
                await self._match_workers_to_pools()
                ended, _ = await asyncio.wait(tasks, timeout=_SUPERVISE_SECONDS)
                for task in ended:
                    task.result()
        finally:
            # The last commits come before leaving the group, so that no successor fences them.
            await asyncio.gather(*(worker.stop(_LAST_COMMIT_SECONDS) for worker in self._workers.values()))
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def readiness(self) -> str | None:
        if self._outage:
            return self._outage
        if not self._membership.settled:
            return "joining the group"
        for pool in sorted(self._wanted_pools()):
            status = self.statuses.get(pool)
            if status and status.role is Role.STOPPED:
                return f"pool {pool} is stopped: {status.fault}"
            if not status or status.role is not (Role.OWNER if pool in self._membership.assigned else Role.STANDBY):
                return f"pool {pool} is recovering"
        return None

    def _wanted_pools(self) -> set[str]:
        membership = self._membership
        return membership.assigned | (membership.pools if self._options.standby else membership.declined)

    async def _match_workers_to_pools(self) -> None:
        wanted = self._wanted_pools()
        for pool in wanted - self._workers.keys():
            self.statuses[pool] = PoolStatus(pool)
            settings = self._settings.model_copy(update={"pool": pool})
            self._workers[pool] = Worker(settings, self._options, self._membership, self.statuses[pool])
        if self._membership.settled:
            for pool in self._workers.keys() - wanted:
                await self._workers[pool].stop(_LAST_COMMIT_SECONDS)
                del self._workers[pool], self.statuses[pool]

    async def _report(self) -> None:
        """Tell lag tools how far each pool has come, and notice an outage even when nothing is to be decided."""
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            await self._check_kafka()
            owned = {pool: status.next_offset for pool, status in self.statuses.items() if status.role is Role.OWNER}
            if owned:
                await self._membership.confirm(owned)

    async def _check_kafka(self) -> None:
        outage = None
        try:
            await self._membership.check_kafka()
        except AllotterError as error:
            outage = str(error)
        if outage != self._outage:
            log.warning("%s", outage or "Kafka answers again")
        self._outage = outage
