"""The books against independent sums."""

from collections import Counter
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from allotter.times import parse_time
from allotter_services.accounts.book import Book
from allotter_services.accounts.entries import Account, Entries
from allotter_services.accounts.question import BadQuestion, Question
from allotter_services.history.usage import usage_in
from tests.accounts.oracle import HOUR, Oracle, figures_of, held_until
from tests.accounts.workloads import START, random_log, random_questions
from tests.core.driver import Pool
from tests.core.stories import Story


@pytest.mark.parametrize("seed", range(4))
def test_usage_equals_an_independent_sum(seed, small_pages):
    log = random_log(seed)
    for question in random_questions(seed, log, 10):
        assert figures_of(usage_in(log, question)) == Oracle(question).sum(log), question


@pytest.mark.parametrize("by", [["user", "day", "queue"], ["day", "user"], ["model", "host"]])
def test_rows_are_in_the_order_of_their_fields_with_a_missing_name_last(by):
    keys = [[row[field] or "~" for field in by] for row in usage_in(random_log(0), Question(by))["rows"]]
    assert keys == sorted(keys)


def test_the_random_logs_have_every_figure():
    rows = [row for seed in range(4) for row in usage_in(random_log(seed), Question())["rows"]]
    assert all(any(row[figure] for row in rows) for figure in rows[0])


@pytest.mark.parametrize("seed", range(4))
def test_hosts_and_labels_add_up_to_the_recorded_charges_whatever_the_hardware_does(seed):
    story, pool = Story(seed), Pool()
    for kind, data in story.opening():
        pool.send(kind, data)
    for _ in range(200):
        pool.after(story.pause()).send(*story.next_command(pool.ledger))
    expected = Counter()
    ends = {it["data"]["allocation_id"]: it for it in pool.log if it["type"].endswith(("released", "revoked"))}
    for grant in (it for it in pool.log if it["type"].endswith("granted")):
        end = parse_time(ends.get(grant["data"]["allocation_id"], pool.log[-1])["time"])
        held = held_until(grant["data"], end) - parse_time(grant["time"])
        expected.update({kind: amount * held / HOUR for kind, amount in grant["data"]["charge"].items()})
    found = Counter()
    for row in usage_in(pool.log, Question(["host", "label:rack", "model"]))["rows"]:
        assert min(row["hours"].values(), default=1) > 0
        found.update(row["hours"])
    assert found == pytest.approx(+expected)


def test_a_share_of_a_card_counts_as_its_charge_under_the_card_s_model():
    card = {"name": "gpu0", "resources": {"gpu": 1, "gpu_memory": "80Gi"}, "labels": {"model": "H100"}}
    pool = Pool().with_host({"cpu": 8}, children=[card])
    pool.run("job", {"cpu": 2, "gpu": 0.1, "gpu_memory": "40Gi"})
    pool.tick("3h")
    rows = usage_in(pool.log, Question(["model"]))["rows"]
    assert {row["model"]: row["hours"] for row in rows} == {
        "H100": {"gpu": 1.5, "gpu_memory": 122880},
        None: {"cpu": 6},
    }


def test_use_stops_at_the_end_of_a_duration_though_that_is_decided_later():
    pool = Pool().with_host({"gpu": 1})
    pool.run("job", {"gpu": 1}, duration="2h")
    assert pool.tick("3d").story == ["revoked job"]
    assert [(row["hours"], row["evicted"]) for row in usage_in(pool.log, Question(["day"]))["rows"]] == [
        ({"gpu": 2}, 0)
    ]


def test_use_keeps_its_size_when_a_type_is_declared_again_with_a_unit():
    pool = Pool(resource_types={"tokens": {}}).with_host({"tokens": 5000})
    pool.run("job", {"tokens": 3000})
    pool.after("1h").remove("n1")
    assert pool.configure(resource_types={"tokens": {"unit": "k"}}).kind == "pool.configured"
    answer = usage_in(pool.log, Question())
    assert (answer["rows"][0]["hours"], answer["units"]["tokens"]) == ({"tokens": 3}, "k")


def test_days_and_hours_follow_daylight_saving_and_steps_do_not():
    pool = Pool().with_host({"gpu": 1})
    pool.now = parse_time("2026-10-24T22:00:00Z")
    pool.run("job", {"gpu": 1})
    pool.tick("26h")

    def hours(**asked):
        question = Question(**{"by": [], "zone": ZoneInfo("Europe/Paris")} | asked)
        return [(row[question.period], row["hours"]["gpu"]) for row in usage_in(pool.log, question)["rows"]]

    assert hours(by=["day"]) == [("2026-10-25", 25), ("2026-10-26", 1)]
    assert hours(by=["hour"], start=pool.now - 26 * HOUR)[2:4] == [
        ("2026-10-25T02:00+02:00", 1),
        ("2026-10-25T02:00+01:00", 1),
    ]
    assert hours(by=["day"], zone=ZoneInfo("Asia/Kolkata")) == [("2026-10-25", 20.5), ("2026-10-26", 5.5)]
    assert hours(step=20 * HOUR, start=pool.now - 30 * HOUR) == [
        ("2026-10-24T18:00:00Z", 16),
        ("2026-10-25T14:00:00Z", 10),
    ]


def test_a_question_that_is_too_large_is_refused(monkeypatch):
    with pytest.raises(BadQuestion, match="over 10,000 steps"):
        usage_in(random_log(0), Question(step=1000))
    monkeypatch.setattr("allotter.limits.USAGE_FIGURES", 500)
    question = Question(["user", "host", "day"])
    with pytest.raises(BadQuestion, match="the most is 500"):
        usage_in(random_log(0), question)
    assert usage_in(random_log(0), replace(question, end=START + 24 * HOUR))["rows"]


def test_a_book_that_is_written_after_every_entry_has_few_parts_and_loads_whole():
    book, stored = Book("users"), {}
    for time in range(1000):
        book.post(Account("q", f"user{time % 70}"), ["started"], Entries([time], [], [0], [1]))
        stored = {field: content for field, content in (stored | book.take_changes()).items() if content}
        assert sum(":part:" in field for field in stored) <= 9
    loaded = Book.load("users", stored)
    assert (loaded.cells, loaded.page(None)) == (book.cells, book.page(None))
