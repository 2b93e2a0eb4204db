"""Kafka and Redis in containers, published on loopback."""

import functools
from contextlib import contextmanager

import docker
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from allotter_services.local.ports import LOOPBACK, claim_port
from allotter_services.local.programs import KAFKA_VERSION
from allotter_services.local.servers import BROKER_PROPERTIES


@functools.cache
def engine_answers():
    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def kafka():
    port = claim_port()
    properties = {
        **BROKER_PROPERTIES,
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://localhost:9093",
        "advertised.listeners": f"PLAINTEXT://{LOOPBACK}:{port}",
        "controller.quorum.voters": "1@localhost:9093",
    }
    container = _container(f"apache/kafka:{KAFKA_VERSION}", port, port, "Kafka Server started")
    with container.with_envs(**image_variables(properties)):
        yield f"{LOOPBACK}:{port}"


@contextmanager
def redis():
    port = claim_port()
    with _container("redis:8", 6379, port, "Ready to accept connections"):
        yield f"redis://{LOOPBACK}:{port}"


def image_variables(properties):
    """Broker properties, as Kafka's image takes them."""
    return {"KAFKA_" + key.upper().replace(".", "_"): value for key, value in properties.items()}


def _container(image, inner_port, port, ready):
    container = DockerContainer(image).with_bind_ports(inner_port, (LOOPBACK, port))
    return container.waiting_for(LogMessageWaitStrategy(ready))
