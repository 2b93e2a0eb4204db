import pytest

from allotter_services.views.filters import Filter, labels_from
from allotter_services.views.keys import Table


@pytest.fixture
async def shown(log, view):
    log.decide("pool.configured", queues={"default": {}, "lab": {"queues": {"a": {}}}, "lab2": {}})
    devices = [
        {"path": f"gpu{at}", "resources": {"gpu": 1}, "labels": {"model": model}} for at, model in enumerate("AB")
    ]
    for host, rack in (("n2", "r1"), ("n22", "r2")):
        providers = [{"path": "", "resources": {"cpu": 8}, "labels": {"rack": rack}}, *devices]
        log.decide("inventory.updated", name=host, report={"providers": providers})
    log.grant("on-a", "n2/gpu0", {"gpu": 1}, queue="lab.a", request={"user": "ann"})
    log.grant("on-b", "n22/gpu1", {"gpu": 1}, queue="lab2", request={"user": "ben"})
    log.grant("on-cpu", "n2", request={"user": "ben"})
    log.queue("waits", queue="lab.a", request={"user": "ben"})
    await log.show()
    return view


@pytest.mark.parametrize(
    ("only", "allocations", "waiting", "hosts"),
    [
        (Filter(users=["ben"]), "on-b on-cpu", "waits", "n2 n22"),
        (Filter(users=["ann", "nobody"]), "on-a", "", "n2"),
        (Filter(queues=["lab"]), "on-a", "waits", "n2"),
        (Filter(queues=["lab"], users=["ben"]), "", "waits", ""),
        (Filter(hosts=["n2"]), "on-a on-cpu", "", "n2"),
        (Filter(hosts=["n2/gpu0"]), "on-a", "", "n2"),
        (Filter(labels={"rack": ["r1"]}), "on-a on-cpu", "", "n2"),
        (Filter(labels={"model": ["B"]}), "on-b", "", "n2 n22"),
        (Filter(labels=labels_from(["rack=r1, r2", "model=A"])), "on-a", "", "n2 n22"),
        (Filter(labels={"rack": ["r2"]}, hosts=["n2"]), "", "", ""),
    ],
)
async def test_a_filter_chooses_the_same_rows_whole_and_by_page(shown, only, allocations, waiting, hosts):
    expected = {Table.ALLOCATIONS: allocations, Table.WAITING: waiting, Table.HOSTS: hosts}
    contents = await shown.contents(*expected, only=only)
    for table, names in expected.items():
        page = await shown.page(table, only=only)
        assert [row["name"] for row in contents.rows(table)] == [row["name"] for row in page.rows] == names.split()
