"""Real servers for tests: those that `ALLOTTER_TEST_*` names, else containers, else local processes."""

import fcntl
import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from allotter_services.local.ports import LOOPBACK, claim_port
from allotter_services.local.servers import SMALL_JVM, Kafka, Redis
from tests.support import containers


@contextmanager
def shared_kafka(folder):
    """The bootstrap address of a broker that no test may stop or reconfigure."""
    if address := os.environ.get("ALLOTTER_TEST_KAFKA"):
        yield address
    elif containers.engine_answers():
        with containers.kafka() as address:
            yield address
    else:
        with Kafka(folder, java_options=SMALL_JVM) as kafka:
            yield kafka.address


@contextmanager
def kafka_of_all_workers(folder):
    """`shared_kafka`, once for all the processes that give this folder. The first starts it, and leaves last."""
    folder.mkdir(exist_ok=True)
    published = folder / "address"
    with (folder / "users").open("a") as users, ExitStack() as stack:
        fcntl.flock(users, fcntl.LOCK_SH)
        stack.callback(fcntl.flock, users, fcntl.LOCK_UN)  # closing would leave it to any forked child
        with (folder / "starting").open("a") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            if not published.exists():
                published.write_text(stack.enter_context(shared_kafka(Path(tempfile.mkdtemp(dir=folder)))))
                stack.callback(published.unlink)
                stack.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield published.read_text()


@contextmanager
def shared_redis(folder):
    """The URL of a server that no test may stop or flush."""
    if url := os.environ.get("ALLOTTER_TEST_REDIS"):
        yield url
    elif containers.engine_answers():
        with containers.redis() as url:
            yield url
    else:
        with Redis(folder) as redis:
            yield redis.url


@contextmanager
def kafka_cluster(folder, size=1, properties=None, format_arguments=(), route=None):
    """A list of ready brokers that are the caller's own, to kill and start again.

    With `route`, clients and the other brokers reach each of their ports at the one that it returns.
    """
    controller_ports = {node: claim_port() for node in range(1, size + 1)}
    voters = {node: route(port) if route else port for node, port in controller_ports.items()}
    majority = str(size // 2 + 1)
    common = {
        "controller.quorum.voters": ",".join(f"{node}@{LOOPBACK}:{port}" for node, port in voters.items()),
        "offsets.topic.replication.factor": str(size),
        "transaction.state.log.replication.factor": str(size),
        "transaction.state.log.min.isr": majority,
        "min.insync.replicas": majority,
        **(properties or {}),
    }
    brokers = [
        Kafka(
            folder / f"kafka-{node}",
            controller_port=port,
            properties={**common, "node.id": str(node)},
            format_arguments=format_arguments,
            java_options=SMALL_JVM,
        )
        for node, port in controller_ports.items()
    ]
    for broker, voter in zip(brokers, voters.values(), strict=True) if route else ():
        broker.address = f"{LOOPBACK}:{route(broker.port)}"
        broker.properties["advertised.listeners"] = f"PLAINTEXT://{broker.address},CONTROLLER://{LOOPBACK}:{voter}"
    with ExitStack() as stack:
        for broker in brokers:
            stack.callback(broker.kill)
            broker.start()
        for broker in brokers:  # none is ready until a majority has started
            broker.wait_ready()
        yield brokers


def bootstrap(brokers):
    return ",".join(broker.address for broker in brokers)
