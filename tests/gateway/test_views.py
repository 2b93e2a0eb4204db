from urllib.parse import quote

import pytest

from tests.gateway.stack import refusal

NAMES = ["a/b", "a?b#c", "job 1", "new\nline", "z%2F", "é"]


@pytest.fixture(scope="module")
def ops(gateway):
    ops = gateway.as_("ops", "other")
    for host in ("h1", "h2", "h3"):
        ops.decide("inventory.update", name=host, resources={"cpu": 8, "gpu": 2})
    ops.decide("reservation.create", name="kept", host="h3", role="lab", resources={"cpu": 1})
    for name in NAMES:
        ops.decide("allocation.request", name=name, resources={"cpu": 1})
    ops.latest = int(ops.decide("allocation.request", name="large", resources={"gpu": 4})["id"])
    return ops


@pytest.mark.parametrize(
    ("path", "names"),
    [("hosts", ["h1", "h2", "h3"]), ("allocations", NAMES), ("waiting", ["large"]), ("reservations", ["kept"])],
)
def test_pages_hold_each_row_once_and_say_where_they_are(ops, path, names):
    pages = [ops.view(path, limit=2, at_least=ops.latest)]
    while pages[-1]["next_after"]:
        pages.append(ops.view(path, limit=2, after=pages[-1]["next_after"]))
    assert [row["name"] for page in pages for row in page["items"]] == names
    assert all(page["sequence"] >= ops.latest and page["total"] == len(names) for page in pages)


@pytest.mark.parametrize("name", NAMES)
def test_a_row_is_found_by_any_name(ops, name):
    assert ops.view(f"allocations/{quote(name, safe='')}", at_least=ops.latest)["item"]["name"] == name


def test_capacity_and_queues_say_what_is_used(ops):
    capacity, queues = ops.view("capacity", at_least=ops.latest), ops.view("queues")
    assert capacity["resources"]["cpu"] == {"total": 24, "used": 6}
    assert [(row["name"], row["used"], row["waiting"]) for row in queues["items"]] == [("default", {"cpu": 6}, 1)]
    assert min(capacity["sequence"], queues["sequence"]) >= ops.latest


def test_the_map_gives_only_the_hosts_that_changed(ops):
    before = ops.view("map", at_least=ops.latest)
    after = ops.view("map", since=before["sequence"], at_least=ops.decide("host.drain", name="h2")["id"])
    assert (before["whole"], len(before["items"])) == (True, 3)
    assert (after["whole"], [(tile["name"], tile["state"]) for tile in after["items"]]) == (False, [("h2", "draining")])


def test_a_page_past_the_limit_is_refused(ops):
    response = ops.get(f"{ops.root}/hosts?limit=1001")
    assert refusal(response) == (422, "invalid")
    assert response.json()["message"] == "limit: Input should be less than or equal to 1000"
