import functools
import json
import subprocess
from contextlib import contextmanager

import pytest

from allotter.commands import Request
from allotter.decisions import DENIED, GRANTED, HOST_DRAINING, PREVIEWED
from tests.support.cli import ALLOTTER, environment, run_cli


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


def test_a_bad_line_is_named_and_stops_nothing_else(run, tmp_path):
    path = tmp_path / "commands.jsonl"
    path.write_text(
        request_line("a", resources={"gpu": 1}) + '{"type": \n\n' + request_line("b", resources={"gpu": -1})
        + request_line("c", resources={"gpu": 1})
    )  # fmt: skip
    result = run("publish", path, "--wait", check=False)
    unsent, rejected, summary = result.stderr.splitlines()
    assert unsent.startswith(f"{path}:2: not sent: ")
    assert rejected.startswith(f"{path}:4: rejected: ")
    assert summary == "Sent 3 commands: 2 allocation.granted, 1 command.rejected. Skipped 1 bad line."
    assert result.returncode == 1


def test_rejections_and_duplicates_are_named_but_do_not_fail_a_publication(run):
    commands = "- {type: allotter.host.drain, id: twice, data: {name: n1}}\n" * 2 + "- {type: allotter.nonsense}\n"
    lines = run("publish", "-", "--wait", input=commands).stderr.splitlines()
    assert [line.split(": ")[:2] for line in lines[:2]] == [
        ["standard input:2", "ignored"],
        ["standard input:3", "rejected"],
    ]


def test_waiting_for_an_allocator_that_is_not_there_can_time_out(cli, pool):
    result = cli("publish", "-", "--wait", "--timeout", 0.2, input=request_line("a"), check=False)
    assert (result.returncode, "1 of 1 sent are undecided, from line 1" in result.stderr) == (1, True)


def test_a_line_on_a_pipe_is_sent_and_watched_at_once(served, operator, n1):
    start = operator.position() + 1
    with piped(served, "publish", "-") as publish, piped(served, "watch", "--from", str(start), "--json") as watch:
        publish.stdin.write(request_line("piped", resources={"cpu": 1}))
        publish.stdin.flush()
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
