"""The history commands on a pool that a real allocator and projector have served."""

import json
import shlex
import subprocess

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from redis import Redis

from allotter import kafka
from allotter.kafka.connections import new_admin
from allotter_services.history.audit import audit_pool
from allotter_services.views.keys import Keys, Table
from tests.history.logs import THREE_JOBS_ON_TWO_GPUS, as_lines, command
from tests.history.manual import blocks
from tests.history.records import ODD_RECORDS, event
from tests.support.cli import ALLOTTER, environment, json_lines, run_cli
from tests.support.pools import private_settings, run_apart
from tests.support.services import Services
from tests.support.waiting import wait_until

COMMANDS = len(ODD_RECORDS) + len(THREE_JOBS_ON_TWO_GPUS)


async def send_odd_records(settings):
    """In transactions, one of them aborted, so that the offsets have gaps."""
    topic = settings.topics().commands
    async with kafka.started(kafka.new_producer(settings, transactional_id=settings.pool), settings) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, event("aborted"))
        await producer.abort_transaction()
        async with producer.transaction():
            for value, headers in ODD_RECORDS.values():
                await producer.send_and_wait(topic, value, key=b"any", headers=headers)


@pytest.fixture(scope="module")
def served(kafka_address, redis_url, tmp_path_factory):
    """The settings of a pool whose log and views are complete, and whose services have stopped."""
    with private_settings(kafka_address, redis_url) as settings:
        run_apart(kafka.create_pool(settings))
        with Services(settings, tmp_path_factory.mktemp("services")) as services:
            services.start("allocator")
            services.start("projector")
            run_apart(send_odd_records(settings))
            run_cli("publish", "-", "--wait", input=as_lines(THREE_JOBS_ON_TWO_GPUS), settings=settings)
            wait_until(lambda: (report := audit_pool(settings)).views_sequence == report.decisions)
        yield settings


@pytest.fixture
def live(allotter):
    """Runs a command on the pool that `settings` names."""

    def run(settings, *arguments, status=0):
        names = ("kafka", "redis", "pool", "topic_prefix")
        env = {f"ALLOTTER_{name.upper()}": getattr(settings, name) for name in names}
        return allotter(*arguments, env=env, status=status)

    return run


def test_a_replay_of_the_exported_commands_is_the_exported_decisions_byte_for_byte(served, tmp_path):
    [export_and_compare] = blocks("sh")
    script = f'allotter() {{ {shlex.join(ALLOTTER)} "$@"; }}\n{export_and_compare}'
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=environment(served), cwd=tmp_path, check=True)
    commands, decisions = ((tmp_path / f"{log}.jsonl").read_bytes() for log in ("commands", "decisions"))
    assert commands.count(b"\n") == COMMANDS
    assert b'"code":"unreadable"' in decisions
    assert b'"causeoffset":"0"' not in decisions  # the aborted one


def test_a_published_export_is_the_same_commands_again(served, live, settings, pool, cli):
    def content(export):
        return [line | dict.fromkeys(["time", "offset", "exportedfrom"]) for line in json_lines(export)]

    exported = live(served, "export", "commands").stdout
    cli("publish", "-", input=exported)
    assert content(live(settings, "export", "commands").stdout) == content(exported)


def test_a_live_pool_verifies(served, live):
    verdict = json.loads(live(served, "replay", "--verify", "--json").stdout)
    assert (verdict["same"], verdict["commands"], verdict["undecided"]) == (True, COMMANDS, 0)


def test_a_pool_with_no_services_has_undecided_commands_and_no_fault(live, settings, pool, cli):
    cli("publish", "-", input=as_lines([command("clock.tick")]))
    assert "Not decided yet: 1 command." in live(settings, "replay", "--verify").stdout
    report = live(settings, "audit").stdout
    assert "Not decided yet: 1 command." in report
    assert "Not checked: the views" in report


@pytest.mark.parametrize(
    "arguments", [["state", "--at", "22"], ["history", "a"], ["what-if", "--without-hosts", "n1"]], ids=lambda it: it[0]
)
def test_a_live_pool_answers_as_its_export_does(served, live, allotter, tmp_path, arguments):
    for log in "commands", "decisions":
        (tmp_path / log).write_bytes(live(served, "export", log).stdout_bytes)
    from_files = allotter(*arguments, tmp_path / "commands", tmp_path / "decisions", "--json").stdout
    assert "gpu" in from_files
    assert live(served, *arguments, "--json").stdout == from_files


def test_an_audit_finds_a_view_that_differs_from_the_log(served, live):
    assert "The views were compared" in live(served, "audit").stdout
    hosts = Keys.of(served.topic_prefix, served.pool).rows(Table.HOSTS)
    with Redis.from_url(served.redis) as redis:
        row = redis.hget(hosts, "n1")
        redis.hset(hosts, "n1", json.dumps(json.loads(row) | {"resources": {}}))
        try:
            assert "'n1' differs from the log in resources" in live(served, "audit", status=1).stdout
            assert "No faults" in live(served, "audit", "--no-views").stdout
        finally:
            redis.hset(hosts, "n1", row)


def test_what_retention_has_removed_is_not_passed_over(live, settings, pool, cli):
    async def remove_first_command():
        async with kafka.started(new_admin(settings), settings) as admin:
            await admin.delete_records({TopicPartition(settings.topics().commands, 0): RecordsToDelete(1)})

    cli("publish", "-", input=as_lines([command("clock.tick")] * 2))
    run_apart(remove_first_command())
    export = live(settings, "export", "commands")
    assert [line["offset"] for line in json_lines(export.stdout)] == ["1"]
    assert "retention has removed" in export.stderr
    assert "needs the log from its start" in cli("replay", "--verify", check=False).stderr
