"""`allotter usage` on files."""

import csv
import io
import json
from pathlib import Path

import pytest

from tests.history.logs import command, decided, host, release, request, write

FORMATS = Path(__file__).parents[1] / "formats"
HOUR = 3600
DAY = [
    host("n1", 0, gpu=2, memory="64Gi"),
    request("a", 22 * HOUR, gpu=2, user="ann"),
    request("b", 23 * HOUR, user="bo"),
    release("a", 25 * HOUR),
    command("host.drain", 28 * HOUR, name="n1", deadline=0),
]


@pytest.fixture
def rows(allotter):
    return lambda *arguments: json.loads(allotter("usage", *arguments, "--zone", "UTC", "--json").stdout)["rows"]


@pytest.fixture
def day(tmp_path):
    return write(tmp_path / "commands.jsonl", DAY)


def test_commands_and_their_decisions_give_the_same_rows(rows, day, tmp_path):
    assert rows(day, "--by", "queue,user") == rows(write(tmp_path / "d.jsonl", decided(DAY)), "--by", "queue,user")
    assert rows(day, "--by", "User", "--user", "bo") == [
        {
            "user": "bo",
            "hours": {"gpu": 3},
            "lost_hours": {"gpu": 3},
            "started": 1,
            "evicted": 1,
            "mean_wait_seconds": 7200,
            "waiting_hours": 2,
        }
    ]


def test_a_period_cuts_the_jobs_that_cross_it(rows, day):
    found = rows(day, "--by", "day", "--from", "2026-01-01 23:30", "--to", "2 January 2026 1:45am")
    assert [(row["day"], row["hours"], row["waiting_hours"]) for row in found] == [
        ("2026-01-01", {"gpu": 1}, 0.5),
        ("2026-01-02", {"gpu": 2.75}, 1),
    ]
    assert rows(day, "--from", "2026-02") == rows(day, "--to", "2025-12-31") == []


@pytest.mark.parametrize("stored", ["1", "2"])
def test_a_log_of_each_stored_format_is_summed(rows, stored):
    log = [json.loads(line) for line in (FORMATS / stored / "decisions.jsonl").read_text().splitlines()]
    grants = [it for it in log if it["type"].endswith(".granted") and not it["data"].get("request", {}).get("adopted")]
    by_queue, by_host = (rows(FORMATS / stored / "decisions.jsonl", "--by", by) for by in ("queue", "host,label"))
    assert sum(row["started"] for row in by_queue) == len(grants)
    cpu = [sum(row["hours"].get("cpu", 0) for row in found) for found in (by_queue, by_host)]
    assert 0 < cpu[0] == pytest.approx(cpu[1])


def test_commands_before_a_file_s_first_time_have_not_run_since_1970(rows, tmp_path):
    path = write(tmp_path / "f.jsonl", [host("n1", gpu=2), request("a"), request("b", 0), release("b", HOUR)])
    assert rows(path)[0]["hours"] == {"gpu": 2}


def test_the_table_has_a_total_and_says_its_period(allotter, day):
    result = allotter("usage", day, "--by", "user", "--zone", "Asia/Tokyo")
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["ann", "6", "1", "0s"],
        ["bo", "3", "1", "2h", "2h", "1", "gpu=3"],
        ["(all)", "9", "2", "1h", "2h", "1", "gpu=3"],
    ]
    assert result.stderr == "From Thu 2026-01-01 09:00 JST to Fri 2026-01-02 13:00 JST.\n"


def test_users_text_is_no_formula_in_csv(allotter, tmp_path):
    users = ["+1", "-2+3", '=HYPERLINK("x";"y")', "@SUM(A1)", "a,b;=1", "é"]
    jobs = [command("allocation.request", 0, name=it, user=it, resources={"memory": "1Gi"}) for it in users]
    path = write(tmp_path / "f.jsonl", [host("n1", 0, memory="64Gi"), *jobs, command("clock.tick", HOUR)])
    found = list(csv.DictReader(io.StringIO(allotter("usage", path, "--by", "user", "--csv").stdout)))
    assert [row["user"] for row in found] == [f"'{user}" for user in users[:4]] + users[4:]
    assert {(row["memory_Mi_hours"], row["started"]) for row in found} == {("1024.0", "1")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--by", "usr"], "cannot go by 'usr'; the fields are queue, user"),
        (["--by", "day,month"], "only one of hour, day, month"),
        (["--by", "user,user"], "given twice"),
        (["--from", "03/04"], "whether the day or the month comes first"),
        (["--from", "2026-02-01", "--to", "2026-01-01"], "must end after it starts"),
        (["--zone", "../etc"], "not a time zone"),
        (["--csv", "--json"], "not both"),
    ],
)
def test_a_bad_question_names_its_cause(failure, day, arguments, cause):
    assert cause in failure("usage", day, *arguments)
