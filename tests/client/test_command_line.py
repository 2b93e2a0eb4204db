import functools
import json
import subprocess
from contextlib import contextmanager

import pytest

from allotter import BlockingClient, Rejected, kafka
from allotter.commands import Explain, Release, RemoveInventory, Request, UpdateInventory
from allotter.decisions import DENIED, GRANTED, HOST_DRAINING, IGNORED, PREVIEWED, RELEASED
from allotter_services.cli.selecting import select_allocations, select_paths
from allotter_services.views.filters import Filter
from tests.allocator.driving import Pool
from tests.support.cli import ALLOTTER, environment, json_lines, run_cli
from tests.support.pools import run_apart
from tests.support.services import Services
from tests.support.waiting import wait_until


@pytest.fixture
def run(served, n1):
    return functools.partial(run_cli, settings=served)


@contextmanager
def piped(settings, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ALLOTTER, *arguments], env=environment(settings), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


async def records_of(settings):
    async with kafka.open_reader(settings, settings.topics().commands) as reader:
        return [record async for records in reader.read_to() for record in records]


def request_line(name, **data):
    return json.dumps({"type": Request.TYPE, "data": {"name": name, **data}}) + "\n"


def test_a_pool_is_created_once_and_listed(cli, settings):
    assert "Created" in cli("pool", "create", "east").stderr
    assert "already exists" in cli("pool", "create", "east").stderr
    assert cli("pool", "list").stdout == "east\n"


@pytest.mark.parametrize("arguments", [("publish", "-"), ("request", "job"), ("watch",)])
def test_an_unreachable_kafka_is_one_line(arguments):
    result = run_cli(*arguments, input="", check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("allotter: Kafka at 127.0.0.1:")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("piped", [False, True])
def test_a_bad_line_however_late_means_that_nothing_is_sent(cli, settings, pool, tmp_path, piped):
    good, path = tmp_path / "good.jsonl", tmp_path / "commands.jsonl"
    good.write_text(request_line("a"))
    path.write_text(request_line("b", metadata={"padding": "x" * 500}) * 5000 + '{"type": \n')
    result = cli("publish", good, "-" if piped else path, input=path.read_text(), check=False)
    fault, summary = result.stderr.splitlines()
    assert fault.startswith(f"{'standard input' if piped else path}:5001: not valid JSON")
    assert (result.returncode, summary) == (1, "allotter: nothing was sent, because of 1 bad line")
    assert run_apart(records_of(settings)) == []


def test_a_late_command_that_is_too_large_for_the_topic_means_that_nothing_is_sent(cli, settings, pool):
    Pool(settings).configure(settings.topics().commands, {"max.message.bytes": "100000"})
    lines = request_line("b", metadata={"padding": "x" * 500}) * 5000 + request_line("x" * 100_000)
    assert "nothing was sent: standard input:5001: " in cli("publish", "-", input=lines, check=False).stderr
    assert run_apart(records_of(settings)) == []


def test_large_files_are_sent_whole_in_order_and_with_their_content_type(cli, settings, pool, tmp_path):
    names = [str(number) for number in range(5000)]
    lines = [request_line(name, metadata={"padding": "x" * 500}) for name in names]
    (tmp_path / "first").write_text("".join(lines[:3000]))
    cli("publish", tmp_path / "first", "-", input="".join(lines[3000:]))
    with BlockingClient(settings) as client:
        client.publish([Request(name="one")])
        client.publish([Request(name="two"), Request(name="three")])
    records = run_apart(records_of(settings))
    assert [json.loads(record.value)["data"]["name"] for record in records] == [*names, "one", "two", "three"]
    assert {record.headers for record in records} == {(("content-type", b"application/cloudevents+json"),)}


def test_a_rejection_is_named_and_fails_a_publication_but_a_duplicate_does_not(run):
    twice = "- {type: allotter.host.drain, id: twice, data: {name: n1}}\n" * 2
    assert run("publish", "-", "--wait", input=twice).stderr.startswith("standard input:2: ignored: ")
    result = run(
        "publish", "-", "--wait", input=request_line("a", wiat=1) + request_line("b", resources={"gpu": 1}), check=False
    )
    rejected, summary = result.stderr.splitlines()
    assert rejected.startswith("standard input:1: rejected: ")
    assert (result.returncode, summary) == (1, "Sent 2 commands: 1 command.rejected, 1 allocation.queued.")


def test_the_release_of_an_unknown_name_fails(run):
    result = run("release", "nobody", check=False)
    assert (result.returncode, result.stdout, result.stderr.endswith("(unknown_name)\n")) == (1, "", True)


def test_several_names_are_released_by_one_command_so_that_none_of_them_starts(run, operator):
    for name in ("s0", "s1", "s2", "other"):
        operator.submit(Request(name=name, resources={"gpu": 2}))
    result = run("release", "s0", "nobody", "s1", "s2", "--json", check=False)
    decisions = json_lines(result.stdout)
    assert [(one["subject"], one["type"]) for one in decisions] == [
        ("s0", RELEASED), ("s1", RELEASED), ("s2", RELEASED), ("nobody", IGNORED),
    ]  # fmt: skip
    assert (result.returncode, len({one["causeid"] for one in decisions})) == (1, 1)
    assert ["members" in one["data"] for one in decisions[:3]] == [True, False, False]


def test_release_and_drain_take_a_filter(served, run, operator, tmp_path):
    def gpu(name, model):
        return {"name": name, "resources": {"gpu": 1}, "labels": {"model": model}}

    def select(kind, **tests):
        return run_apart(kind(served, Filter(**tests)))

    def subjects(*arguments):
        return [decision["subject"] for decision in json_lines(run(*arguments, "--json").stdout)]

    operator.submit(UpdateInventory(name="m1", children=[gpu("a", "T4"), gpu("b", "L4")], labels={"rack": "r2"}))
    for name, user, model in ("t4", "ann", "T4"), ("l4", "bo", "L4"), ("waits", "ann", "T4"):
        operator.submit(Request(name=name, user=user, resources={"gpu": 1}, where={"labels": {"model": [model]}}))
    with Services(served, tmp_path) as services:
        services.start("projector")
        wait_until(lambda: run("capacity", check=False).returncode == 0)
        assert select(select_allocations, queues=["default"], hosts=["m1"]) == ["l4", "t4"]
        assert select(select_paths, labels={"rack": ["r1", "r2"]}) == ["m1", "n1"]
        assert select(select_paths, labels={"rack": ["r2"]}, hosts=["m1/a", "n1"]) == ["m1/a"]
        assert select(select_paths, users=["bo"]) == ["m1"]
        assert subjects("drain", "--label", "model=L4") == ["m1/b"]
        assert subjects("release", "--user", "ann") == ["waits", "t4"]
    assert "give either names, or a filter" in run("release", check=False).stderr
    operator.submit(RemoveInventory(name="m1"))


@pytest.mark.parametrize("flags", [(), ("--until-granted",)])
def test_a_request_that_can_never_fit_is_withdrawn(run, operator, flags):
    result = run("request", "huge", "gpu=16", *flags, check=False)
    assert (result.returncode, "(never_fits); --wait" in result.stderr) == (1, True)
    with pytest.raises(Rejected, match="unknown_name"):
        operator.submit(Explain(name="huge"))


def test_a_request_that_can_never_fit_may_be_told_to_wait(run, operator):
    assert run("request", "huge", "gpu=16", "--wait").stdout.startswith("huge: queued")
    assert operator.submit(Release(name="huge"))["type"] == RELEASED


def test_an_agent_says_that_its_report_would_revoke_work_until_told_to_replace(run, operator):
    operator.submit(Request(name="busy", resources={"gpu": 1}))
    refused = run("agent", "--once", "--host", "n1", "--no-gpus", check=False)
    assert (refused.returncode, "the pool rejected this machine's report" in refused.stderr) == (1, True)
    run("agent", "--once", "--host", "n1", "--no-gpus", "--replace")
    with pytest.raises(Rejected, match="unknown_name"):
        operator.submit(Explain(name="busy"))


def test_waiting_for_an_allocator_that_is_not_there_can_time_out(cli, pool):
    result = cli("publish", "-", "--wait", "--timeout", 0.2, input=request_line("a"), check=False)
    assert (result.returncode, "1 of 1 sent are undecided, from standard input:1" in result.stderr) == (1, True)


def test_a_decision_is_watched_at_once(served, operator, n1):
    start = operator.position() + 1
    with piped(served, "watch", "--from", str(start), "--json") as watch:
        operator.submit(Request(name="piped", resources={"cpu": 1}))
        decision = json.loads(watch.stdout.readline())
    assert (decision["id"], decision["type"], decision["subject"]) == (str(start), GRANTED, "piped")


def test_flags_become_the_fields_of_a_request(run):
    flags = ["--count", 4, "--label", "rack=r1,r2", "--without", "SPOT", "--lease", "1h", "--set", 'metadata={"a": 1}']
    grant = json.loads(run("request", "gang", "gpu=0.5", "cpu=500m", *flags, "--json").stdout)["data"]
    assert [member["host"] for member in grant["members"]] == ["n1"] * 4
    assert (grant["metadata"], "lease_until" in grant) == ({"a": 1}, True)
    assert run("renew", "gang", "--if-id", grant["allocation_id"]).stdout.startswith("gang: renewed")


def test_a_dry_run_changes_nothing_and_a_denial_fails(run):
    preview = json.loads(run("request", "trial", "gpu=2", "--dry-run", "--json").stdout)
    assert (preview["type"], preview["data"]["outcome"]) == (PREVIEWED, "granted")
    assert "n1/gpu1 gpu=1" in run("request", "real", "gpu=2", "--until-granted").stdout
    denied = run("request", "late", "gpu=1", "--no-wait", "--json", check=False)
    assert (denied.returncode, json.loads(denied.stdout)["type"]) == (1, DENIED)


def test_explain_says_why_a_request_waits(run, operator):
    assert json.loads(run("drain", "n1", "--json").stdout)["type"] == HOST_DRAINING
    operator.submit(Request(name="patient", resources={"gpu": 1}))
    headline, reason = run("explain", "patient").stdout.splitlines()
    assert headline.startswith("patient: waiting since")
    assert "number 1 of 1 in queue default" in headline
    assert reason.endswith("(unavailable)")

    assert run("resume", "n1").stdout == "n1: resumed\n"
    assert "n1/gpu0 gpu=1" in run("release", "patient").stdout
    unknown = run("explain", "patient", check=False)
    assert (unknown.returncode, unknown.stdout, unknown.stderr.endswith("(unknown_name)\n")) == (1, "", True)
