"""The example rules, judged by Prometheus's own promtool on what real services report, well and unwell."""

import os
import signal
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from allotter import BlockingClient, kafka
from allotter.commands import Tick
from allotter_services.local.ports import LOOPBACK, claim_port
from allotter_services.views.reader import Views
from tests.support.cli import nowhere
from tests.support.pools import run_apart
from tests.support.programs import on_path
from tests.support.servers import bootstrap, kafka_cluster
from tests.support.services import Services, answers
from tests.support.waiting import eventually, wait_until

RULES = Path(__file__).parents[2] / "examples" / "alerts.yaml"
PORT_FLAGS = {"allocator": "--metrics-port", "projector": "--metrics-port", "gateway": "--port"}
MINUTES = 10  # well, and then as many unwell


@pytest.fixture(scope="module")
def story(redis_url, tmp_path_factory):
    """What each service reports while all is well and once the broker is frozen, and what then becomes of the view."""
    folder = tmp_path_factory.mktemp("alerts")
    with kafka_cluster(folder) as brokers:
        own = {"kafka": bootstrap(brokers), "redis": redis_url, "topic_prefix": f"test-{uuid.uuid4().hex[:10]}"}
        settings = nowhere().model_copy(update=own)
        run_apart(kafka.create_pool(settings))
        with Services(settings, folder) as services:
            ports = {name: claim_port() for name in PORT_FLAGS}
            children = {name: services.start(name, flag, ports[name]) for name, flag in PORT_FLAGS.items()}
            urls = {name: f"http://{LOOPBACK}:{port}" for name, port in ports.items()}
            with BlockingClient(settings) as client:
                client.submit(Tick(), timeout=None)
            wait_until(lambda: all(answers(f"{url}/readyz") for url in urls.values()))
            well = scrape(urls)
            os.kill(brokers[0].pid, signal.SIGSTOP)
            wait_until(lambda: not answers(f"{urls['allocator']}/readyz"))
            yield SimpleNamespace(well=well, frozen=scrape(urls), settings=settings, projector=children["projector"])


def scrape(urls):
    """Each sample's value by its series, with the labels and the series that Prometheus adds."""
    samples = {}
    for job, url in urls.items():
        target = f'job="{job}",instance="{job}:1"'
        samples[f"up{{{target}}}"] = "1"
        for line in httpx.get(f"{url}/metrics", trust_env=False).text.splitlines():
            if line.startswith("allotter_"):
                series, _, value = line.rpartition(" ")
                name, _, labels = series.removesuffix("}").partition("{")
                samples[f"{name}{{{target},{labels}}}"] = value
    return samples


def without(job, samples):
    return {series: value for series, value in samples.items() if f'job="{job}"' not in series} | {
        f'up{{job="{job}",instance="{job}:1"}}': "0"
    }


def assert_firing(folder, before, after, selector, alerts):
    """Exactly these alerts, of those that the selector picks, fire after some minutes of `after`."""
    series = [
        {"series": name, "values": " ".join([value] * MINUTES + [after.get(name, "stale")] * MINUTES)}
        for name, value in before.items()
    ]
    expectation = {
        "expr": f'count by (alertname) (ALERTS{{alertstate="firing",{selector}}})',
        "eval_time": f"{MINUTES + 6}m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [expectation]}
    (folder / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    command = [on_path("promtool"), "test", "rules", folder / "test.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_nothing_pages_while_all_is_well(story, tmp_path):
    assert_firing(tmp_path, story.well, story.well, 'severity="page"', [])


def test_a_frozen_broker_pages(story, tmp_path):
    assert_firing(
        tmp_path, story.well, story.frozen, 'alertname=~".*Ready",severity="page"', ["AllotterNoAllocatorReady"]
    )


def test_a_command_that_never_ends_pages(story, tmp_path):
    stuck = {series: "300" for series in story.well if series.startswith("allotter_busy_seconds")}
    assert_firing(tmp_path, story.well, story.well | stuck, 'severity="page"', ["AllotterPoolStuck"])


@pytest.mark.parametrize("job", PORT_FLAGS)
def test_a_dead_service_pages(story, tmp_path, job):
    after = without(job, story.well)
    assert_firing(tmp_path, story.well, after, 'severity="page"', [f"AllotterNo{job.title()}"])


@pytest.mark.parametrize("job", ["projector", "gateway"])
def test_one_dead_process_of_two_is_a_ticket(story, tmp_path, job):
    twin = {
        name.replace(f'job="{job}"', 'job="twin"'): value
        for name, value in story.well.items()
        if f'job="{job}"' in name
    }
    others = 'alertname!="AllotterNoStandby"'  # the story has one allocator
    assert_firing(tmp_path, story.well | twin, without(job, story.well) | twin, others, ["AllotterProcessDown"])


async def test_without_kafka_a_view_turns_stale_and_the_projector_still_stops(story):
    async with Views(story.settings) as views:

        async def stale():
            return (await views.of().position()).stale

        await eventually(stale)
    story.projector.stop()
    assert story.projector.process.returncode == 0
