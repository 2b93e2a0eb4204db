"""What can be known of compose/ without a Docker engine."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from allotter_services.local.programs import KAFKA_VERSION
from allotter_services.local.servers import BROKER_PROPERTIES
from tests.support.cli import run_cli
from tests.support.containers import image_variables
from tests.support.programs import installed

COMPOSE = Path(__file__).parents[2] / "compose"


@pytest.fixture(scope="module")
def containers():
    command = [installed("docker-compose", "docker-compose >=2.24"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=COMPOSE))["services"]


def test_every_lasting_container_has_a_health_check(containers):
    checked = {name for name, container in containers.items() if "healthcheck" in container}
    assert checked == {"kafka", "redis", "allocator", "projector", "gateway"}


def test_ports_are_published_on_loopback_only(containers):
    assert {port["host_ip"] for container in containers.values() for port in container.get("ports", [])} == {
        "127.0.0.1"
    }


def test_the_broker_is_the_local_one_with_its_log_on_a_volume(containers):
    kafka = containers["kafka"]
    assert kafka["image"] == f"apache/kafka:{KAFKA_VERSION}"
    assert kafka["environment"].items() >= image_variables(BROKER_PROPERTIES).items()
    assert [volume["target"] for volume in kafka["volumes"]] == [kafka["environment"]["KAFKA_LOG_DIRS"]]


@pytest.mark.parametrize("name", ["pool", "allocator", "projector", "gateway"])
def test_allotter_knows_the_command_and_flags_of_each_container(containers, name):
    assert f"allotter {name}" in run_cli(*containers[name]["command"], "--help").stdout


def test_the_image_does_not_run_as_root():
    assert int(re.findall(r"^USER (\d+)$", (COMPOSE / "Dockerfile").read_text(), re.MULTILINE)[-1]) > 0
