"""Everything that is known of a pool."""

from allotter_services.ledger.allocations import Allocation, Room
from allotter_services.ledger.cache import Cache
from allotter_services.ledger.charges import Tariff
from allotter_services.ledger.claims import Reservation
from allotter_services.ledger.configuration import Configuration, read_policy
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.lots import Lots
from allotter_services.ledger.providers import Frame, TreeReader
from allotter_services.ledger.queues import Queue, read_queues
from allotter_services.ledger.quotas import work_out_quotas
from allotter_services.ledger.requests import RequestReader
from allotter_services.ledger.resources import ResourceTypes, Tally
from allotter_services.ledger.timers import Timers
from allotter_services.ledger.workload import Workload


class State:
    def __init__(self) -> None:
        self.sequence = 0  # the id of the last decision
        self.time = 0
        self.hosts: dict[str, Host] = {}
        self.allocations: dict[str, Allocation] = {}  # live, oldest grant first
        self.waiting: dict[str, Allocation] = {}  # oldest first
        self.rooms: dict[str, Room] = {}  # by the waiter's name, oldest first
        self.reservations: dict[str, Reservation] = {}  # the dynamic ones
        self.capacity: Tally = {}  # of healthy providers
        self.used: Tally = {}
        self.reserved: dict[str, Tally] = {}  # by role
        self.reserved_used: dict[str, Tally] = {}
        self.timers = Timers()
        self.workload = Workload()
        self.plain_lots: Cache[Frame, Lots] = Cache(1024)  # hosts of one make with no reservations share their lots
        self.touched: dict[str, None] = {}  # hosts changed in any way
        self.quotas_are_stale = True

        self.configuration = Configuration()
        self.policy = read_policy(self.configuration.policy)
        self.use_types(ResourceTypes(self.configuration.resource_types))
        self.use_queues(read_queues(self.configuration.queues, self.types))

    @property
    def queues(self) -> dict[str, Queue]:
        """Every queue by path, parents first, with its effective amounts up to date."""
        if self.quotas_are_stale:
            self.refresh_quotas()
        return self._queues

    def refresh_quotas(self) -> None:
        """Not done at each report, so that loading a fleet does not cost hosts times queues."""
        work_out_quotas(self._queues.values(), self.capacity)
        self.quotas_are_stale = False

    def find(self, name: str) -> Allocation | None:
        """The allocation, live or waiting."""
        return self.allocations.get(name) or self.waiting.get(name)

    def take_touched(self) -> dict[str, None]:
        """The names of the hosts that changed, came or went since the last call."""
        touched, self.touched = self.touched, {}
        return touched

    def use_types(self, types: ResourceTypes) -> None:
        self.types = types
        self.requests = RequestReader(types)
        self.trees = TreeReader(types)
        self.tariff = Tariff(types, self.hosts)

    def use_queues(self, queues: dict[str, Queue]) -> None:
        self._queues, self.quotas_are_stale = queues, True
        self.has_limits = any(queue.shares["limit"] or queue.shares["user_limit"] for queue in queues.values())
        self.has_guarantees = any(queue.shares["guarantee"] for queue in queues.values())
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
