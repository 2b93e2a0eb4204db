"""Resource types, amounts, capacity, and the sharing of devices."""

import pytest

from tests.core.driver import Pool

VGPU_CARD = {
    "name": "gpu0",
    "resources": {"gpu": 1, "gpu_memory": "16Gi"},
    "children": [{"name": "small", "resources": {"vgpu": 4}}],
}
FPGA_CARD = {
    "name": "card",
    "resources": {"fpga": 1},
    "children": [{"name": f"r{at}", "resources": {"fpga_region": 1}} for at in range(3)],
}
SPELLINGS = {
    "cpu": "cpus vcores VCPU",
    "memory": "mem memory-mb MEMORY_MB",
    "gpu": "gpus yarn.io/gpu nvidia.com/gpu PGPU CUSTOM_ACCELERATOR_GPU",
    "vgpu": "VGPU",
    "fpga": "yarn.io/fpga FPGA CUSTOM_ACCELERATOR_FPGA",
    "fpga_region": "FPGA_REGION",
}


@pytest.mark.parametrize(("name", "spelling"), [(name, it) for name in SPELLINGS for it in SPELLINGS[name].split()])
def test_any_spelling_is_read_and_decisions_use_the_first(name, spelling):
    assert Pool().with_host({spelling: 1}).run("a", {spelling: 1}).claims[0]["resources"] == {name: 1}


@pytest.mark.parametrize(
    ("asked", "claimed"),
    [
        ({"cpu": "500m"}, {"cpu": 0.5}),
        ({"cpu": 0.0001}, {"cpu": 0.001}),
        ({"cpu": 1, "memory": 0}, {"cpu": 1}),
        ({"memory": "2Gi"}, {"memory": 2048}),
        ({"memory": "1.5G"}, {"memory": 1.5e9 / 2**20}),
        ({"memory": "16G"}, {"memory": 16e9 / 2**20}),
        ({"bandwidth": "10G"}, {"bandwidth": 10000}),
    ],
)
def test_a_claim_is_a_plain_number_in_the_unit_of_its_type(asked, claimed):
    pool = Pool(resource_types={"bandwidth": {"unit": "M"}}).with_host({"cpu": 1, "memory": "16G", "bandwidth": 10000})
    assert pool.run("a", asked).taken == {"n1": claimed}


def test_a_capacity_rounds_down_and_a_request_up():
    pool = Pool().with_host({"cpu": 1.0009})
    assert (pool.total("cpu"), pool.probe({"cpu": 1.0001}).code) == (1, "never_fits")


def test_shares_add_up_exactly():
    pool = Pool().with_host({"cpu": 1})
    pool.run("a b c d e f g h i j", {"cpu": 0.1})
    assert pool.probe({"cpu": 0.001}).kind == "denied"


def test_a_huge_amount_rounds_to_a_whole_unit_and_survives_json():
    pool = Pool().with_host({"disk": "7Ei"})
    assert pool.run("a", {"disk": 2**32 + 0.5}).taken == {"n1": {"disk": 2**32 + 1}}
    assert pool.release("a").kind == "released" and not pool.ledger.used


@pytest.mark.parametrize(
    "resources",
    [
        {"memory": "500m"},
        {"cpu": -1},
        {"memory": "8Ei"},
        {"cpu": 2**63},
        {"gpu": 1.5},
        {"cpu": True},
        {"cpu": 1, "cpus": 1},
    ],
)
def test_an_amount_that_cannot_be_meant_is_rejected_in_requests_and_reports(resources):
    for answer in (Pool().request("a", resources), Pool().report("n1", resources)):
        assert answer.outcome == "rejected invalid" and "resources" in answer.reason["message"]


def test_an_undeclared_type_is_rejected_with_the_nearest_name_wherever_it_stands():
    pool, typo = Pool().with_host({"cpu": 1}), {"memroy": 0}
    for answer in (
        pool.request("a", typo),
        pool.request("a", groups=[{"resources": typo}]),
        pool.report("n2", children=[{"name": "child", "resources": typo}]),
        pool.report("n2", reservations=[{"role": "*", "resources": typo}]),
        pool.reserve("res", "ads", typo),
        pool.adopt("a", {"n1": typo}),
        pool.configure(queues={"default": {"limit": typo}}),
        pool.configure(profiles={"p": {"resources": typo}}),
    ):
        assert answer.outcome == "rejected unknown_resource"
        assert "'memroy'" in answer.reason["message"] and "'memory'" in answer.reason["message"]


def test_capacity_is_the_total_less_the_reserved_times_the_ratio():
    assert Pool().with_host({"cpu": {"total": 10, "reserved": 2, "ratio": 1.5}}).total("cpu") == 12


@pytest.mark.parametrize(
    ("cpu", "kind"), [(2, "denied"), (4, "granted"), (5, "denied"), (8, "granted"), (10, "denied")]
)
def test_an_amount_keeps_to_the_minimum_the_maximum_and_the_step(cpu, kind):
    assert Pool().with_host({"cpu": {"total": 64, "min": 4, "max": 8, "step": 2}}).probe({"cpu": cpu}).kind == kind


def test_ports_are_asked_for_by_count_or_exactly_and_never_given_twice():
    pool = Pool().with_host({"ports": "[100-104]"})
    assert pool.run("exact", {"ports": "[101-102]"}).taken == {"n1": {"ports": "[101-102]"}}
    assert pool.run("any", {"ports": 2}).taken == {"n1": {"ports": "[100-100,103-103]"}}
    assert pool.probe({"ports": "[103-103]"}).code == "no_capacity"
    assert pool.probe({"ports": "[105-105]"}).code == "never_fits"


def test_the_items_of_a_set_are_asked_for_by_count_or_by_name():
    pool = Pool(resource_types={"serial": {"kind": "set"}}).with_host({"serial": ["a", "b"]})
    assert pool.run("named", {"serial": ["a"]}).taken == {"n1": {"serial": ["a"]}}
    assert pool.run("any", {"serial": 1}).taken == {"n1": {"serial": ["b"]}}


@pytest.mark.parametrize(
    ("asked", "claimed"),
    [
        ({"gpu": 1, "gpu_memory": "10Gi"}, {"gpu": 1, "gpu_memory": 81920}),
        ({"gpu": 1, "gpu_memory": 0}, {"gpu": 1, "gpu_memory": 81920}),
        ({"gpu": 0.5}, {"gpu": 0.5, "gpu_memory": 40960}),
        ({"gpu": 0.5, "gpu_memory": 0}, {"gpu": 0.5}),
        ({"gpu_memory": "20Gi"}, {"gpu": 0.25, "gpu_memory": 20480}),
        ({"gpu_memory": 100}, {"gpu": 0.001, "gpu_memory": 100}),
        ({"gpu": 0, "gpu_memory": 100}, {"gpu_memory": 100}),
        ({"gpu": 0.1, "gpu_memory": "60Gi"}, {"gpu": 0.1, "gpu_memory": 61440}),
    ],
)
def test_a_whole_device_is_claimed_in_full_and_a_share_in_proportion(asked, claimed):
    assert Pool().with_host({"gpu": 1, "gpu_memory": "80Gi"}).run("a", asked).taken == {"n1/gpu0": claimed}


def test_shorthand_makes_devices_on_a_host_and_on_a_child_with_several():
    children = [{"name": "one", "resources": {"gpu": 1}}, {"name": "two", "resources": {"gpu": 2}}]
    granted = Pool().with_host({"gpu": 1}, children=children).run("a", {"gpu": 4})
    assert sorted(granted.providers) == ["n1/gpu0", "n1/one", "n1/two/gpu0", "n1/two/gpu1"]


def test_a_declared_device_behaves_as_a_gpu_does():
    pool = Pool(resource_types={"npu": {"device": "npu"}, "npu_memory": {"device": "npu", "unit": "Mi"}})
    pool.with_host({"npu": 2, "npu_memory": "8Gi"})
    assert pool.run("a", {"npu_memory": "2Gi"}).taken == {"n1/npu0": {"npu": 0.25, "npu_memory": 2048}}


def test_the_memory_of_a_request_is_per_device():
    pool = Pool().with_host({"gpu": 2, "gpu_memory": "16Gi"})
    assert pool.probe({"gpu": 2, "gpu_memory": "16Gi"}).kind == "granted"
    assert pool.probe({"gpu": 2, "gpu_memory": "17Gi"}).code == "never_fits"


def test_a_share_never_spans_two_devices():
    pool = Pool().with_host({"gpu": 2})
    pool.run("a b", {"gpu": 0.6})
    assert (pool.probe({"gpu": 0.5}).kind, pool.probe({"gpu": 0.4}).kind) == ("denied", "granted")


@pytest.mark.parametrize(
    ("card", "one", "other"),
    [
        (VGPU_CARD, {"gpu": 1}, {"gpu": 0, "gpu_memory": 1}),
        (VGPU_CARD, {"gpu": 0.1}, {"vgpu": 1}),
        (FPGA_CARD, {"fpga": 1}, {"fpga_region": 1}),
    ],
)
def test_a_whole_device_is_exclusive_and_a_device_excludes_its_parts(card, one, other):
    for first, second in ((one, other), (other, one)):
        pool = Pool().with_host(children=[card])
        pool.run("first", first)
        pool.queue("second", second)
        assert pool.release("first").story == ["released first", "granted second"]


@pytest.mark.parametrize(
    ("asked", "charged"),
    [
        ({"gpu": 0.1, "gpu_memory": "8Gi"}, {"gpu": 0.5, "gpu_memory": 8192}),
        ({"gpu": 0.5, "gpu_memory": 0}, {"gpu": 0.5, "gpu_memory": 8192}),
        ({"vgpu": 1}, {"vgpu": 1, "gpu": 0.25, "gpu_memory": 4096}),
        ({"fpga_region": 1}, {"fpga_region": 1, "fpga": 0.333}),
    ],
)
def test_no_spelling_gets_around_a_quota(asked, charged):
    pool = Pool().with_host(children=[VGPU_CARD, FPGA_CARD])
    pool.run("a", asked)
    assert pool.queues("used")["default"] == charged
    pool.release("a")
    for name, amount in charged.items():
        pool.configure(queues={"default": {"limit": {name: amount}}})
        assert pool.probe(asked).kind == "granted"
        pool.configure(queues={"default": {"limit": {name: amount - 0.001}}})
        assert (pool.probe(asked).code, pool.probe(asked).reason["resource"]) == ("queue_limit", name)


@pytest.mark.parametrize(
    "resources",
    [{"cpu": 2}, {"cpus": "1500m", "mem": 5}, {"cpu": 0}, {}, None, {"cpu": True}, {"cpu": -1}, {"cpu": [1]},
     {"cpu": 1, "cpus": 1}, {"cpo": 1}, {"gpu": 1.5}, {"ports": "[2-3]"}, {"cpu": 2**70}, [1], {"cpu": None}],
)  # fmt: skip
def test_a_request_is_answered_alike_whether_or_not_one_with_other_amounts_came_before(resources):
    answers = []
    for earlier_priority in (0, 1):
        pool = Pool().with_host({"cpu": 8, "memory": 64, "ports": "[1-4]"})
        pool.probe({"cpu": 1}, priority=earlier_priority, duration="1h")
        answers.append(pool.probe(resources, priority=1, duration="1h").data)
    assert answers[0] == answers[1]
