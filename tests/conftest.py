"""Fixtures for every test. A server starts only when a test first asks for it."""

import functools
import os

import pytest

from allotter.kafka import create_pool
from tests.support.cli import run_cli
from tests.support.pools import private_settings, run_apart
from tests.support.servers import shared_kafka, shared_redis
from tests.support.services import Services


def pytest_configure(config):
    # The developer's own settings must not steer a test to a real pool.
    for name in list(os.environ):
        if name.startswith("ALLOTTER_") and not name.startswith("ALLOTTER_TEST_"):
            del os.environ[name]


@pytest.fixture(scope="session")
def kafka_address(tmp_path_factory):
    with shared_kafka(tmp_path_factory.mktemp("kafka")) as address:
        yield address


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with shared_redis(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def settings(kafka_address, redis_url):
    """The shared servers, under a topic prefix and a pool name that are this test's own."""
    with private_settings(kafka_address, redis_url) as settings:
        yield settings


@pytest.fixture
def pool(settings):
    """Creates the pool that `settings` names, and gives its name."""
    run_apart(create_pool(settings))
    return settings.pool


@pytest.fixture
def cli(settings):
    """`run_cli`, under this test's settings."""
    return functools.partial(run_cli, settings=settings)


@pytest.fixture
def services(settings, tmp_path):
    with Services(settings, tmp_path) as services:
        yield services
