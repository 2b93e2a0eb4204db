import itertools

import pytest

from tests.allocator.driving import Allocator, Pool
from tests.support.pools import private_settings


@pytest.fixture
def pool(settings):
    return Pool(settings).create()


@pytest.fixture
def start_allocator(settings, tmp_path):
    """Starts allocators of this test's own, which may not be ready yet."""
    started = []

    def start(*arguments, settings=settings, **options):
        started.append(Allocator(settings, tmp_path, *arguments, **options))
        started[-1].start()
        return started[-1]

    yield start
    for allocator in started:
        allocator.kill()
        print(f"--- {allocator.log}\n{allocator.log.read_text()[-6000:]}")


@pytest.fixture(scope="module")
def module_settings(kafka_address, redis_url):
    with private_settings(kafka_address, redis_url) as settings:
        yield settings


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """While this file exists, a slow command does not end."""
    return tmp_path_factory.mktemp("slow") / "slow"


@pytest.fixture(scope="module")
def allocator(module_settings, slow, tmp_path_factory):
    """One allocator for a module's tests, each of which takes a `served` pool."""
    altered = {"program": "tests.allocator.altered", "env": {"SLOW": str(slow)}}
    with Allocator(module_settings, tmp_path_factory.mktemp("allocator"), **altered) as running:
        yield running


_numbers = itertools.count()


@pytest.fixture
def served(allocator, module_settings):
    """A pool that is made after the allocator has started."""
    yield Pool(module_settings, f"pool-{next(_numbers)}").create()
    print(allocator.output()[-6000:])
