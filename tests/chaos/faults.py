"""A whole deployment, and the ways to break it. Each fault heals what it broke before it returns."""

import os
import signal
import time
from contextlib import ExitStack, contextmanager

from redis import Redis as RedisClient

from allotter import kafka
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.local.child import Child
from allotter_services.local.servers import Redis
from tests.allocator.driving import Allocator, Pool
from tests.support.cli import ALLOTTER, environment
from tests.support.pools import run_apart
from tests.support.servers import bootstrap, kafka_cluster
from tests.support.waiting import wait_until

PATIENCE = 300
_PAUSE_SECONDS = 0.2


def patiently(condition, what):
    """Kafka may still be finding its feet, so an error from it means 'not yet'."""

    def attempt():
        time.sleep(_PAUSE_SECONDS)  # each look opens connections, which the servers should not be busy with
        try:
            return condition()
        except AllotterError as error:
            raise AssertionError(error) from error

    return wait_until(attempt, PATIENCE, what)


class Deployment(ExitStack):
    """Kafka, Redis, two allocators and a projector. `inside_transactions` counts the faults that landed in one."""

    def __init__(self, folder, brokers, chance):
        super().__init__()
        self.inside_transactions = 0
        self._folder, self._size, self._chance = folder, brokers, chance
        self._hold = folder / "hold"

    def __enter__(self):
        with ExitStack() as stack:
            self.brokers = stack.enter_context(kafka_cluster(self._folder, self._size))
            self.redis = stack.enter_context(Redis(self._folder))
            replicas = {"replication_factor": self._size, "min_insync_replicas": self._size // 2 + 1}
            self.settings = Settings(kafka=bootstrap(self.brokers), redis=self.redis.url, **replicas)
            self.pool = patiently(Pool(self.settings).create, "the pool's topics")
            altered = {"program": "tests.allocator.altered", "env": {"HOLD": str(self._hold)}}
            self.allocators = [
                Allocator(self.settings, self._folder, "--snapshot-interval", 5, **altered) for _ in "ab"
            ]
            log = self._folder / "projector.log"
            self.projector = Child("projector", [*ALLOTTER, "projector"], log, environment(self.settings))
            for service in self.services:
                stack.callback(service.kill)
                service.start()
            self.push(stack.pop_all())
        return self

    @property
    def services(self):
        return [*self.allocators, self.projector]

    def decided_offset(self):
        async def last():
            async with kafka.open_reader(self.settings, self.pool.topics.decisions, fetch_max_wait_ms=10) as reader:
                return await kafka.last_decision(reader)

        decision = run_apart(last())
        return int(decision["causeoffset"]) if decision else -1

    def kill_owner(self):
        with self._open_transaction() as owner:
            owner.kill()
        owner.start()

    def kill_all_allocators(self):
        with self._open_transaction():
            for allocator in self.allocators:
                allocator.kill()
        for allocator in self.allocators:
            allocator.start()

    def stop_owner(self):
        owner = self._owner()
        owner.stop()
        owner.start()

    def pause_owner(self):
        """It wakes with its commit still to send, after another has taken over."""
        for allocator in self.allocators:
            allocator.wait_ready(PATIENCE)
        with self._open_transaction() as owner:
            os.kill(owner.pid, signal.SIGSTOP)
        (other,) = (allocator for allocator in self.allocators if allocator is not owner)
        patiently(lambda: other.has_role("owner", self.pool.name), "the standby to take over")
        os.kill(owner.pid, signal.SIGCONT)

    def kill_projector(self):
        self.projector.kill()
        self.projector.start()

    def flush_redis(self):
        with RedisClient.from_url(self.redis.url) as client:
            client.flushall()

    def kill_broker(self):
        """The one that leads the decisions, or else any."""
        leader = self._partitions(self.pool.topics.decisions)[0]["leader"]
        broker = self._chance.choice([self.brokers[leader - 1], self._chance.choice(self.brokers)])
        with self._open_transaction():
            broker.kill()
        broker.start()
        broker.wait_ready(PATIENCE)
        patiently(lambda: all(len(each["isr"]) == self._size for each in self._partitions()), "every replica")

    def _partitions(self, topic=None):
        topics = patiently(
            lambda: self.pool.administer(lambda admin: admin.describe_topics(topic and [topic])), "metadata"
        )
        return [partition for described in topics for partition in described["partitions"]]

    def _owner(self):
        def sole_owner():
            owners = [allocator for allocator in self.allocators if allocator.has_role("owner", self.pool.name)]
            return len(owners) == 1 and owners[0]

        return patiently(sole_owner, "one owner")

    @contextmanager
    def _open_transaction(self):
        """Gives the owner, once the broker shows that it has written decisions and not committed them."""
        self._owner()
        self._hold.touch()
        try:
            # The first look may catch a transaction that began to commit before the hold.
            patiently(lambda: self.pool.has_open_transaction() and self.pool.has_open_transaction(), "a transaction")
            owner = next((each for each in self.allocators if each.has_role("owner", self.pool.name)), None)
            self.inside_transactions += owner is not None  # else it was changing hands
            yield owner or self.allocators[0]
        finally:
            self._hold.unlink()


# How often each comes in a long run. A broker takes several times as long to come back as the rest.
WEIGHTS = {
    Deployment.kill_owner: 25,
    Deployment.pause_owner: 18,
    Deployment.kill_broker: 9,
    Deployment.kill_projector: 17,
    Deployment.flush_redis: 17,
    Deployment.kill_all_allocators: 7,
    Deployment.stop_owner: 7,
}
