"""Faults that take too long for CI, on servers of their own. `make kubernetes` runs them."""

import os
import signal
from collections import Counter
from contextlib import contextmanager

import pytest

from allotter.commands import UpdateInventory
from allotter.kafka import create_pool
from allotter_services.local.servers import Kafka
from allotter_services.views.keys import Table
from tests.kubernetes.case import Case
from tests.kubernetes.stage import staged
from tests.support.pools import run_apart
from tests.support.waiting import PATIENCE, wait_until


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="module")
def stage(broker, redis_url, tmp_path_factory):
    with staged(broker.address, redis_url, tmp_path_factory.mktemp("outages")) as stage:
        stage.scheduler = stage.start_scheduler()
        yield stage


@pytest.fixture
def case(stage):
    """Two nodes of four GPUs, which eight pods fill."""
    case = Case(stage)
    for name in "ab":
        case.node(name, gpus=4)
    case.gang("g", 2, ["w0", "w1"], gpus=1)
    case.bound("w0", "w1")
    for at in range(6):
        case.pod(f"old{at}", gpus=1)
    wait_until(lambda: len(case.placed()) == 8)
    return case


def turn_over(case):
    """Four pods go, and six come."""
    case.remove(*(f"old{at}" for at in range(4)))
    for at in range(6):
        case.pod(f"new{at}", gpus=1)


def recovers(case):
    wait_until(lambda: len(case.placed()) >= 8)
    placed = case.placed()
    assert Counter(placed.values()) == {"a": 4, "b": 4}
    gang = [placed.pop("w0"), placed.pop("w1")]
    case.holds({"gang/g": gang} | {name: [node] for name, node in placed.items()})
    wait_until(lambda: len(case.allocations(Table.WAITING)) == 2)


@contextmanager
def down(child, until_noticed_by=None):
    seen = until_noticed_by and len(until_noticed_by.output())
    child.kill()
    yield
    if until_noticed_by:
        wait_until(lambda: "starting over" in until_noticed_by.output()[seen:])
    child.start()
    child.wait_ready()


def test_the_scheduler_is_down(stage, case):
    with down(stage.scheduler):
        turn_over(case)
    recovers(case)


def test_the_api_server_is_down(stage, case):
    turn_over(case)
    with down(stage.server, until_noticed_by=stage.scheduler):
        pass
    recovers(case)


def test_the_allocator_is_down(stage, case):
    with down(stage.allocator, until_noticed_by=stage.scheduler):
        turn_over(case)
    recovers(case)


def test_kafka_is_down(stage, broker, case):
    with down(broker, until_noticed_by=stage.scheduler):
        turn_over(case)
    recovers(case)


def test_a_leader_freezes_and_wakes_after_it_was_replaced(stage, case):
    frozen, stage.scheduler = stage.scheduler, stage.start_scheduler()
    wait_until(lambda: "standing by" in stage.scheduler.output())
    seen = len(frozen.output())
    os.kill(frozen.pid, signal.SIGSTOP)
    turn_over(case)
    recovers(case)
    os.kill(frozen.pid, signal.SIGCONT)
    wait_until(lambda: "standing by" in frozen.output()[seen:])
    recovers(case)
    frozen.stop()


def test_an_empty_pool_adopts_what_runs_before_it_grants_anything(stage, case):
    stage.scheduler.stop()
    turn_over(case)
    stage.use(stage.settings.model_copy(update={"pool": "fresh"}))
    run_apart(create_pool(stage.settings))
    stage.scheduler = stage.start_scheduler()
    recovers(case)
    assert "a grant is returned" not in stage.scheduler.output()


def test_another_clusters_pool_is_left_alone_unless_it_is_to_be_replaced(stage):
    stage.scheduler.stop()
    stage.client.submit(UpdateInventory(name="theirs", traits=["kubernetes", "kubernetes:other"]))
    refused = stage.start_scheduler()
    assert refused.process.wait(PATIENCE) == 1
    assert "holds the nodes of another cluster, such as theirs" in refused.output()
    assert "theirs" in stage.rows(Table.HOSTS)
    stage.scheduler = stage.start_scheduler("--replace")
    wait_until(lambda: "theirs" not in stage.rows(Table.HOSTS))
