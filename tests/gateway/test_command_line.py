"""The command line with a gateway and a token, and a Kafka and a Redis that refuse every connection."""

import json

import pytest
from typer.testing import CliRunner

from allotter import AllotterError, Forbidden
from allotter_services.cli.main import app
from tests.gateway.stack import refusal
from tests.support.cli import environment, json_lines, run_cli
from tests.support.services import Services
from tests.support.waiting import wait_until

POOL = "tenants"
FLEET = """\
- {type: allotter.pool.configure, data: {queues: {default: {}, prod: {}}}}
- {type: allotter.inventory.update, data: {name: a1, resources: {gpu: 8}, labels: {rack: r1}}}
- {type: allotter.inventory.update, data: {name: a2, resources: {cpu: 8}, labels: {rack: r2}}}
"""


@pytest.fixture(scope="module")
def run(gateway, tmp_path_factory):
    def run(settings, *arguments, file=None):
        if file:
            (path := tmp_path_factory.mktemp("commands") / "commands").write_text(file)
            arguments = (*arguments, str(path))
        settings = gateway.settings_of(settings, POOL) if isinstance(settings, str) else settings
        return CliRunner().invoke(app, arguments, env=environment(settings), catch_exceptions=False)

    assert "Sent 3 commands" in run("ops", "publish", "--wait", file=FLEET).stderr
    assert "granted" in run("solo", "request", "train", "gpu=8").stdout
    run("bob", "request", "..", "cpu=1")
    last = json.loads(run("bob", "request", "later", "gpu=1", "--json").stdout)
    gateway.as_("ops", POOL).view("capacity", at_least=last["id"])
    return run


@pytest.mark.parametrize(
    "command",
    [
        "capacity",
        "queues",
        "hosts",
        "hosts a1",
        "hosts --label rack=r2,r3",
        "hosts --user solo",
        "allocations",
        "allocations --limit 2000",
        "allocations --waiting --user bob",
        "allocations --queue prod --host a1/gpu3",
        "reservations",
    ],
)
def test_a_view_is_the_same_as_from_redis(run, stack_settings, command):
    def read(settings):
        drawn, printed = (run(settings, *command.split(), *more).stdout for more in ([], ["--json"]))
        return [line.split()[:1] for line in drawn.splitlines()], json.loads(printed) | {"age_seconds": None}

    assert read("ops") == read(stack_settings.model_copy(update={"pool": POOL}))


def test_a_route_filters_before_it_pages(run, gateway):
    reader = gateway.as_("reader", POOL)
    first = reader.view("allocations", user=["bob", "solo", "nobody"], limit=1)
    second = reader.view("allocations", user=["bob", "solo"], after=first["next_after"])
    assert [row["name"] for row in first["items"] + second["items"]] == ["..", "train"]
    assert (first["total"], second["next_after"]) == (2, None)
    assert [row["name"] for row in reader.view("allocations", label="rack=r1")["items"]] == ["train"]
    assert reader.get(f"{reader.root}/hosts?label=rack").status_code == 422


@pytest.mark.parametrize("command", ["history train", "state --at 5 --user solo --json"])
def test_the_past_is_the_same_as_from_kafka(run, stack_settings, command):
    direct = run(stack_settings.model_copy(update={"pool": POOL}), *command.split()).stdout
    assert run("ops", *command.split()).stdout == direct and "train" in direct


def test_a_moment_that_is_not_in_the_log_is_refused(gateway):
    reader = gateway.as_("reader", POOL)
    refusals = [refusal(reader.get(f"{reader.root}/state?at={at}")) for at in (10**9, "noon")]
    assert refusals == [(416, "beyond_the_log"), (422, "invalid")]


def test_only_the_tokens_pools_are_listed(run):
    assert run("outsider", "pool", "list").stdout == "other\n"


def test_a_command_does_not_load_kafkas_library(run, gateway):
    result = run_cli(
        "explain", "train", settings=gateway.settings_of("bob", POOL), env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert ("httpx" in result.stderr, "aiokafka" in result.stderr) == (True, False)


def test_refusals_are_one_line(run):
    with pytest.raises(Forbidden, match="someone else's"):
        run("bob", "release", "train")
    with pytest.raises(AllotterError, match="no host 'a9'"):
        run("bob", "hosts", "a9")


def test_a_file_with_a_forbidden_or_invalid_line_is_not_sent(run):
    request = '{"type": "allotter.allocation.request", "data": {"name": "never", "resources": {"cpu": 1}}}\n'
    with pytest.raises(Forbidden, match=r":2: the token of 'bob' may not send .* nothing from .*:1 on"):
        run("bob", "publish", file=request + '{"type": "allotter.clock.tick"}\n')
    with pytest.raises(AllotterError, match="1 bad line"):
        run("bob", "publish", file=request + request.replace("resources", "resorces"))
    with pytest.raises(AllotterError, match="unknown_name"):
        run("bob", "explain", "never")


def test_a_flag_that_names_a_server_goes_past_the_gateway(run, stack_settings):
    with pytest.raises(AllotterError, match="Redis has no view"):  # none under the default prefix
        run("bob", "capacity", "--redis", stack_settings.redis)


def test_watch_follows(run, gateway, tmp_path):
    with Services(gateway.settings_of("reader", POOL), tmp_path) as services:
        watch = services.start("watch", "--from", 1, "--json")
        wait_until(lambda: '"later"' in watch.output())
        assert json_lines(watch.output())[0]["id"] == "1"


def test_run_holds_a_grant_in_the_tokens_queue_and_releases_it(run, gateway):
    command = ["run", "--name", "job", "--host", "a2", "cpu=1", "--", "sh", "-c", "echo $ALLOTTER_ALLOCATION; exit 3"]
    result = run_cli(*command, settings=gateway.settings_of("solo", POOL), check=False)
    assert result.returncode == 3, result.stderr
    gateway.as_("ops", POOL).decide("clock.tick")  # the release was sent before it, and so is decided
    life = json_lines(run("solo", "history", "--json", "--", result.stdout.strip()).stdout)
    assert [each["type"].rpartition(".")[2] for each in (life[0], life[-1])] == ["granted", "released"]
    assert (life[0]["data"]["queue"], life[0]["data"]["user"]) == ("prod", "solo")


def test_an_agent_reports_with_its_own_token(run, gateway):
    run_cli("agent", "--once", "--no-gpus", "--host", "reported", settings=gateway.settings_of("agent", POOL))
    ops = gateway.as_("ops", POOL)
    assert "cpu" in ops.view("hosts/reported", at_least=ops.decide("clock.tick")["id"])["item"]["resources"]
