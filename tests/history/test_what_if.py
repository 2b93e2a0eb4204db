"""`allotter what-if` decides one log several ways."""

import json

import pytest

from allotter_services.history.outcome import Waits
from tests.history.logs import THREE_JOBS_ON_TWO_GPUS, command, host, release, request, write


@pytest.fixture
def runs(allotter, tmp_path):
    def compare(events, *flags, changes=None):
        changed = ["--with", write(tmp_path / "changes", changes)] if changes else []
        result = allotter("what-if", write(tmp_path / "log", events), *flags, *changed, "--json")
        return json.loads(result.stdout)["runs"]

    return compare


def test_another_host_ends_the_wait(runs):
    before, after = runs(THREE_JOBS_ON_TWO_GPUS, changes=[host("n2", gpu=2)])
    assert before["wait_seconds"] == {"mean": 20, "median": 0, "p95": 60, "longest": 60}
    assert after["wait_seconds"]["longest"] == 0
    # In 100 s, jobs held GPUs for 80 + 80 + 10 s before, and 80 + 80 + 70 s after.
    assert before["allocated_percent"]["gpu"] == {"mean": 85, "peak": 100, "end": 50}
    assert after["allocated_percent"]["gpu"] == {"mean": 57.5, "peak": 75, "end": 25}


def test_a_changed_host_overrides_the_reports_in_the_log(runs):
    _, after = runs(THREE_JOBS_ON_TWO_GPUS, changes=[host("n1", gpu=1)])
    assert (after["granted"], after["wait_seconds"]["median"]) == (3, 70)


def test_hosts_are_left_out_by_pattern_or_by_removal(runs):
    removal = [command("inventory.remove", name="n1")]
    _, *without = runs(THREE_JOBS_ON_TWO_GPUS, "--without-hosts", "n*", changes=removal)
    assert [(run["granted"], run["withdrawn"], run["waiting"]) for run in without] == [(0, 2, 1)] * 2


def test_a_pattern_that_matches_no_host_is_pointed_out(allotter, commands_file):
    assert "'m*' matches no host" in allotter("what-if", commands_file, "--without-hosts", "m*").stderr


def test_another_placement_outlasts_the_one_in_the_log(runs):
    events = [command("pool.configure", policy={"placement": "spread"}), host("n1", gpu=2), host("n2", gpu=2)]
    events += [request("a"), request("b"), request("pair", gpu=2, wait=False)]
    outcomes = runs(events, "--placement", "best-fit", "--placement", "spread")
    assert [(run["name"], run["denied"]) for run in outcomes] == [("as it is", 1), ("best-fit", 0), ("spread", 1)]


def test_another_queue_tree_shows_its_preemptions(runs):
    events = [command("pool.configure", 0, queues={"batch": {}, "web": {}}), host("n1", gpu=1)]
    events += [request("a", queue="batch"), request("b", 10, queue="web"), command("clock.tick", 40)]
    before, after = runs(
        events, changes=[command("pool.configure", queues={"batch": {}, "web": {"guarantee": {"gpu": 1}}})]
    )
    assert (before["preempted"], before["queues"]["web"]["waiting"]) == (0, 1)
    assert (after["queues"]["batch"]["preempted"], after["queues"]["web"]["wait_seconds"]["mean"]) == (1, 30)


def test_a_change_that_changes_nothing_gives_the_same_outcome_though_ids_shift(runs):
    events = [host("n1", 0, gpu=1), request("a"), request("b"), release("a", 5, if_id="3"), release("a", 9, if_id="2")]
    before, after = runs(events, "--placement", "least-stranded")
    assert before["wait_seconds"]["longest"] == 9
    assert after | {"name": ""} == before | {"name": ""}


def test_the_table_has_a_column_for_each_run(allotter, commands_file):
    lines = allotter("what-if", commands_file, "--without-hosts", "n1").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[:2]] == ["as it is without n1", "granted 3 0"]


def test_changes_that_cannot_be_made_stop_the_comparison(failure, tmp_path, commands_file):
    changes = write(tmp_path / "changes", [host("n2", gpu=1), host("n3", tpu=1)])
    assert "changes:2: " in failure("what-if", commands_file, "--with", changes)
    assert "--placement tight: " in failure("what-if", commands_file, "--placement", "tight")
    assert "say what to change" in failure("what-if", commands_file)


def test_percentiles_are_right_to_three_digits():
    waits = Waits()
    for step in range(1, 1001):
        waits.add(step * 1234)
    assert waits.summary() == {"mean": 617.617, "median": 617, "p95": 1170, "longest": 1234}


def test_a_tree_of_queues_holds_against_the_logs_changes_to_one_queue(allotter, failure, tmp_path):
    tree, closing = (
        command("pool.configure", queues={"ml": {}}),
        command("queue.configure", name="ml", limit={"gpu": 0}),
    )
    log = write(tmp_path / "log", [tree, host("n1", gpu=1), closing, request("a", queue="ml")])
    result = allotter("what-if", log, "--with", write(tmp_path / "tree", [tree]), "--json")
    assert [run["granted"] for run in json.loads(result.stdout)["runs"]] == [0, 1]
    assert "first give the whole tree" in failure("what-if", log, "--with", write(tmp_path / "one", [closing]))
