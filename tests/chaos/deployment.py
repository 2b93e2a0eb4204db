"""A whole deployment on one machine, and what a fault needs to know of it."""

import time
from contextlib import ExitStack, contextmanager

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.local.child import Child
from allotter_services.local.servers import Redis
from tests.allocator.driving import Allocator, Pool
from tests.chaos.network import Network
from tests.chaos.witness import Witness
from tests.chaos.workload import Stream
from tests.support.cli import ALLOTTER, environment
from tests.support.servers import bootstrap, kafka_cluster
from tests.support.waiting import wait_until

PATIENCE = 900
_PAUSE_SECONDS = 0.15
_BROKER_PROPERTIES = {
    "group.min.session.timeout.ms": "6000",  # Kafka's default, which a takeover must not depend on
    # A broker that was killed cannot register again until its old session has ended, which by default takes 9 s.
    "broker.session.timeout.ms": "4000",
    "broker.heartbeat.interval.ms": "500",
    "initial.broker.registration.timeout.ms": str(PATIENCE * 1000),  # on a busy machine, a minute may not do
}
_NO_FLUSHING = {"log.flush.interval.messages": str(2**63 - 1)}  # Kafka's default, which relies on replicas


def patiently(condition, what):
    """Kafka may still be finding its feet, so an error from it means 'not yet'."""

    def attempt():
        try:
            if value := condition():
                return value
        except AllotterError as error:
            raise AssertionError(error) from error
        return time.sleep(_PAUSE_SECONDS)  # a look may open connections, which the servers should not be busy with

    return wait_until(attempt, PATIENCE, what)


class Deployment(ExitStack):
    """Kafka, Redis, two allocators, a projector, a publisher and a consumer.

    `inside_transactions` counts the faults that landed in an open transaction, and `aborted` has the offsets of the
    records that they cost.
    """

    def __init__(self, folder, brokers, chance):
        super().__init__()
        self.folder, self.chance, self.inside_transactions = folder, chance, 0
        self.archive, self.aborted = folder / "archive", set()
        self._size, self._hold = brokers, folder / "hold"

    def __enter__(self):
        with ExitStack() as stack:
            self.network = stack.enter_context(Network())
            properties = _BROKER_PROPERTIES | (_NO_FLUSHING if self._size > 1 else {})
            cluster = kafka_cluster(self.folder, self._size, properties, route=self.network.route)
            self.brokers = stack.enter_context(cluster)
            self.redis = stack.enter_context(Redis(self.folder))
            replicas = {"replication_factor": self._size, "min_insync_replicas": self._size // 2 + 1}
            self.settings = Settings(kafka=bootstrap(self.brokers), redis=self.redis.url, **replicas)
            self.pool = patiently(Pool(self.settings).create, "the pool's topics")
            altered = {"program": "tests.allocator.altered", "env": {"HOLD": str(self._hold)}, "session": None}
            self.allocators = [Allocator(self.settings, self.folder, "--snapshot-interval", 5, **altered) for _ in "ab"]
            self.projector = self.command("projector")
            self.archiver = self.command("archive", self.archive, "--keep", "0")
            stack.callback(self.archiver.kill)
            for service in self.services:
                stack.callback(service.kill)
                service.start()
            self.witness = stack.enter_context(Witness(self.settings))
            self.stream = stack.enter_context(Stream(self.settings, self.chance.random()))
            self.push(stack.pop_all())
        return self

    @property
    def services(self):
        return [*self.allocators, self.projector]

    def command(self, name, *arguments):
        """`allotter NAME ARGUMENTS`, not yet started."""
        return Child(name, [*ALLOTTER, name, *arguments], self.folder / f"{name}.log", environment(self.settings))

    def owner(self):
        def sole_owner():
            owners = [allocator for allocator in self.allocators if allocator.has_role("owner", self.pool.name)]
            return len(owners) == 1 and owners[0]

        return patiently(sole_owner, "one owner")

    def await_progress(self):
        """Until a command that is sent from now on is decided."""
        sent = max(self.stream.last_offset, self.witness.decided_offset)  # which may be a tick's
        self.stream.prod()
        patiently(lambda: self._ended() or self.witness.decided_offset > sent, "a new decision")
        assert not self._ended(), f"these ended by themselves: {self._ended()}"
        for allocator in self.allocators:
            log = allocator.log.read_bytes()
            assert b"stopped serving" not in log and b"made the core raise" not in log, f"see {allocator.log}"

    def await_standby(self):
        patiently(lambda: all(allocator.ready() for allocator in self.allocators), "both allocators")

    def await_successor(self, owner):
        (other,) = (allocator for allocator in self.allocators if allocator is not owner)
        patiently(lambda: other.has_role("owner", self.pool.name), "the standby to take over")

    def leader(self):
        """The broker that leads the decisions, if any does."""
        leader = self._partitions([self.pool.topics.decisions])[0]["leader"]
        return self.brokers[leader - 1] if leader > 0 else None

    def some_broker(self):
        """The one that leads the decisions, or else any."""
        self.await_replicas()
        return self.chance.choice([patiently(self.leader, "a leader"), self.chance.choice(self.brokers)])

    def revive(self, broker):
        broker.start()
        broker.wait_ready(PATIENCE)
        self.await_replicas()

    def await_replicas(self):
        patiently(lambda: all(len(each["isr"]) == self._size for each in self._partitions()), "every replica")

    def is_in_sync(self, broker):
        """Whether the cluster still counts it as a replica of the decisions."""
        return self.brokers.index(broker) + 1 in self._partitions([self.pool.topics.decisions])[0]["isr"]

    def note_aborted(self):
        """Call it before the records are trimmed."""
        self.archiver.kill()

        def offsets(isolation):
            records = self.pool.records(self.pool.topics.decisions, isolation_level=isolation)
            return {record.offset for record in records}

        committed = patiently(lambda: offsets("read_committed"), "the decisions")
        written = patiently(lambda: offsets("read_uncommitted"), "the decisions")
        self.aborted |= (written - committed).intersection(range(min(committed), max(committed)))

    @contextmanager
    def open_transaction(self):
        """Gives the owner, once it has written decisions and has yet to commit them."""
        held = self._hold.with_suffix(".held")
        self.owner()
        held.unlink(missing_ok=True)
        self._hold.touch()
        self.stream.prod()
        try:
            pid = patiently(lambda: held.exists() and held.read_text(), "a transaction")
            self.inside_transactions += 1
            yield next(allocator for allocator in self.allocators if allocator.pid == int(pid))
        finally:
            self._hold.unlink()

    def _ended(self):
        clients = [client for client in (self.stream, self.witness) if not client.is_alive()]
        return clients + [service.log for service in self.services if not service.running]

    def _partitions(self, topics=None):
        described = patiently(lambda: self.pool.administer(lambda admin: admin.describe_topics(topics)), "metadata")
        return [partition for topic in described for partition in topic["partitions"]]
