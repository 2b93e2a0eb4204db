import os

from tests.support.cli import json_lines, run_cli
from tests.support.waiting import wait_until


def test_a_printed_report_needs_no_server_follows_cpu_affinity_and_replays():
    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    flags = ["--once", "--print", "--host", "n1", "--label", "rack=r1", "--disk", "/"]
    printed = run_cli("agent", *flags, preexec_fn=on_one_core).stdout
    (report,) = (command["data"] for command in json_lines(printed))
    assert (report["labels"], report["resources"]["cpu"]) == ({"rack": "r1"}, 1)
    assert "ttl" not in report
    (decision,) = json_lines(run_cli("replay", "-", "--json", input=printed).stdout)
    assert decision["type"] == "allotter.inventory.updated"


def test_heartbeats_reach_kafka_until_the_agent_is_stopped(pool, cli, services):
    agent = services.start("agent", "--host", "n1", "--heartbeat", "200ms")
    agent.wait_until(lambda: '"reported"' in agent.output())

    def two_reports():
        commands = json_lines(cli("export", "commands").stdout)
        return len(commands) > 1 and commands[:2]

    first, second = wait_until(two_reports)
    assert (first["source"], first["data"]["ttl"], first["data"]) == ("/agent/n1", "0.6s", second["data"])
    assert first["id"] != second["id"]
    agent.stop()
    assert agent.process.returncode == 0


def test_a_single_report_to_a_missing_pool_fails_and_names_it(cli, settings):
    result = cli("agent", "--once", check=False)
    assert result.returncode == 1
    assert settings.pool in result.stderr
