"""Roles, and what is reserved for them."""

import pytest

from tests.core.driver import Pool


def reserved(role, resources):
    return {"reservations": [{"role": role, "resources": resources}]}


def lots(granted):
    return [(claim.get("role"), claim.get("reservation"), claim["resources"]["cpu"]) for claim in granted.claims]


@pytest.mark.parametrize(
    ("role", "kind"),
    [("ads", "granted"), ("ads/web", "granted"), ("adsense", "denied"), ("*", "denied"), (None, "denied")],
)
def test_a_reservation_serves_its_role_and_those_beneath(role, kind):
    assert Pool().with_host({"cpu": 4}, **reserved("ads", {"cpu": 4})).probe({"cpu": 1}, role=role).kind == kind


def test_a_role_may_not_use_what_is_reserved_beneath_it():
    assert (
        Pool().with_host({"cpu": 4}, **reserved("ads/web", {"cpu": 4})).probe({"cpu": 1}, role="ads").code
        == "never_fits"
    )


def test_the_nearest_role_is_drawn_on_first_the_static_before_the_dynamic_and_the_unreserved_last():
    pool = Pool().with_host({"cpu": 10}, **reserved("ads", {"cpu": 3}))
    pool.reserve("wide", "ads", {"cpu": 2})
    pool.reserve("narrow", "ads/web", {"cpu": 1}, from_role="ads")
    assert lots(pool.probe({"cpu": 2}, role="ads/web")) == [("ads/web", "narrow", 1), ("ads", None, 1)]
    assert lots(pool.probe({"cpu": 6}, role="ads")) == [("ads", None, 2), ("ads", "wide", 2), (None, None, 2)]
    assert pool.total("cpu") == 10


def test_a_role_goes_to_the_host_that_has_its_reservation():
    pool = Pool().with_host({"cpu": 2}).with_host({"cpu": 64}, **reserved("ads", {"cpu": 2}))
    assert pool.run("a", {"cpu": 2}, role="ads").hosts == ["n2"]


def test_a_star_changes_nothing_in_a_static_reservation_or_a_from_role():
    pool = Pool().with_host({"cpu": 4}, **reserved("*", {"cpu": 4}))
    assert lots(pool.probe({"cpu": 4})) == [(None, None, 4)]
    assert pool.reserve("res", "ads", {"cpu": 4}, from_role="*").kind == "reservation.created"


@pytest.mark.parametrize(
    ("role", "from_role", "cpu", "code"),
    [
        ("*", None, 1, "invalid"),
        ("ads//web", None, 1, "invalid"),
        ("ads", "ads", 1, "invalid"),
        ("adsense", "ads", 1, "invalid"),
        ("ads", "ads/web", 1, "invalid"),
        ("ops", None, 4, "does_not_fit"),
        ("ads/web", "ads", 3, "does_not_fit"),
    ],
)
def test_a_reservation_needs_a_role_strictly_beneath_its_source_and_enough_free_there(role, from_role, cpu, code):
    pool = Pool().with_host({"cpu": 8}, **reserved("ads", {"cpu": 2}))
    pool.run("a", {"cpu": 3})
    assert pool.reserve("res", role, {"cpu": cpu}, from_role=from_role).outcome == f"rejected {code}"


def test_a_dynamic_reservation_outlives_reports_but_not_its_host():
    pool = Pool().with_host({"cpu": 4})
    pool.reserve("res", "ads", {"cpu": 4})
    assert pool.reserve("res", "ads", {"cpu": 0}).code == "name_in_use"
    pool.report("n1", {"cpu": 5})
    assert pool.probe({"cpu": 2}).kind == "denied"
    pool.remove("n1")
    pool.report("n1", {"cpu": 5})
    assert pool.probe({"cpu": 5}).kind == "granted"


def test_a_reservation_is_deleted_only_once_it_is_unused_and_then_serves_who_waits():
    pool = Pool().with_host({"cpu": 4})
    pool.reserve("wide", "ads", {"cpu": 4})
    pool.reserve("narrow", "ads/web", {"cpu": 1}, from_role="ads")
    pool.run("a", {"cpu": 1}, role="ads/web")
    pool.queue("b", {"cpu": 4})
    assert (pool.unreserve("narrow").outcome, pool.unreserve("wide").outcome) == ("rejected in_use",) * 2
    pool.release("a")
    assert pool.unreserve("narrow").kind == "reservation.deleted"
    assert pool.unreserve("wide").story == ["granted b"]


def test_reserved_devices_are_whole_ones_of_at_least_the_memory_named():
    cards = [{"name": name, "resources": {"gpu": 1, "gpu_memory": size}} for name, size in (("a", 8), ("b", 16))]
    pool = Pool().with_host(children=cards)
    assert pool.reserve("res", "ads", {"gpu": 1, "gpu_memory": 10}).kind == "reservation.created"
    assert pool.run("a", {"gpu": 1}).providers == ["n1/a"]
    assert pool.probe({"gpu": 0, "gpu_memory": 1}).kind == "denied"
    assert pool.run("b", {"gpu": 1}, role="ads").claims == [
        {"provider": "n1/b", "resources": {"gpu": 1, "gpu_memory": 16}, "role": "ads", "reservation": "res"}
    ]


def test_reserved_ports_go_to_their_role_alone():
    pool = Pool().with_host({"ports": "[80-82]"}, **reserved("web", {"ports": "[80-80]"}))
    assert pool.probe({"ports": "[80-80]"}).code == "never_fits"
    assert pool.run("a", {"ports": 2}).taken == {"n1": {"ports": "[81-82]"}}
    assert pool.run("b", {"ports": 1}, role="web").claims[0]["resources"] == {"ports": "[80-80]"}


def test_static_reservations_past_the_total_are_rejected():
    assert Pool().report("n1", {"cpu": 4}, **reserved("ads", {"cpu": 5})).outcome == "rejected does_not_fit"
