"""Crowds get no errors, and cost the servers no more connections than a few callers do."""

import psutil
import pytest

from tests.gateway.crowd import get_at_once, open_files
from tests.gateway.stack import Gateway
from tests.support.services import Services

POOL = "/v1/pools/main"


@pytest.fixture(scope="module")
def crowded(gateway, stack_settings, tmp_path_factory):
    """A gateway that starts with too few file descriptors for its crowds, as under a shell's usual limit."""
    with Services(stack_settings, tmp_path_factory.mktemp("crowded")) as services:
        with open_files(200):
            started = Gateway(services)
        with open_files():
            yield started.ready()


def connections_to_servers(gateway):
    own_port = int(gateway.url.rpartition(":")[2])
    return sum(each.laddr.port != own_port for each in psutil.Process(gateway.child.pid).net_connections())


async def test_simultaneous_reads_all_succeed(crowded):
    paths = [f"{POOL}/capacity", f"{POOL}/hosts", f"{POOL}/allocations?at_least=1", f"{POOL}/map", "/v1/pools"] * 100
    connections, statuses = await get_at_once(crowded.url, paths)
    for connection in connections:
        connection.close()
    assert statuses == [200] * len(paths)


async def test_streams_that_open_at_once_share_a_reader_and_all_get_their_decision(crowded, gateway, name):
    queries = ["", f"?subject={name}", f"?from=1&subject={name}"] * 100
    connections, statuses = await get_at_once(crowded.url, [f"{POOL}/decisions{query}" for query in queries])
    assert statuses == [200] * len(queries)
    gateway.as_("ops").decide("allocation.request", name=name, resources={"cpu": 0.01})
    for connection in connections:
        await connection.read_past(f'"subject":"{name}"'.encode())
    assert connections_to_servers(crowded) < 50
    for connection in connections:
        connection.close()
