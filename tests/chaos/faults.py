"""The ways to break a deployment. Each fault heals what it broke before it returns."""

import os
import resource
import shutil
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from redis import Redis

from tests.chaos.deployment import patiently


def kill_owner(deployment):
    with deployment.open_transaction() as owner:
        owner.kill()
    owner.start()


def kill_all_allocators(deployment):
    with deployment.open_transaction():
        for allocator in deployment.allocators:
            allocator.kill()
    for allocator in deployment.allocators:
        allocator.start()


def kill_pool_process(deployment):
    """The child that holds the state, as the kernel might for lack of memory."""
    with deployment.open_transaction() as owner:
        for child in psutil.Process(owner.pid).children():
            with suppress(psutil.NoSuchProcess):
                child.kill()


def stop_owner(deployment):
    owner = deployment.owner()
    owner.stop()
    owner.start()


def pause_owner(deployment):
    """It wakes with its commit still to send, after another has taken over."""
    deployment.await_standby()
    with deployment.open_transaction() as owner:
        os.kill(owner.pid, signal.SIGSTOP)
    deployment.await_successor(owner)
    os.kill(owner.pid, signal.SIGCONT)


def cut_off_owner(deployment):
    """It sends its commit into the cut, and that reaches the broker after another has taken over."""
    deployment.await_standby()
    with ExitStack() as healing:
        with deployment.open_transaction() as owner:
            cut = healing.enter_context(deployment.network.cut_off(owner.pid))
        deployment.await_successor(owner)
    assert cut.held


def cut_off_broker(deployment):
    """From its clients and from the other brokers, until they have gone on without it."""
    broker = deployment.some_broker()
    with ExitStack() as healing:
        with deployment.open_transaction():
            healing.enter_context(deployment.network.cut_off(broker.pid))
        patiently(lambda: not deployment.is_in_sync(broker), "the cluster to leave it out")
    deployment.await_replicas()


def reset_connections(deployment):
    """Every one at once, whatever is on its way."""
    with deployment.open_transaction():
        deployment.network.reset_connections()


def kill_broker(deployment):
    broker = deployment.some_broker()
    with deployment.open_transaction():
        broker.kill()
    deployment.revive(broker)


def fill_disk(deployment):
    """No file of the broker may grow much past the present size of the decisions, so a write is cut short and fails."""
    broker = deployment.some_broker()
    segment = max(_data_of(broker).glob(f"{deployment.pool.topics.decisions}-0/*.log"))
    room = segment.stat().st_size + deployment.chance.randrange(2000)
    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, (room, room))
    patiently(lambda: not broker.running, "the broker to halt")
    deployment.revive(broker)


def lose_broker_data(deployment):
    """It comes back with a new, empty disk."""
    broker = deployment.some_broker()
    with deployment.open_transaction():
        broker.kill()
    shutil.rmtree(_data_of(broker))
    deployment.revive(broker)


def start_archiving(deployment):
    """It trims all that it may. Once it has begun to write, it is killed, or else left to meet the next faults."""
    deployment.note_aborted()
    archiver, before = deployment.archiver, set(deployment.archive.rglob("*"))
    archiver.start()
    patiently(lambda: set(deployment.archive.rglob("*")) - before or not archiver.running, "the archiver to write")
    if deployment.chance.random() < 0.5:
        archiver.kill()


def kill_projector(deployment):
    deployment.projector.kill()
    deployment.projector.start()


def flush_redis(deployment):
    with Redis.from_url(deployment.redis.url) as client:
        client.flushall()


def _data_of(broker):
    return Path(broker.properties["log.dirs"])


# How often each comes in a long run. Starting a service again takes seconds, and a broker several times as long.
WEIGHTS = {
    pause_owner: 14,
    cut_off_owner: 14,
    flush_redis: 16,
    kill_pool_process: 12,
    reset_connections: 12,
    kill_owner: 12,
    start_archiving: 4,
    kill_projector: 4,
    stop_owner: 2,
    kill_all_allocators: 2,
    kill_broker: 2,
    cut_off_broker: 2,
    fill_disk: 1,
    lose_broker_data: 1,
}
NEED_REPLICAS = {cut_off_broker, lose_broker_data}
