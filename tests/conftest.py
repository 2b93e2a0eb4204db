"""Fixtures for every test. A server starts only when a test first asks for it."""

import functools
import os
import sys

import pytest

from allotter.kafka import create_pool
from tests.support import class_archive, scheduling
from tests.support.cli import run_cli
from tests.support.pools import private_settings, run_apart
from tests.support.servers import kafka_of_all_workers, shared_redis
from tests.support.services import Services


def pytest_configure(config):
    # The developer's own settings must not steer a test to a real pool.
    for name in list(os.environ):
        if name.startswith("ALLOTTER_") and not name.startswith("ALLOTTER_TEST_"):
            del os.environ[name]
    # Tests start hundreds of interpreters, each of which would compile the same sources again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    class_archive.use()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: scheduling.rank(item.nodeid))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return scheduling.ByStack(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.fixture(scope="session")
def kafka_address(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    with kafka_of_all_workers((own if worker_id == "master" else own.parent) / "kafka") as address:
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
