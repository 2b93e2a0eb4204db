"""Selectors, groups, functions, shared providers, profiles and gangs."""

import pytest

from tests.core.driver import Pool

ONE_GPU, REGION = {"resources": {"gpu": 1}}, {"fpga_region": 1}


def gpu(name, **labels):
    return {"name": name, "resources": {"gpu": 1}, "labels": labels}


def fpga_host(*functions, **fields):
    regions = [
        {"name": f"r{at}", "resources": REGION, "labels": {"make": "a"}, "function": function}
        for at, function in enumerate(functions)
    ]
    return {"name": "n1", "children": [{"name": "card", "resources": {"fpga": 1}, "children": regions}], **fields}


def fpga_pool(*functions):
    pool = Pool(
        functions={"gzip": {"where": {"labels": {"make": ["a"]}}}, "aes": {}, "lz4": {"where": {"traits": ["X"]}}}
    )
    pool.report(**fpga_host(*functions))
    return pool


def needs(function, resources=REGION):
    return {"groups": [{"resources": resources, "function": function}]}


@pytest.mark.parametrize(
    ("where", "hosts"),
    [
        ({"traits": ["AVX", "SPOT"]}, ["n2"]),
        ({"without": ["AVX"]}, ["n3"]),
        ({"labels": {"rack": ["r1", "r2"]}}, ["n1", "n2"]),
        ({"traits": ["AVX"], "without": ["SPOT"], "labels": {"rack": ["r1", "r2"]}}, ["n1"]),
        ({"labels": {"model": ["T4"]}}, []),
    ],
)
def test_a_selector_tests_the_host_and_not_its_devices(where, hosts):
    pool = Pool().with_host({"cpu": 1}, traits=["AVX"], labels={"rack": "r1"})
    pool.with_host({"cpu": 1}, traits=["AVX", "SPOT"], labels={"rack": "r2"})
    pool.with_host({"cpu": 1}, children=[gpu("gpu0", model="T4")])
    answers = [pool.request(name, {"cpu": 1}, where=where, wait=False) for name in "abc"]
    assert [answer.hosts[0] for answer in answers if answer.kind == "granted"] == hosts


def test_children_inherit_traits_and_labels_the_operators_too():
    pool = Pool().with_host(traits=["AVX"], labels={"numa": "0"}, children=[gpu("a"), gpu("b", numa="1")])
    pool.send("host.configure", {"name": "n1", "labels": {"team": "ml"}})
    where = {"traits": ["AVX"], "labels": {"numa": ["0"], "team": ["ml"]}}
    assert pool.run("a", groups=[ONE_GPU | {"where": where}]).providers == ["n1/a"]
    assert pool.probe(groups=[ONE_GPU | {"where": where}]).kind == "denied"


def test_each_type_comes_from_one_provider_and_all_of_a_group_from_the_same():
    sockets = [
        {"name": "s0", "resources": {"cpu": 4, "memory": 1}},
        {"name": "s1", "resources": {"cpu": 2, "memory": 8}},
    ]
    pool = Pool().with_host(children=sockets)
    assert pool.probe({"cpu": 4, "memory": 8}).taken == {"n1/s0": {"cpu": 4}, "n1/s1": {"memory": 8}}
    assert pool.probe({"cpu": 5}).code == "never_fits"
    assert pool.probe(groups=[{"resources": {"cpu": 4, "memory": 8}}]).code == "never_fits"


def test_groups_may_share_a_provider_unless_isolated_but_a_count_never_does():
    pool, half = Pool().with_host({"gpu": 1}), {"resources": {"gpu": 0.5}}
    assert [(it["provider"], it["group"]) for it in pool.probe(groups=[half, half]).claims] == [
        ("n1/gpu0", 0),
        ("n1/gpu0", 1),
    ]
    assert pool.probe(groups=[half, half], isolate=True).code == "never_fits"
    assert pool.probe(groups=[half | {"count": 2}]).code == "never_fits"


def test_a_loose_group_leaves_the_one_device_that_a_strict_group_needs():
    pool = Pool().with_host(children=[gpu("a", model="T4"), gpu("b", model="A100")])
    granted = pool.run("a", groups=[ONE_GPU, ONE_GPU | {"where": {"labels": {"model": ["T4"]}}}])
    assert {claim["group"]: claim["provider"] for claim in granted.claims} == {0: "n1/b", 1: "n1/a"}


def test_aligned_groups_have_the_label_and_one_value_of_it():
    pool = Pool().with_host(children=[gpu("a"), gpu("b"), gpu("c", numa="0"), gpu("d", numa="1"), gpu("e", numa="1")])
    assert pool.run("a", groups=[ONE_GPU, ONE_GPU], align=["numa"]).providers == ["n1/d", "n1/e"]
    assert pool.probe(groups=[ONE_GPU | {"count": 2}], align=["numa"]).kind == "denied"


def test_a_region_that_holds_the_function_is_preferred_and_any_other_is_programmed():
    pool = fpga_pool("aes", "gzip")
    claim = {"provider": "n1/card/r1", "resources": REGION, "group": 0, "function": "gzip"}
    assert pool.run("a", **needs("gzip")).claims == [claim]
    assert pool.run("b", **needs("gzip")).claims == [claim | {"provider": "n1/card/r0", "program": "gzip"}]


def test_a_host_that_holds_the_function_is_preferred():
    pool = fpga_pool(None)
    pool.report(**fpga_host(None, None, "gzip") | {"name": "n2"})
    assert pool.run("a", **needs("gzip")).providers == ["n2/card/r2"]


def test_a_function_with_no_bitstream_for_a_region_is_had_only_where_it_is_loaded():
    assert fpga_pool(None).probe(**needs("lz4")).code == "never_fits"
    assert fpga_pool("lz4").probe(**needs("lz4")).kind == "granted"


def test_a_region_in_use_is_never_reprogrammed():
    pool, half = fpga_pool(None), {"fpga_region": 0.5}
    pool.run("a", **needs("gzip", half))
    assert pool.probe(**needs("aes", half)).kind == "denied"
    assert "program" not in pool.run("b", **needs("gzip", half)).claims[0]


def test_a_function_stays_loaded_past_its_holder_and_an_unchanged_report():
    pool = fpga_pool("aes")
    pool.probe(**needs("gzip"))
    pool.report(**fpga_host("aes"))
    assert "program" not in pool.run("a", **needs("gzip")).claims[0]


@pytest.mark.parametrize(("reported", "story"), [("gzip", []), ("aes", ["revoked a"]), (None, ["revoked a"])])
def test_a_changed_report_without_the_function_revokes_only_who_asked_for_it(reported, story):
    pool = fpga_pool("aes", "aes")
    pool.run("a", **needs("gzip"))
    pool.run("plain", REGION)
    answer = pool.report(**fpga_host(reported, reported, generation=1))
    assert answer.story == story
    assert all(it.reason["provider"] == "n1/card/r0" for it in answer.all if it.kind == "revoked")


def test_a_shared_provider_serves_the_hosts_that_it_selects_and_is_counted_once():
    pool = Pool().with_hosts(2, {"cpu": 1}, labels={"rack": "r1"}).with_host({"cpu": 8}, labels={"rack": "r2"})
    pool.report("nfs", {"disk": 100}, shared_with={"labels": {"rack": ["r1"]}})
    assert pool.run("a", {"cpu": 1, "disk": 60}).taken == {"n1": {"cpu": 1}, "nfs": {"disk": 60}}
    assert pool.probe({"cpu": 2, "disk": 1}).code == "never_fits"
    assert pool.queue("b", {"cpu": 1, "disk": 60}).reason["resource"] == "disk"
    assert pool.release("a").story == ["released a", "granted b"]


def test_a_release_on_a_shared_provider_serves_a_request_for_another_host():
    pool = Pool(resource_types={"licence": {}}).with_host({"cpu": 1}).with_host({"gpu": 1})
    pool.report("server", {"licence": 1}, shared_with={})
    pool.run("a", {"cpu": 1, "licence": 1})
    pool.queue("b", {"gpu": 1, "licence": 1})
    assert pool.release("a").about("b").hosts == ["n2"]
    assert pool.remove("server").about("b").reason["provider"] == "server"


def test_a_profile_supplies_each_field_and_each_type_that_is_left_out():
    profile = {"resources": {"cpu": 1, "memory": 8, "gpu": 1}, "lease": "1m", "queue": "lab"}
    pool = Pool(queues={"lab": {}}, profiles={"p": profile}).with_host({"cpu": 4, "memory": 8})
    granted = pool.run("a", {"cpus": 2, "gpu": 0}, profile="p")
    assert granted.taken == {"n1": {"cpu": 2, "memory": 8}}
    assert (granted.data["profile"], granted.data["queue"], "lease_until" in granted.data) == ("p", "lab", True)


def test_max_concurrent_caps_a_profiles_members_on_each_host():
    pool = Pool(profiles={"p": {"resources": {"cpu": 1}, "max_concurrent": 2}}).with_hosts(2, {"cpu": 8})
    assert pool.run("gang", profile="p", count=3).hosts == ["n1", "n1", "n2"]
    pool.run("a", profile="p")
    assert pool.queue("b", profile="p").code == "max_concurrent"
    assert pool.release("a").story == ["released a", "granted b"]


def test_the_first_alternative_that_fits_is_taken():
    pool = Pool().with_host({"cpu": 8, "gpu": 1})
    ways = [{"name": "fast", "resources": {"gpu": 1}}, {"name": "slow", "resources": {"cpu": 4}}]
    assert pool.run("a", {"cpu": 1}, alternatives=ways).taken == {"n1": {"cpu": 1}, "n1/gpu0": {"gpu": 1}}
    slow = pool.run("b", {"cpu": 1}, alternatives=ways)
    assert (slow.taken, slow.data["alternative"], slow.data["alternative_name"]) == ({"n1": {"cpu": 4}}, 1, "slow")


def test_a_gang_is_granted_whole_or_takes_nothing():
    pool = Pool().with_hosts(2, {"gpu": 2})
    pool.run("a", {"gpu": 1})
    pool.queue("gang", {"gpu": 2}, count=2)
    assert pool.probe({"gpu": 2}).kind == "granted"
    assert sorted(pool.release("a").about("gang").hosts) == ["n1", "n2"]


def test_a_colocated_gang_keeps_to_hosts_with_one_value_of_the_label():
    pool = Pool().with_host({"cpu": 8}).with_host({"cpu": 2}, labels={"rack": "r1"})
    pool.with_hosts(2, {"cpu": 2}, labels={"rack": "r2"})
    assert pool.probe({"cpu": 1}, count=3, colocate="rack").hosts == ["n3", "n3", "n4"]
    assert pool.probe({"cpu": 1}, count=5, colocate="rack").code == "never_fits"
    assert pool.probe({"cpu": 1}, count=3, colocate="rack", max_per_host=1).code == "never_fits"
    assert sorted(pool.probe({"cpu": 1}, count=4, max_per_host=1).hosts) == ["n1", "n2", "n3", "n4"]


def test_a_member_leaves_the_device_whose_parts_the_next_member_needs():
    cards = [
        gpu(name) | {"children": [{"name": "part", "resources": {"vgpu": it}}]} for name, it in (("a", 1), ("b", 4))
    ]
    assert Pool().with_host(children=[*cards, gpu("c")]).probe({"gpu": 1, "vgpu": 1}, count=2).kind == "granted"


def test_a_gang_with_more_members_than_its_profile_allows_on_all_hosts_never_fits():
    pool = Pool(profiles={"p": {"max_concurrent": 2}}).with_host({"cpu": 8})
    assert pool.probe({"cpu": 1}, profile="p", count=3).code == "never_fits"
