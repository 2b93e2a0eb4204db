"""Only an allocation's owner, its lead and administrators see its metadata, whichever way they look."""

import pytest

from tests.gateway.test_streams import following
from tests.support.waiting import wait_until

SECRET = "for-few-eyes"
SEES = {"bob": True, "chief": True, "ops": True, "alice": False, "reader": False, "solo": False}


@pytest.fixture(scope="module")
def story(gateway):
    """The ids of the first and the last decision of work with metadata, some of which runs and some waits."""
    bob, ops = gateway.as_("bob"), gateway.as_("ops")
    terms = {"queue": "research.vision", "metadata": {"key": SECRET}, "lease": "1h"}
    first = ops.decide("pool.configure", profiles={"private": {"metadata": {"key": f"profile-{SECRET}"}}})
    for name, cpu in (("private-ended", 1), ("private-runs", 1), ("private-waits", 5000)):
        bob.decide("allocation.request", name=name, resources={"cpu": cpu}, **terms)
    bob.decide("allocation.renew", name="private-runs")
    last = bob.decide("allocation.release", name="private-ended")
    ops.view("capacity", at_least=last["id"])
    return first["id"], last["id"]


@pytest.mark.parametrize("name", SEES)
def test_in_every_view(gateway, story, name):
    caller = gateway.as_(name)
    for path in (
        "allocations?limit=1000",
        "allocations?user=bob",
        "allocations/private-runs",
        "waiting",
        "waiting/private-waits",
        "dashboard/allocation?name=private-runs",
        "dashboard/allocation?name=private-waits",
        "contents?table=allocations",
        "contents?table=waiting&queue=research",
    ):
        text = caller.get(f"{caller.root}/{path}").text
        assert (path, "private-" in text, f'"{SECRET}"' in text) == (path, True, SEES[name])


@pytest.mark.parametrize("name", SEES)
def test_in_every_decision(gateway, story, name):
    first, last = story
    with following(gateway.as_(name), **{"from": first}) as (_, decisions):
        configured, *about_work = (next(decisions) for _ in range(int(first), int(last) + 1))
    assert (SECRET in str(configured)) == (name == "ops")
    assert [SECRET in str(decision) for decision in about_work] == [SEES[name]] * 5


@pytest.mark.parametrize("name", [pytest.param("bob", marks=pytest.mark.long), "reader"])
def test_in_a_past_state(gateway, story, name):
    state = gateway.as_(name).view("state", at=story[1])
    work = [row for row in state.pop("allocations") + state.pop("waiting") if row["name"].startswith("private-")]
    assert [SECRET in str(row) for row in work] == [SEES[name]] * 2
    assert SECRET not in str(state)


def test_no_other_route_shows_it(gateway, story):
    reader = gateway.as_("reader")
    answers = [reader.get(f"{reader.root}/{path}") for path in ("capacity", "queues", "hosts", "map", "contents")]
    answers += [reader.submit("request.explain", name=name) for name in ("private-runs", "private-waits")]
    assert [(answer.status_code, SECRET in answer.text) for answer in answers] == [(200, False)] * len(answers)


@pytest.mark.parametrize(
    "path", ["work?name=private", "host?name=n1", "search?text=private", "activity", "history?kind=host&name=n1"]
)
def test_the_dashboards_lists_name_the_work_and_show_no_one_its_metadata(gateway, story, path):
    ops = gateway.as_("ops")
    wait_until(lambda: "private-runs" in ops.get(f"{ops.root}/dashboard/{path}").text)
    assert SECRET not in ops.get(f"{ops.root}/dashboard/{path}").text


def test_no_search_looks_in_it(gateway, story):
    reader = gateway.as_("reader")
    found = reader.view("dashboard/search", text=SECRET), reader.view("dashboard/work", name=SECRET)
    assert [answer["total"] for answer in found] == [0, 0]


def test_the_dashboards_routes_need_a_token_that_reads_the_pool(gateway):
    paths = [path for path in gateway.as_().get("/openapi.json").json()["paths"] if "/dashboard/" in path]
    assert len(paths) >= 8
    for name, status in ((None, 401), ("agent", 403), ("outsider", 403)):
        assert {gateway.as_(name).get(path.format(pool="main")).status_code for path in paths} == {status}


def test_only_an_administrator_sees_the_configuration(gateway, story):
    for name in SEES:
        caller = gateway.as_(name)
        assert "configuration" not in caller.view("dashboard/status")
        rows = caller.view("capacity"), caller.view("contents")["capacity"]
        assert ["configuration" in row for row in rows] == [name == "ops"] * 2
