"""sacct's jobs, as a log that `replay`, `usage` and `what-if` read."""

import csv
import io
import json
import re

import pytest
from typer.testing import CliRunner

from allotter_services.cli.main import app
from allotter_services.importers.sources import BadSource
from tests.importers.harness import data_of, imported
from tests.importers.slurm_files import CAPTURED, captured

CLUSTER = "NodeName=n[1-2] CPUs=8 RealMemory=8000 Gres=gpu:A100:4 Features=ib\nPartitionName=p Nodes=ALL MaxTime=60"
HEADER = "JobID|Partition|Submit|Start|End|State|AllocTRES"


def row(job, submit, start, end, state="COMPLETED", tres="cpu=1,gres/gpu=4,node=1"):
    """Times are hours of one day."""
    times = ["Unknown" if hour is None else f"2026-01-01T{hour:02}:00:00" for hour in (submit, start, end)]
    return "|".join([str(job), "p", *times, state, tres])


def table(*rows, header=HEADER):
    return "\n".join([header, *rows]) + "\n"


def requests_of(*contents):
    return {request.pop("name"): request for request in data_of(imported("slurm", *contents), "allocation.request")}


def durations_of(*contents):
    return {name: request["duration"] for name, request in requests_of(*contents).items()}


@pytest.fixture
def allotter(tmp_path, monkeypatch):
    """Runs a command, and keeps its output as the file `output`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="output"):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        (tmp_path / output).write_bytes(result.stdout_bytes)
        return result.stdout

    return run


def test_each_job_is_one_request_for_as_long_as_slurm_says_that_it_ran():
    conversion = imported("slurm", captured("slurm.conf"), captured("sacct.txt"))
    requests = {request["name"]: request for request in data_of(conversion, "allocation.request")}
    elapsed = {}
    for job, seconds in re.findall(r"^([\d_+]+)\|.*\|([1-9]\d*)\|\d+\|\w*$", captured("sacct-totals.txt").text(), re.M):
        elapsed[job] = elapsed.get(job, 0) + int(seconds)
    elapsed["14"] = 9  # it still runs, and the file's last time is 9 s after its start
    assert {name: request["duration"] for name, request in requests.items()} == elapsed
    assert requests["2"] == {
        "name": "2",
        "queue": "train",
        "user": "root",
        "resources": {"cpu": 4, "gpu": 4, "memory": 16384},
        "count": 2,
        "where": {"labels": {"model": ["a100"]}},
        "max_per_host": 1,
        "duration": 4,
        "metadata": {"account": "vision", "state": "COMPLETED"},
    }
    assert "where" not in requests["4"], "it got an A100, but asked for any GPU"
    assert requests["5"]["resources"] == {"cpu": 2, "gpu": 0.5, "memory": 2000, "scratch": 100, "license/matlab": 1}
    assert requests["6"]["resources"] == {"cpu": 2.5, "memory": 3750}
    assert "never ran and so have no run time: 15, 16_[4,6,8%2]" in " ".join(conversion.notes)
    assert not [warning for warning in conversion.warnings if "sacct" in warning]


def test_usage_of_the_import_is_slurms_own(allotter):
    files = [CAPTURED / name for name in ("sacct.txt", "slurm.conf", "gres.conf")]
    allotter("import", "slurm", *files, "--queues", "accounts", output="log")
    rows = json.loads(allotter("usage", "log", "--by", "queue", "--json"))["rows"]
    seconds = {row["queue"]: {name: 3600 * row["hours"][name] for name in ("cpu", "gpu")} for row in rows}
    # The cores are the sums of CPUTimeRAW in sacct-totals.txt, with job 14 at 9 s.
    assert seconds["speech"] == pytest.approx({"cpu": 245, "gpu": 4 * 19 + 0.5 * 4 + 2 + 88}, abs=0.01)
    assert seconds["vision"] == pytest.approx({"cpu": 88, "gpu": 8 * 4 + 2 * 2 + 4 * 2 + 6 * 9}, abs=0.01)


def test_jobs_that_wait_keep_their_run_times_in_a_replay_and_a_what_if(allotter, tmp_path):
    (tmp_path / "conf").write_text(CLUSTER)
    (tmp_path / "jobs").write_text(table(row(1, 0, 5, 7), row(2, 0, 5, 8), row(3, 1, 9, 10)))
    allotter("import", "slurm", "conf", "jobs", output="log")
    decisions = map(json.loads, allotter("replay", "log", "--json").splitlines())
    assert [(it["subject"], it["time"][11:16]) for it in decisions if it["type"].endswith("revoked")] == [
        ("1", "02:00"),
        ("2", "03:00"),
        ("3", "03:00"),
    ]
    runs = json.loads(allotter("what-if", "log", "--without-hosts", "n2", "--json"))["runs"]
    assert [(run["finished"], run["wait_seconds"]["longest"]) for run in runs] == [(3, 3600), (3, 4 * 3600)]


def test_jobs_can_be_imported_apart_from_their_cluster(allotter, tmp_path):
    (tmp_path / "conf").write_text(CLUSTER)
    (tmp_path / "jobs").write_text(table(row(1, 0, 5, 6)))
    allotter("import", "slurm", "conf", output="hosts")
    allotter("import", "slurm", "jobs", output="log")
    (used,) = json.loads(allotter("usage", "hosts", "log", "--by", "queue", "--json"))["rows"]
    assert (used["queue"], used["hours"]["gpu"]) == ("p", 4)


def test_files_that_overlap_count_each_run_once():
    january = table(row(1, 0, 1, 2), row(2, 0, 1, None, "RUNNING"), row(3, 0, None, None, "PENDING", ""))
    february = table(row(1, 0, 1, 2), row(2, 0, 1, 5), row(3, 0, 5, 6))
    assert durations_of(february, january) == durations_of(january + february) == {"1": 3600, "2": 14400, "3": 3600}


def test_a_requeued_job_is_one_request_and_a_reused_id_is_two():
    rows = row(1, 0, 0, 1, "NODE_FAIL"), row(1, 1, 3, 5), row(2, 0, 0, 1), row(2, 20, 20, 22)
    assert durations_of(table(*rows)) == {"1": 3 * 3600, "2": 3600, "2#2": 2 * 3600}


def test_typed_gpus_count_without_their_total_and_divide_as_evenly_as_they_go():
    conversion = imported("slurm", CLUSTER, table(row(1, 0, 0, 1, tres="gres/gpu:a100=5,node=2")))
    (request,) = data_of(conversion, "allocation.request")
    assert conversion.warnings == []
    assert [(part["count"], part["resources"]) for part in request["components"]] == [(1, {"gpu": 3}), (1, {"gpu": 2})]
    assert request["where"] == {"labels": {"model": ["A100"]}}


def test_memory_is_left_out_where_slurm_does_not_schedule_it():
    jobs = table(row(1, 0, 0, 1, tres="cpu=1,mem=7.50G"))
    assert requests_of(CLUSTER, jobs)["1"]["resources"] == {"cpu": 1, "memory": 7680}
    assert requests_of(CLUSTER + "\nSelectTypeParameters=CR_Core", jobs)["1"]["resources"] == {"cpu": 1}


def test_elapsed_wins_over_the_clock_and_a_name_may_hold_the_separator():
    jobs = table(f'"a|b|{row(1, 0, 2, 1)}|1-00:00:05', header=f"JobName|{HEADER}|Elapsed")
    assert durations_of(jobs) == {"1": 86405}
    constrained = table(f"{row(1, 0, 0, 1)}|ib", header=f"{HEADER}|Constraints")
    assert requests_of(CLUSTER, constrained)["1"]["where"] == {"traits": ["ib"]}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_copy_saved_by_a_spreadsheet_reads_the_same(separator):
    text, saved = captured("sacct.txt").text(), io.StringIO()
    changed = re.sub(r"(?<=\d)T(?=\d)", " ", text).replace("\n2.0|", "\n2|")
    csv.writer(saved, delimiter=separator).writerows(line.split("|") for line in changed.splitlines())
    assert requests_of(saved.getvalue()) == requests_of(text) == requests_of(text.replace("\n", "|\n"))


@pytest.mark.parametrize(
    ("tres", "warning"),
    [
        ("gres/gpu=8,node=1", "these jobs fit no hosts of their partition"),
        ("cpu=1", "no job has GPUs"),
        ("gres/gpu=1,gres/gpu:k80=1", "no node has their type of GPU"),
        ("gres/gpu=1,bb/lustre=1T", "no file says who has bb/lustre"),
    ],
)
def test_a_job_that_does_not_carry_over_is_named(tres, warning):
    (given,) = imported("slurm", CLUSTER, table(row(1, 0, 0, 1, tres=tres))).warnings
    assert warning in given


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n", "has no column Start; run sacct -a"),
        ("JobID           JobName  Partition\n------------ ---------- ----------\n", "sacct cuts values short"),
        (row(1, 0, 0, 1), "`sacct --parsable2` with its header"),
        (table(row(1, 0, 2, 1)), "line 2: End is before Start"),
        (table(row(1, 0, 0, 1).replace("2026-01-01T", "1/2/26 ")), "line 2: submit: '1/2/26 00:00:00' is not a time"),
        (table(row(1, 0, 0, 1)[:20]), "line 2: has 3 values, and the header has 7"),
        (table(row("Total", 0, 0, 1)), "'Total' is not a job's id"),
        (table(row(1, 0, None, None, "PENDING", "")), "has no job that ran"),
        (table(f"{row(1, 0, 0, 1)}|a", f"{row(1, 0, 0, 1)}|b", header=f"{HEADER}|Cluster"), "another cluster"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(BadSource, match=re.escape(cause)):
        imported("slurm", text)
