"""A pool with a running allocator."""

from contextlib import contextmanager

from allotter import BlockingClient
from allotter.commands import ConfigurePool, Policy
from allotter.kafka import create_pool
from tests.support.pools import private_settings, run_apart
from tests.support.services import Services
from tests.support.waiting import PATIENCE


@contextmanager
def served_pool(kafka_address, redis_url, folder):
    """Its settings, once it answers. A notice lasts an hour."""
    with private_settings(kafka_address, redis_url) as settings, Services(settings, folder) as services:
        run_apart(create_pool(settings))
        services.start("allocator")
        with BlockingClient(settings) as client:
            client.submit(ConfigurePool(policy=Policy(grace="1h")), timeout=PATIENCE)
        yield settings
