"""One allocator, one projector and two gateways serve all these tests, which keep apart by pool or by name."""

from urllib.parse import urlencode

import pytest

from allotter.kafka import create_pool
from tests.gateway.browsing import furnish, launched, watched_page
from tests.gateway.stack import Gateway, write_tokens
from tests.support.pools import private_settings, run_apart
from tests.support.services import Services
from tests.support.waiting import wait_until

POOLS = ["docs", "fuzzed", "indexed", "main", "other", "paged", "planned", "shown", "tenants"]
QUEUES = {"default": {}, "research": {"queues": {"vision": {}, "speech": {}}}, "research-ops": {}, "prod": {}}


@pytest.fixture(scope="package")
def stack_settings(kafka_address, redis_url):
    with private_settings(kafka_address, redis_url) as settings:
        for pool in POOLS:
            run_apart(create_pool(settings, pool))
        yield settings.model_copy(update={"pool": "main"})


@pytest.fixture(scope="package")
def gateways(stack_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with Services(stack_settings, folder) as services:
        services.start("allocator")
        services.start("projector")
        guarded, unguarded = Gateway(services, "--tokens", write_tokens(folder / "tokens.yaml")), Gateway(services)
        ops = guarded.ready().as_("ops")
        wait_until(lambda: ops.decide("pool.configure", queues=QUEUES))
        host = ops.decide("inventory.update", name="n1", resources={"cpu": 1000, "gpu": 8})
        wait_until(lambda: ops.view("capacity", at_least=host["id"]))
        for pool in POOLS:
            wait_until(lambda pool=pool: ops.get(f"/v1/pools/{pool}/capacity").is_success)
        yield guarded, unguarded.ready()


@pytest.fixture(scope="package")
def gateway(gateways):
    """The gateway that has tokens."""
    return gateways[0]


@pytest.fixture(scope="package")
def open_gateway(gateways):
    """The gateway that has none."""
    return gateways[1]


@pytest.fixture
def name(request):
    """A name that no other test gives to anything."""
    return request.node.name


@pytest.fixture(scope="module")
def browser():
    """Not shared further, because no other event loop can run while Playwright's does."""
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture(scope="package")
def shown(gateway):
    """An administrator of the pool that the dashboard's tests look at."""
    furnish(ops := gateway.as_("ops", "shown"))
    return ops


@pytest.fixture
def visit(page, open_gateway, shown):
    """Opens the dashboard with these parameters."""

    def visit(**parameters):
        page.goto(f"{open_gateway.url}/?{urlencode({'pool': 'shown'} | parameters)}")
        return page

    return visit
