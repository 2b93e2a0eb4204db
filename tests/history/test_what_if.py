"""`allotter what-if` runs the jobs of one log several ways."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from allotter.times import format_time
from allotter_services.history.outcome import wait_figures
from tests.history.logs import START, THREE_JOBS_ON_TWO_GPUS, command, host, release, request, write
from tests.history.one_host import log_of, random_jobs, simulate

ONE_GPU, TWO_GPUS = [host("n1", gpu=1)], [host("n1", gpu=2)]
NO_GRACE = command("pool.configure", 0, policy={"grace": 0})


def at(seconds):
    return format_time(START + 1000 * seconds)


def figures(run, names):
    return tuple(run[name] for name in names.split())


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
    # Each of a and b runs for 80 s, so b starts at 90 and c at 170.
    assert after["wait_seconds"] == {"mean": 70, "median": 70, "p95": 140, "longest": 140}


def test_hosts_are_left_out_by_pattern_or_by_removal(runs):
    removal = [command("inventory.remove", name="n1")]
    _, *without = runs(THREE_JOBS_ON_TWO_GPUS, "--without-hosts", "n*", changes=removal)
    assert [figures(run, "granted dropped waiting") for run in without] == [(0, 3, 3)] * 2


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
    assert [" ".join(line.split()) for line in lines[:4]] == [
        "as it is without n1",
        "jobs 3 3",
        "dropped by the change 0 3",
        "granted 3 0",
    ]


def test_changes_that_cannot_be_made_stop_the_comparison(failure, tmp_path, commands_file):
    changes = write(tmp_path / "changes", [host("n2", gpu=1), host("n3", tpu=1)])
    assert "changes:2: " in failure("what-if", commands_file, "--with", changes)
    assert "--placement tight: " in failure("what-if", commands_file, "--placement", "tight")
    assert "say what to change" in failure("what-if", commands_file)


def test_percentiles_go_by_nearest_rank():
    waits = [step * 1234 for step in range(1000, 0, -1)]
    assert wait_figures(waits) == {"mean": 617.617, "median": 617, "p95": 1172.3, "longest": 1234}


def test_a_tree_of_queues_holds_against_the_logs_changes_to_one_queue(allotter, failure, tmp_path):
    tree, closing = (
        command("pool.configure", queues={"ml": {}}),
        command("queue.configure", name="ml", limit={"gpu": 0}),
    )
    log = write(tmp_path / "log", [tree, host("n1", gpu=1), closing, request("a", queue="ml")])
    result = allotter("what-if", log, "--with", write(tmp_path / "tree", [tree]), "--json")
    assert [run["granted"] for run in json.loads(result.stdout)["runs"]] == [0, 1]
    assert "first give the whole tree" in failure("what-if", log, "--with", write(tmp_path / "one", [closing]))


@pytest.mark.parametrize("with_priorities", [False, True])
@pytest.mark.parametrize(("seed", "logged", "changed"), [(1, 8, 4), (2, 4, 8), (3, 6, 5), (4, 5, 4), (5, 4, 4)])
def test_both_runs_agree_with_an_independent_simulation(runs, seed, logged, changed, with_priorities):
    jobs = random_jobs(seed, with_priorities)
    outcomes = runs(log_of(simulate(jobs, logged), logged), changes=[host("n1", gpu=changed)])
    for outcome, gpus in zip(outcomes, (logged, changed), strict=True):
        expected, waits = simulate(jobs, gpus), Counter()
        for run in expected:
            waits[run.job] += run.started - run.asked
        lost = sum(run.ended - run.started for run in expected) - sum(job.runs for job in jobs)
        assert figures(outcome, "jobs finished preempted") == (40, 40, len(expected) - 40)
        assert outcome["wait_seconds"]["mean"] == pytest.approx(waits.total() / 40, abs=0.001)
        assert outcome["wait_seconds"]["longest"] == max(waits.values())
        assert outcome["last_finished_at"] == at(max(run.ended for run in expected))
        assert outcome["lost_hours"].get("gpu", 0) == pytest.approx(lost / 3600, abs=0.001)
    assert any(outcome["preempted" if with_priorities else "wait_seconds"] for outcome in outcomes)


def test_each_name_of_one_release_keeps_its_own_run_time(runs):
    events = [
        host("n1", 0, gpu=2),
        request("a"),
        request("b", 10),
        command("allocation.release", 100, names=["a", "b"]),
    ]
    _, after = runs(events, changes=ONE_GPU)
    assert (after["wait_seconds"]["longest"], after["last_finished_at"]) == (90, at(190))


def test_jobs_that_end_together_free_their_room_together(runs):
    events = [host("n1", 0, gpu=2), request("a"), request("b"), request("pair", 1, gpu=2), request("one", 2)]
    events += [command("allocation.release", 50, names=["a", "b"]), release("pair", 60), release("one", 200)]
    before, _ = runs(events, "--placement", "spread")
    assert before["wait_seconds"]["longest"] == 58


def test_a_job_whose_lease_lapsed_runs_as_long_as_it_did(runs):
    events = [
        NO_GRACE,
        host("n1", gpu=2),
        request("a"),
        request("b", lease=20),
        command("allocation.renew", 15, name="b"),
    ]
    _, after = runs([*events, release("a", 100)], changes=ONE_GPU)
    assert figures(after, "finished last_finished_at rejected") == (2, at(135), 0)


def test_a_request_that_was_withdrawn_is_withdrawn_at_the_same_time_whether_or_not_it_runs(runs):
    events = [host("n1", 0, gpu=1), request("a"), request("b", 10), release("b", 50), release("a", 100)]
    before, after = runs(events, changes=TWO_GPUS)
    assert figures(before, "withdrawn guessed") == (1, 0)
    assert figures(after, "withdrawn guessed") == (0, 1)
    assert after["allocated_percent"]["gpu"]["mean"] == 70


def test_a_job_that_the_log_denied_runs_once_and_as_long_as_is_usual(runs):
    tries = [request("b", second, wait=False) for second in (10, 20, 30)]
    before, after = runs([host("n1", 0, gpu=1), request("a"), *tries, release("a", 100)], changes=TWO_GPUS)
    assert figures(before, "jobs denied") == (2, 1)
    assert figures(after, "finished guessed last_finished_at") == (2, 1, at(110))


def test_a_job_that_left_under_notice_and_asked_again_runs_once_where_it_is_not_evicted(runs):
    events = [host("n1", 0, gpu=1), request("low"), request("high", 40, priority=1), release("low", 45)]
    events += [request("low", 47), release("high", 60), release("low", 160)]
    before, after = runs(events, changes=TWO_GPUS)
    assert figures(before, "jobs preempted last_finished_at lost_hours") == (2, 1, at(160), {"gpu": 0.013})
    assert before["wait_seconds"]["longest"] == 13
    assert figures(after, "jobs preempted last_finished_at") == (2, 0, at(100))


def test_an_owner_that_gave_up_after_an_eviction_does_so_in_every_run(runs):
    events = [NO_GRACE, host("n1", gpu=1), request("low"), request("high", 40, priority=1), release("high", 60)]
    before, after = runs([*events, release("low", 500)], changes=TWO_GPUS)
    assert figures(before, "finished cut_short") == (1, 1)
    assert figures(after, "finished last_finished_at") == (2, at(500))


def test_adopted_work_whose_host_is_gone_asks_for_room_elsewhere(runs):
    members = [{"host": "n2", "claims": [{"provider": "n2/gpu0", "resources": {"gpu": 1}}]}]
    adoption = command("allocation.adopt", 10, name="old", members=members)
    events = [host("n1", 0, gpu=1), host("n2", gpu=1), request("a"), adoption, release("a", 50), release("old", 60)]
    _, after = runs(events, "--without-hosts", "n2")
    assert figures(after, "finished rejected last_finished_at") == (2, 0, at(100))


def test_adopted_work_of_unlike_members_asks_as_a_gang(runs):
    members = [
        {"host": name, "claims": [{"provider": name, "resources": {"cpu": cpu}}]} for cpu, name in enumerate("ab", 1)
    ]
    events = [host("a", 0, cpu=4), host("b", cpu=4), command("allocation.adopt", name="old", members=members)]
    _, after = runs([*events, release("old", 60)], "--without-hosts", "b")
    assert (after["finished"], after["allocated_percent"]["cpu"]["peak"]) == (1, 75)


def test_hosts_go_on_reporting_while_the_backlog_is_worked_off(runs):
    hosts = [command("inventory.update", 0, name=name, resources={"gpu": 1}, ttl=120) for name in ("n1", "n2")]
    events = [*hosts, *(request(name) for name in "abcd"), command("allocation.release", 50, names=["a", "b"])]
    _, after = runs([*events, command("allocation.release", 100, names=["c", "d"])], "--without-hosts", "n2")
    assert figures(after, "finished last_finished_at") == (4, at(200))


@pytest.mark.parametrize(
    ("change", "fate"),
    [
        (command("pool.configure", queues={"small": {}}), "refused"),
        (command("pool.configure", queues={"small": {}, "big": {"limit": {"gpu": 1}}}), "waiting"),
    ],
)
def test_a_change_that_drops_a_job_shows_no_shorter_wait(runs, allotter, tmp_path, change, fate):
    events = [command("pool.configure", 0, queues={"small": {}, "big": {}}), host("n1", gpu=2)]
    events += [request("big", gpu=2, queue="big"), request("a", queue="small"), request("b", queue="small")]
    events += [release("big", 100), command("allocation.release", 110, names=["a", "b"])]
    before, after = runs(events, changes=[change])
    assert before["wait_seconds"] == {"mean": 66.667, "median": 100, "p95": 100, "longest": 100}
    assert after["wait_seconds"] == {"mean": None, "median": None, "p95": 110, "longest": 110}
    assert after["queues"]["small"]["wait_seconds"]["mean"] is None
    assert figures(after, f"dropped {fate}") == (1, 1)
    shown = allotter("what-if", tmp_path / "log", "--with", tmp_path / "changes").stdout
    assert "changes: not comparable, as it drops 1 job of 3" in shown
    assert "(-" not in shown


def test_a_job_that_a_new_time_limit_cuts_short_is_dropped(runs):
    changes = [command("pool.configure", queues={"default": {"max_duration": 50}})]
    _, after = runs(
        [host("n1", 0, gpu=1), request("a"), request("b"), release("a", 100), release("b", 110)], changes=changes
    )
    assert figures(after, "finished cut_short dropped") == (1, 1, 1)
    assert after["wait_seconds"]["mean"] == 55  # 60 s for a, from its end to that of the log, and 50 s for b


def test_work_that_waits_for_the_next_budget_is_counted(runs):
    changes = [command("pool.configure", queues={"default": {"budget": {"hours": {"gpu": 1}}}})]
    events = [host("n1", 0, gpu=1), request("a"), release("a", 3600), request("b"), release("b", 3660)]
    _, after = runs(events, changes=changes)
    assert figures(after, "finished last_finished_at") == (2, "2026-02-01T00:01:00Z")


def test_work_that_maintenance_ends_starts_over_afterwards(runs):
    window = command("maintenance.create", name="power", where={}, starts_at=at(600), ends_at=at(900))
    _, after = runs([host("n1", 0, gpu=1), request("a"), release("a", 1000)], changes=[window])
    assert figures(after, "revoked finished last_finished_at") == (1, 1, at(1900))


def test_since_leaves_the_past_as_it_was_and_out_of_the_figures(runs):
    events = [host("n1", 0, gpu=1), host("n2", gpu=1), request("a"), request("b"), release("a", 50), release("b", 100)]
    events += [request("c", 110), request("d", 110), command("allocation.release", 120, names=["c", "d"])]
    before, after = runs(events, "--without-hosts", "n2", "--since", at(105))
    assert figures(before, "jobs last_finished_at") == (2, at(120))
    assert (after["wait_seconds"]["longest"], after["last_finished_at"]) == (10, at(130))
    assert after["allocated_percent"]["gpu"]["mean"] == 66.67


def test_since_does_not_hide_an_earlier_job_that_the_change_drops(runs):
    events = [host("n1", 0, gpu=2), request("big", gpu=2), request("small", 20), release("big", 100)]
    before, after = runs([*events, release("small", 110)], "--since", at(10), changes=ONE_GPU)
    assert figures(before, "jobs dropped") == (1, 0)
    assert (after["dropped"], after["wait_seconds"]["mean"]) == (1, None)


def test_since_moves_running_work_off_a_host_and_replaces_the_whole_tree(runs):
    queues = {"ml": {"queues": {"a": {}, "idle": {}}}, "unused": {}}
    events = [command("pool.configure", 0, queues=queues), host("n1", gpu=1), request("job", queue="ml.a")]
    changes = [command("pool.configure", queues={"ml": {"queues": {"a": {}}}}), host("n2", gpu=2)]
    changes.append(command("inventory.remove", name="n1"))
    _, after = runs([*events, release("job", 7200)], "--since", at(3600), changes=changes)
    assert (after["lost_hours"], after["allocated_percent"]["gpu"]["end"]) == ({"gpu": 1}, 50)


def test_a_since_or_a_chart_that_cannot_be_used_is_named(failure, commands_file, tmp_path):
    def fails(*flags):
        return failure("what-if", commands_file, "--placement", "spread", *flags)

    assert "is after the log's last command" in fails("--since", "2027-01-01")
    assert "--since: 'soon' is not a time" in fails("--since", "soon")
    assert "ends in .svg" in fails("--chart", commands_file)
    assert "No such file" in fails("--chart", tmp_path / "missing" / "chart.svg")


def test_the_chart_has_a_line_for_each_run_and_keeps_names_as_text(allotter, commands_file, tmp_path):
    changes = write(tmp_path / "<b>&", ONE_GPU)
    result = allotter("what-if", commands_file, "--with", changes, "--chart", tmp_path / "chart.svg", "--json")
    timeline = json.loads(result.stdout)["runs"][1]["timeline"]
    assert (timeline["start"], timeline["end"]) == (at(0), at(170))
    assert sum(timeline["waiting"]) / len(timeline["waiting"]) == pytest.approx(210 / 170, abs=0.01)
    svg = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {changes, "as it is", "gpu allocated", "jobs waiting"} <= set(svg.itertext())
    assert [len(it.get("points", "").split()) for it in svg].count(len(timeline["waiting"])) == 4


def test_the_manuals_example_prints_what_it_shows(allotter, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/what-if.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```yaml\n(.*?)```", page, re.S):
        Path(block.split()[1]).write_text(block, encoding="utf-8")
    arguments, shown = re.search(r"```console\n\$ allotter (.*?)\n(.*?)```", page, re.S).groups()
    assert allotter(*shlex.split(arguments)).stdout == shown
