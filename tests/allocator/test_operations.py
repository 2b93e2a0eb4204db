import json
import logging
import re
import socket
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client import REGISTRY

import allotter_services.gateway.metrics
import allotter_services.operations.service
import allotter_services.projector.metrics  # noqa: F401
from allotter import limits
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.allocator.metrics import PoolGauges
from allotter_services.local.ports import LOOPBACK
from allotter_services.operations.endpoint import serving
from allotter_services.operations.logs import JsonLines, secrets_of
from tests.support.cli import nowhere, run_cli

ROOT = Path(__file__).parents[2]


def test_a_log_line_is_one_json_object_whatever_text_it_holds():
    hostile = 'a\n{"level": "error"}\x1b[2J\x9b\u2028\x7f\U0001f600'
    record = logging.makeLogRecord({"msg": "saw %s", "args": (hostile,), "levelname": "INFO", "pool": hostile})

    line = JsonLines("allocator").format(record)

    assert line.isascii() and line.isprintable()
    assert (json.loads(line)["message"], json.loads(line)["pool"]) == (f"saw {hostile}", hostile)


def test_passwords_are_hidden_in_messages_fields_and_tracebacks():
    settings = Settings(redis="rediss://me:p%40ss-word@cache:6380/0", kafka_password='k"secret')
    try:
        raise ValueError(f"p@ss-word in {settings.redis}")
    except ValueError:
        record = logging.makeLogRecord({"msg": 'with k"secret', "url": settings.redis, "exc_info": sys.exc_info()})

    line = JsonLines("projector", secrets_of(settings)).format(record)

    assert "ss-word" not in line and "secret" not in json.loads(line)["message"]
    assert json.loads(line)["url"] == "rediss://me:***@cache:6380/0"


def test_a_probe_that_fails_answers_503_with_its_reason():
    with serving(LOOPBACK, 0, health=lambda: None, readiness=lambda: "still loading") as port:
        health, readiness, other = (
            httpx.get(f"http://{LOOPBACK}:{port}{path}", trust_env=False) for path in ("/healthz", "/readyz", "/")
        )

    assert (health.status_code, readiness.status_code, other.status_code) == (200, 503, 404)
    assert readiness.text == "still loading\n"


def test_a_metrics_port_that_is_taken_is_named():
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(AllotterError, match=f":{port}"), serving(LOOPBACK, port, health=str, readiness=str):
            pass


def test_an_unreachable_kafka_is_one_line_that_names_the_address():
    result = run_cli("allocator", check=False)

    assert (result.returncode, result.stderr) == (1, f"allotter: Kafka at {nowhere().kafka} does not answer\n")


def test_the_version_is_printed():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert run_cli("--version").stdout == f"allotter {declared}\n"


def exported_metrics():
    families = [*REGISTRY.collect(), *PoolGauges([]).collect()]
    names = {family.name + ("_total" if family.type == "counter" else "") for family in families}
    return {name for name in names if name.startswith("allotter_") and not name.endswith("_created")}


def test_the_example_alerts_use_only_metrics_that_exist():
    (group,) = yaml.safe_load((ROOT / "examples/alerts.yaml").read_text())["groups"]
    used = {
        name.removesuffix("_bucket") for rule in group["rules"] for name in re.findall(r"allotter_\w+", rule["expr"])
    }

    assert used and used <= exported_metrics()


def test_the_manual_lists_exactly_the_metrics_that_exist():
    assert (
        set(re.findall(r"^\| `(allotter_\w+)", (ROOT / "docs/operations.md").read_text(), re.M)) == exported_metrics()
    )


def test_the_manual_states_every_limit():
    stated = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) \|", (ROOT / "docs/guarantees.md").read_text(), re.M)

    assert {name: int(figure.replace(",", "")) for name, figure in stated} == {
        name: value for name, value in vars(limits).items() if name.isupper()
    }
