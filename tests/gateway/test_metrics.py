import httpx
import pytest
from prometheus_client import REGISTRY, Gauge
from prometheus_client.parser import text_string_to_metric_families

from allotter_services.local.ports import LOOPBACK
from allotter_services.operations.endpoint import serving
from tests.gateway.test_outages import in_process

LABELS = {
    "\x1b[2J\r\0\x7f\x9b\n": r"\x1b[2J\r\x00\x7f\x9b\n",
    "\x1b": r"\x1b",
    r"\x1b": r"\\x1b",
    'é "it\'s"': 'é "it\'s"',
}


@pytest.fixture(autouse=True)
def gauge():
    gauge = Gauge("named_by_users", "A label that a user chose.", ["name"])
    for label in LABELS:
        gauge.labels(label).set(1)
    yield
    REGISTRY.unregister(gauge)


def assert_escaped(text):
    assert text.replace("\n", "").isprintable()
    [family] = (family for family in text_string_to_metric_families(text) if family.name == "named_by_users")
    assert [sample.labels["name"] for sample in family.samples] == list(LABELS.values())


def test_the_endpoint_of_allocators_and_projectors_escapes_control_characters():
    with serving(LOOPBACK, 0, health=str, readiness=str) as port:
        assert_escaped(httpx.get(f"http://{LOOPBACK}:{port}/metrics", trust_env=False).text)


async def test_the_gateway_does_too(settings):
    async with in_process(settings) as client:
        assert_escaped((await client.get("/metrics")).text)
