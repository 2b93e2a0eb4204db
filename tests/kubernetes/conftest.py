import pytest

from tests.kubernetes.case import Case
from tests.kubernetes.stage import staged


@pytest.fixture(scope="package")
def stage(kafka_address, redis_url, tmp_path_factory):
    with staged(kafka_address, redis_url, tmp_path_factory.mktemp("kubernetes")) as stage:
        stage.scheduler = stage.start_scheduler()
        yield stage


@pytest.fixture
def case(stage):
    scheduler, seen = stage.scheduler, len(stage.scheduler.output())
    yield (case := Case(stage))
    case.call("DELETE", f"{case.pods}?gracePeriodSeconds=0")
    log = scheduler.output()[seen:]
    print(log)
    assert '"level":"error"' not in log
    assert "forbidden: User" not in log
