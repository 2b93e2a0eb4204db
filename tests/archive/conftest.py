import pytest

from tests.allocator.driving import Allocator
from tests.archive.pools import Written
from tests.support.pools import private_settings


@pytest.fixture
def pool(settings):
    return Written(settings).create()


@pytest.fixture(scope="module")
def module_settings(kafka_address, redis_url):
    with private_settings(kafka_address, redis_url) as settings:
        yield settings


@pytest.fixture(scope="package")
def served_settings(kafka_address, redis_url, tmp_path_factory):
    """One allocator serves every pool that is made under these settings."""
    with private_settings(kafka_address, redis_url) as settings:
        allocator = Allocator(settings, tmp_path_factory.mktemp("allocator"))
        allocator.start()
        yield settings
        allocator.kill()
        print(allocator.output()[-6000:])
