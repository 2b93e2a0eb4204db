"""A pool with a running allocator. The tests of a module share one, since starting it takes seconds."""

import pytest

from allotter import BlockingClient, Client
from allotter.commands import RemoveInventory, UpdateInventory
from tests.client.serving import served_pool


@pytest.fixture(scope="module")
def served(kafka_address, redis_url, tmp_path_factory):
    """The settings of a pool that is being served."""
    with served_pool(kafka_address, redis_url, tmp_path_factory.mktemp("served")) as settings:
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
