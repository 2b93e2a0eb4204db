"""Everything that is known of a pool. Only `apply` changes it."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.calendar import Booking, Window
from allotter_services.core.model.claims import Reservation
from allotter_services.core.model.configuration import Configuration, read_policy
from allotter_services.core.model.deferral import Deferral
from allotter_services.core.model.providers import Frame, TreeReader
from allotter_services.core.model.requests import RequestReader
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.core.state.accounts import Accounts
from allotter_services.core.state.charges import Charger
from allotter_services.core.state.duplicates import RecentCommands
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Lots
from allotter_services.core.state.queues import Queue, read_queues
from allotter_services.core.state.quotas import work_out_quotas
from allotter_services.core.state.recent_use import RecentUse
from allotter_services.core.state.timers import Timers
from allotter_services.core.state.workload import Workload


class Ledger:
    """Only a ledger that will decide commands needs to `remember_commands`."""

    def __init__(self, remember_commands: bool = True) -> None:
        self.sequence = 0  # the id of the last decision
        self.time = 0
        self.offset = -1  # of the command that caused the last decision
        self.whole = True  # whether that decision was its command's last
        self.engine = ""  # the version of the rules that made it
        self.recent = RecentCommands() if remember_commands else None

        self.hosts: dict[str, Host] = {}
        self.allocations: dict[str, Allocation] = {}  # live, oldest grant first
        self.waiting: dict[str, Allocation] = {}  # oldest first
        self.earmarks: dict[str, Earmark] = {}  # by the waiter's name, oldest first
        self.nominations: dict[str, list[Earmark]] = {}  # by the name of a victim that still runs
        self.reservations: dict[str, Reservation] = {}  # the dynamic ones
        self.bookings: dict[str, Booking] = {}  # oldest first
        self.booked: dict[str, dict[str, Booking]] = {}  # the same, by the hosts of their room
        self.windows: dict[str, Window] = {}
        self.accounts = Accounts(self.allocations)
        self.capacity: Tally = {}  # of healthy providers
        self.used: Tally = {}
        self.reserved: dict[str, Tally] = {}  # by role
        self.reserved_used: dict[str, Tally] = {}
        self.grants = 0  # since this ledger was made
        self.deferral = Deferral({}, {}, 0)
        self.timers = Timers()
        self.workload = Workload()
        self.plain_lots: Cache[Frame, Lots] = Cache(1024)  # hosts of one make with no reservations share their lots
        self.quotas_are_stale = True
        self.working_capacity: Tally = {}  # what guarantees divide, as of the last `refresh_quotas`
        self._closed: dict[str, Tally] = {}  # by host: what is idle there and takes no work
        self._closed_stale: set[str] = set()
        self._closed_total: Tally = {}
        self._divided: object = None
        self.quota_revision = 0

        self.configuration = Configuration()
        self.policy = read_policy(self.configuration.policy)
        self.recent_use, self.has_fair_order = RecentUse(self.policy.half_life), False
        self.use_types(ResourceTypes(self.configuration.resource_types))
        self.use_queues(read_queues(self.configuration.queues, self.types))

    @property
    def queues(self) -> dict[str, Queue]:
        """Every queue by path, parents first, with its effective amounts up to date."""
        if self.quotas_are_stale:
            self.refresh_quotas()
        return self._queues

    def queue(self, path: str) -> Queue:
        """One queue, for a caller that does not read its effective amounts."""
        return self._queues[path]

    def refresh_quotas(self) -> None:
        """Not done at each report, so that loading a fleet does not cost hosts times queues."""
        for name in self._closed_stale:
            add_to(self._closed_total, self._closed.pop(name, {}), -1)
            if (host := self.hosts.get(name)) and (host.is_closed or host.drains):
                self._closed[name] = host.closed_capacity()
                add_to(self._closed_total, self._closed[name])
        self._closed_stale.clear()
        self.working_capacity = {name: total - self._closed_total.get(name, 0) for name, total in self.capacity.items()}
        if self._divided != (divided := (dict(self.capacity), self.working_capacity)):
            work_out_quotas(self._queues.values(), self.capacity, self.working_capacity)
            self.quota_revision += 1
        self._divided, self.quotas_are_stale = divided, False

    def note_closed(self, host: str) -> None:
        """What takes no work on this host may have changed."""
        self.quotas_are_stale = True
        self._closed_stale.add(host)
        if len(self._closed_stale) > 2 * len(self.hosts) + 1024:
            self.refresh_quotas()

    def find(self, name: str) -> Allocation | None:
        """The allocation, live or waiting."""
        return self.allocations.get(name) or self.waiting.get(name)

    def use_types(self, types: ResourceTypes) -> None:
        self.types = types
        self.requests = RequestReader(types)
        self.trees = TreeReader(types)
        self.charger = Charger(types, self.hosts)

    def use_queues(self, queues: dict[str, Queue]) -> None:
        self._queues, self._divided, self.quotas_are_stale = queues, None, True
        self.has_limits = any(queue.shares["limit"] or queue.shares["user_limit"] for queue in queues.values())
        self.budgeted = [queue for queue in queues.values() if queue.budget is not None]
        self.accounts.forget_budgets()
        self.guaranteed_types = sorted({name for queue in queues.values() for name in queue.shares["guarantee"]})
        self.has_guarantees = bool(self.guaranteed_types)
        self.quota_types = sorted({name for it in queues.values() for shares in it.shares.values() for name in shares})
        for allocation in self.allocations.values():
            queues[allocation.queue].post(allocation, +1)
        for waiter in self.waiting.values():
            queues[waiter.queue].post_waiter(+1)

    def use_configuration(self, configuration: Configuration) -> None:
        before, self.configuration = self.configuration, configuration
        self.policy = read_policy(configuration.policy)
        if configuration.resource_types is not before.resource_types:
            types = ResourceTypes(configuration.resource_types)
            if any(types.get(name) != declared for name, declared in self.types.items()):
                self.workload.forget()  # its shapes may name a type that now means something else
            self.use_types(types)
        if configuration.queues is not before.queues:
            self.use_queues(read_queues(configuration.queues, self.types))
            self.deferral.queues.clear()  # every queue is served anew
        self._follow_order()

    def _follow_order(self) -> None:
        by_queue = self.policy.order == "fair"
        self.has_fair_order = by_queue or any(queue.is_fair for queue in self._queues.values())
        self.recent_use.restart(self._queues, by_queue, self.policy.half_life, self.time)
        for allocation in self.allocations.values() if self.has_fair_order else ():
            self.recent_use.post(allocation, self._queues[allocation.queue], +1, self.time)
