"""A pool with a running allocator. The tests of a module share one, since starting it takes seconds."""

import pytest

from allotter import BlockingClient, Client
from allotter.commands import ConfigurePool, Policy, RemoveInventory, UpdateInventory
from allotter.kafka import create_pool
from tests.support.pools import private_settings, run_apart
from tests.support.services import Services
from tests.support.waiting import PATIENCE


@pytest.fixture(scope="module")
def served(kafka_address, redis_url, tmp_path_factory):
    """The settings of a pool that is being served."""
    with (
        private_settings(kafka_address, redis_url) as settings,
        Services(settings, tmp_path_factory.mktemp("served")) as services,
    ):
        run_apart(create_pool(settings))
        services.start("allocator")
        with BlockingClient(settings) as client:
            client.submit(ConfigurePool(policy=Policy(grace="1h")), timeout=PATIENCE)
        yield settings


@pytest.fixture(scope="module")
def operator(served):
    with BlockingClient(served, source="/operator") as client:
        yield client


@pytest.fixture
def n1(operator):
    """A host with two GPUs. Removing it afterwards ends whatever the test left there."""
    operator.submit(UpdateInventory(name="n1", resources={"cpu": 8, "gpu": 2}, labels={"rack": "r1"}))
    yield "n1"
    operator.submit(RemoveInventory(name="n1"))


@pytest.fixture
async def client(served):
    async with Client(served) as client:
        yield client
