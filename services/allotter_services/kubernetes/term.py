"""One term as leader: both sides are read afresh, and the parts are put together."""

import asyncio
import logging

from allotter import Client, Settings
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Api, Writer
from allotter_services.kubernetes.api.election import NAMESPACE, Deposed, Election
from allotter_services.kubernetes.api.watching import Watch
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.dra.needs import Devices
from allotter_services.kubernetes.errors import OtherCluster
from allotter_services.kubernetes.pool.adoptions import Adoptions
from allotter_services.kubernetes.pool.demands import Demands
from allotter_services.kubernetes.pool.holdings import Holdings
from allotter_services.kubernetes.pool.inventory import NODE_TRAIT, Inventory, cluster_trait
from allotter_services.kubernetes.pool.link import Link
from allotter_services.kubernetes.pool.mirror import Mirror
from allotter_services.kubernetes.pool.requests import Requests
from allotter_services.kubernetes.scheduling.admission import Admission
from allotter_services.kubernetes.scheduling.binding import Binder
from allotter_services.kubernetes.scheduling.eviction import Evictor
from allotter_services.kubernetes.scheduling.explaining import Explainer
from allotter_services.kubernetes.scheduling.reporting import Reporter
from allotter_services.kubernetes.scheduling.review import Reviewer
from allotter_services.kubernetes.scheduling.rounds import Rounds
from allotter_services.kubernetes.scheduling.running import Keeper
from allotter_services.kubernetes.scheduling.starting import Starter
from allotter_services.kubernetes.scheduling.work import Roster

log = logging.getLogger(__name__)


class Term:
    def __init__(
        self, settings: Settings, client: Client, api: Api, election: Election, tasks: asyncio.TaskGroup
    ) -> None:
        self._pool, self._election, self._tasks = settings.pool, election, tasks
        agenda, writer = Agenda(), Writer(api, election.is_leading)
        cluster, devices, mirror, holdings = Cluster(agenda), Devices(agenda), Mirror(agenda), Holdings(agenda)
        roster, demands = Roster(agenda, cluster, mirror), Demands(agenda, cluster, devices)
        link, explainer = Link(settings, client, mirror), Explainer(mirror)

        reporter = Reporter(writer, cluster.pods, election.identity)
        binder = Binder(agenda, tasks, writer, cluster.pods, devices.claims, reporter)
        evictor = Evictor(agenda, tasks, writer, cluster.pods, reporter)

        inventory = Inventory(agenda, cluster, devices, mirror, holdings, evictor.is_leaving)
        requests = Requests(cluster, demands, mirror)
        adoptions = Adoptions(cluster, devices, mirror, holdings, inventory)

        admission = Admission(agenda, cluster, devices, demands, evictor.is_leaving)
        starter = Starter(agenda, cluster, roster, requests, holdings, admission, binder, reporter, explainer)
        keeper = Keeper(agenda, roster, holdings, adoptions, admission, binder, evictor, reporter)
        reviewer = Reviewer(agenda, roster, devices.catalog, holdings, admission, starter, keeper, evictor, reporter)
        mirror.on_revoked = reviewer.on_revoked

        stores = [*cluster.stores, devices.catalog.slices, devices.claims, devices.classes]
        self._progress = asyncio.Event()
        self._watches = [Watch(api, store.path, store, self._progress.set) for store in stores]
        self._link, self._cluster, self._inventory, self._reporter = link, cluster, inventory, reporter
        self._rounds = Rounds(agenda, link, inventory, roster, reviewer, starter, explainer, reporter)
        self._is_loaded = False

    def trouble(self) -> str | None:
        return next(filter(None, (it.trouble for it in self._watches)), None if self._is_loaded else "reading the pool")

    async def serve(self, *, replace: bool) -> None:
        for run in (self._election.keep_leading, self._reporter.run, *(it.run for it in self._watches)):
            self._tasks.create_task(run())
        hosts = await self._link.load()
        self._is_loaded = True
        await self._until_current()
        self._take_over(hosts, replace)
        self._tasks.create_task(self._link.follow())
        log.info("scheduling", extra={"pool": self._pool, "nodes": len(self._cluster.nodes.items)})
        while self._election.is_leading():
            await self._rounds.play()
            await self._until_current()
        raise Deposed("lost the lease: it ran out")

    async def _until_current(self) -> None:
        """Nothing is decided on a copy that may have missed something."""
        while self.trouble():
            self._progress.clear()
            await self._progress.wait()

    def _take_over(self, hosts: dict[str, list[str]], replace: bool) -> None:
        """A cluster is known by the uid of its namespace kube-system."""
        trait = cluster_trait(self._cluster.namespaces.items[NAMESPACE].metadata.uid)
        nodes = [name for name, traits in hosts.items() if NODE_TRAIT in traits]
        if not replace and (other := next((name for name in nodes if trait not in hosts[name]), None)):
            cause = f"the pool {self._pool} holds the nodes of another cluster, such as {other}"
            raise OtherCluster(f"{cause}; give each cluster its own pool, or pass --replace to remove them")
        self._inventory.take_over(nodes, trait)
