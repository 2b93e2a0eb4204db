from datetime import UTC, datetime, timedelta

import pytest

from allotter_services.gateway.index import copies
from allotter_services.views.reader import Views
from tests.gateway.browsing import period
from tests.gateway.conftest import QUEUES
from tests.projector.test_synchroniser import kept
from tests.support.waiting import wait_until
from tests.views.logs import Log

WORK = {
    "Train-a": {"user": "ann", "queue": "research.vision", "where": {"hosts": ["n1"]}, "duration": "2h"},
    "..": {"user": "ann", "queue": "research-ops", "where": {"hosts": ["1-n1"]}},
    "retrain": {"user": "Joanna", "queue": "research.speech", "where": {"hosts": ["1-n1"]}, "duration": "1h"},
    "train": {"user": "ann", "queue": "research.speech", "resources": {"gpu": 64}},
}


@pytest.fixture(scope="module")
def ops(gateway):
    ops = gateway.as_("ops", "indexed")
    ops.decide("pool.configure", queues=QUEUES)
    for host, gpus in (("1-n1", 4), ("n1", 2), ("n10", 8)):
        ops.decide("inventory.update", name=host, resources={"cpu": 8, "gpu": gpus}, labels={"model": "T4"})
    for name, terms in WORK.items():
        ops.decide("allocation.request", name=name, **{"resources": {"gpu": 1}} | terms)
    ops.view("capacity", at_least=ops.decide("host.drain", name="n1", deadline="90m")["id"])
    wait_until(lambda: ops.view("allocations/Train-a")["item"].get("deadline"))
    return ops


def names_of(items):
    return [item["name"] for item in items]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({}, ["train", "retrain", "..", "Train-a"]),
        ({"user": "ann", "order": "name"}, ["..", "Train-a", "train"]),
        ({"queue": "research", "order": "ends"}, ["retrain", "Train-a", "train"]),
        ({"host": "1-n1"}, ["retrain", ".."]),
        ({"host": "n1", "state": "waiting"}, []),
        ({"state": "running", "user": "ann"}, ["..", "Train-a"]),
        ({"state": "revoking"}, ["Train-a"]),
        ({"state": "waiting"}, ["train"]),
        ({"name": "TRAIN", "order": "since"}, ["Train-a", "retrain", "train"]),
        ({"limit": 3, "offset": 300}, ["Train-a"]),
    ],
)
def test_work_is_filtered_ordered_and_paged(ops, query, names):
    assert names_of(ops.view("dashboard/work", **query)["items"]) == names


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("N1", ["host n1", "host n10", "host 1-n1"]),
        ("train", ["allocation train", "allocation Train-a", "allocation retrain"]),
        ("ANN", ["user ann", "user Joanna"]),
        ("vis", ["queue research.vision"]),
        ("*", []),
    ],
)
def test_a_search_takes_part_of_a_name_in_any_case_and_puts_the_best_first(ops, text, found):
    assert [f"{item['kind']} {item['name']}" for item in ops.view("dashboard/search", text=text)["items"]] == found


def test_a_host_comes_with_the_holders_of_each_device(ops):
    holders = ops.view("dashboard/host", name="1-n1")["holders"]
    held = [(it["name"], it["user"], it["queue"], it["claims"][0]["provider"]) for it in holders]
    assert held == [("..", "ann", "research-ops", "1-n1/gpu0"), ("retrain", "Joanna", "research.speech", "1-n1/gpu1")]


def test_any_name_is_looked_up_and_an_unknown_one_is_no_error(ops):
    assert ops.view("dashboard/allocation", name="..")["item"]["state"] == "running"
    assert [ops.view(f"dashboard/{kind}", name="nothing")["item"] for kind in ("host", "allocation")] == [None, None]


def test_what_is_free_follows_hosts_as_they_come_and_go(ops):
    def free(after):
        [model] = ops.view("dashboard/free", at_least=after["id"])["models"]
        return model["free"], names_of(ops.view("dashboard/free-hosts", model="T4")["hosts"])

    added = ops.decide("inventory.update", name="new", resources={"gpu": 3}, labels={"model": "T4"})
    assert free(added) == (13, ["n10", "new", "1-n1"])
    before = ops.view("map")
    assert free(ops.decide("inventory.remove", name="new")) == (10, ["n10", "1-n1"])
    after = ops.view("map", since=before["sequence"], build=before["build"])
    assert (after["whole"], sorted(names_of(after["items"]))) == (True, ["1-n1", "n1", "n10"])
    assert ops.view("map", since=after["sequence"], build="another")["whole"]


def test_what_is_free_follows_bookings_and_taints(ops):
    def figures(after):
        [model] = ops.view("dashboard/free", at_least=after["id"])["models"]
        return [model.get(standing, 0) for standing in ("free", "booked", "tainted")]

    start = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    terms = {"resources": {"gpu": 3}, "where": {"hosts": ["n10"]}}
    booked = ops.decide("booking.create", name="now", **terms, **period(days=1) | {"starts_at": start})
    wait_until(lambda: figures(booked) == [7, 3, 0])
    assert figures(ops.decide("booking.delete", name="now")) == [10, 0, 0]
    assert figures(ops.decide("host.configure", name="n10", taints=["spot"])) == [2, 0, 8]
    assert figures(ops.decide("host.configure", name="n10", taints=[])) == [10, 0, 0]


def test_heartbeats_questions_and_refusals_push_no_decision_off_the_feed(ops, open_gateway):
    ops.decide("allocation.request", name="news", resources={"cpu": 1})
    ops.decide("allocation.release", name="news")
    report = {"name": "n10", "resources": {"cpu": 8, "gpu": 8}, "labels": {"model": "T4"}}
    noise = [
        ("inventory.update", report),
        ("request.explain", {"name": "mistyped"}),
        ("request.explain", {"name": "train"}),
    ]
    ops.post(f"{ops.root}/batch", json=[{"type": f"allotter.{kind}", "data": data} for kind, data in noise] * 25)
    ops.decide("clock.tick")
    for caller in (ops, open_gateway.as_(pool="indexed")):  # the second has yet to read this pool's log
        latest = caller.view("dashboard/activity")["items"][:2]
        assert [(it["type"], it["subject"]) for it in latest] == [
            ("allotter.allocation.released", "news"),
            ("allotter.allocation.granted", "news"),
        ]


def test_a_history_has_what_became_of_one_name(ops):
    def history(kind, name, **ids):
        items = ops.view("dashboard/history", kind=kind, name=name, **ids)["items"]
        return [(item["type"].rpartition(".")[2], item["subject"]) for item in items]

    of_job = [("granted", "Train-a"), ("revoking", "Train-a")]
    assert history("allocation", "Train-a") == of_job
    assert history("host", "n1")[:4] == [("updated", "n1"), of_job[0], ("draining", "n1"), of_job[1]]
    assert history("allocation", "n1") == []
    began = ops.view("allocations/Train-a")["item"]["allocation_id"]
    assert (
        history("allocation", "Train-a", to=began) + history("allocation", "Train-a", **{"from": int(began) + 1})
        == of_job
    )


async def test_an_index_is_made_anew_when_the_view_cannot_say_what_changed(stack_settings, monkeypatch):
    settings = stack_settings.model_copy(update={"pool": "written-by-hand"})
    indexes, old, new = copies.Indexes(), Log(settings), Log(settings)
    for log, job in ((old, "old"), (new, "new")):
        log.host(job)
        log.grant(job, job)
    async with Views(settings) as views:

        async def names():
            return [*(await indexes.hosts(views.of()))[0].hosts, *(await indexes.work(views.of()))[0].entries]

        await old.show()
        assert await names() == ["old", "old"]
        monkeypatch.setattr(copies, "WORK_CHANGES_KEPT", 2)
        monkeypatch.setattr("allotter_services.projector.writer.WORK_CHANGES_KEPT", 2)
        async with kept(new):
            await new.is_shown()
            assert await names() == ["new", "new"]
            new.release("new")
            for name in "abc":
                new.grant(name, "new")
                await new.is_shown()
            assert sorted(await names()) == ["a", "b", "c", "new"]
