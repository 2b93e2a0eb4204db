import uuid

import pytest

from allotter_services.views.reader import Views
from tests.support.cli import nowhere
from tests.views.logs import Log


@pytest.fixture
def settings(redis_url):
    """Reading a view needs no Kafka."""
    return nowhere().model_copy(update={"redis": redis_url, "topic_prefix": f"test-{uuid.uuid4().hex[:10]}"})


@pytest.fixture
def log(settings):
    log = Log(settings)
    log.host("n1")
    return log


@pytest.fixture
async def view(settings):
    async with Views(settings) as views:
        yield views.of()
