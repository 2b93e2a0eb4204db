import pytest

from allotter_services.importers.sources import BadSource, Source
from tests.importers.harness import Pool, configured, data_of, imported


def scalar(name, value, **fields):
    return {"name": name, "type": "SCALAR", "scalar": {"value": value}, **fields}


def ports(begin, end, **fields):
    return {"name": "ports", "type": "RANGES", "ranges": {"range": [{"begin": begin, "end": end}]}, **fields}


def static(role):
    return {"type": "STATIC", "role": role}


def dynamic(role, **fields):
    return {"type": "DYNAMIC", "role": role, **fields}


def host(*contents):
    (report,) = data_of(imported("mesos", *contents), "inventory.update")
    return report


def test_reserved_amounts_add_to_the_total_and_stay_with_their_role():
    conversion = imported("mesos", "cpus:3.5; cpus(ads):0.5;cpus(*):1;ports:[31000-31009];ports(ads):[30990-30999]\n")
    assert data_of(conversion, "inventory.update")[0]["resources"] == {"cpu": 5, "ports": "[30990-31009]"}
    pool = Pool(conversion)
    assert (pool.grants(resources={"cpu": 0.5}), pool.grants(resources={"ports": 5})) == (9, 2)
    assert pool.claims(role="ads", resources={"cpu": 0.5, "ports": "[30990-30999]"})


def test_values_are_held_as_mesos_holds_them():
    conversion = imported("mesos", "cpus:1.5015;mem:67108864;gpus:0;bugs:{b, a};vlans:[5-9, 1-4,7-12];licence:2")
    resources = {"cpu": 1.502, "memory": 67108864, "bugs": ["a", "b"], "vlans": "[1-12]", "licence": 2}
    assert data_of(conversion, "inventory.update")[0]["resources"] == resources
    assert configured(conversion, "resource_types") == {
        "bugs": {"kind": "set"},
        "vlans": {"kind": "range"},
        "licence": {},
    }
    assert Pool(conversion).grants(resources={"bugs": 1}) == 2


def test_attributes_are_told_from_resources_and_become_labels():
    report = host(";rack:r 1;level:2\nurl:http://x;", "cpus:1", Source("attributes", b"floor:3"))
    assert report["labels"] == {"rack": "r1", "level": "2", "url": "http://x", "floor": "3"}
    assert report["resources"] == {"cpu": 1}


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, "unreserved"),
        ({"role": "*", "reservation_type": "STATIC"}, "unreserved"),
        ({"role": "ads"}, "static"),
        ({"role": "ads", "reservation_type": "STATIC"}, "static"),
        ({"reservations": [static("ads")]}, "static"),
        ({"role": "ads", "reservation": {}}, "dynamic"),
        ({"role": "ads", "reservation_type": "DYNAMIC"}, "dynamic"),
        ({"reservations": [dynamic("ads")]}, "dynamic"),
        (
            {"role": "ads", "reservation": {"principal": "p"}, "reservations": [dynamic("ads", principal="p")]},
            "dynamic",
        ),
    ],
)
def test_each_form_gives_one_of_three_states(fields, state):
    conversion = imported("mesos", [scalar("cpus", 2, **fields)])
    assert ("reservations" in data_of(conversion, "inventory.update")[0]) == (state == "static")
    assert len(data_of(conversion, "reservation.create")) == (state == "dynamic")
    assert Pool(conversion).grants(resources={"cpu": 1}) == (2 if state == "unreserved" else 0)


def test_a_refined_reservation_is_carved_from_the_one_it_refines():
    stacks = [static("eng")], [static("eng"), dynamic("eng/web")], [dynamic("ml"), dynamic("ml/a/b")]
    pool = Pool(imported("mesos", [scalar("cpus", 2, reservations=stack) for stack in stacks]))
    granted = {role: pool.grants(role=role, resources={"cpu": 1}) for role in ("eng", "eng/web", "ml", "ml/a/b")}
    assert granted == {"eng": 2, "eng/web": 2, "ml": 0, "ml/a/b": 2}


def test_what_an_agent_runs_is_adopted_from_the_reservations_it_uses():
    ads, ml = {"role": "ads"}, {"reservations": [dynamic("ml")]}
    agent = {
        "hostname": "n1",
        "unreserved_resources_full": [scalar("cpus", 8), scalar("gpus", 8), ports(1, 10)],
        "reserved_resources_full": {"ml": [scalar("gpus", 3, **ml)], "ads": [scalar("gpus", 2, **ads)]},
        "used_resources_full": [
            *(scalar("cpus", 7.8), scalar("gpus", 7), ports(2, 4)),
            *(scalar("gpus", 1, **ads), scalar("gpus", 3, **ml)),
        ],
    }
    pool = Pool(imported("mesos", {"slaves": [agent]}, host=None))
    assert (pool.grants(resources={"cpu": 0.1}), pool.grants(resources={"ports": 1})) == (2, 7)
    assert [pool.grants(role=role, resources={"gpu": 1}) for role in ("*", "ml", "ads")] == [1, 0, 1]


def test_an_older_master_is_read_from_its_summaries_and_an_inactive_agent_takes_no_work():
    summaries = {
        "hostname": "n",
        "resources": {"cpus": 6, "ports": "[1-9]"},
        "reserved_resources": {"ads": {"cpus": 2, "ports": "[4-5]"}},
        "used_resources": {"cpus": 1, "gpus": 0},
    }
    pool = Pool(imported("mesos", {"slaves": [{**summaries, "id": "S0"}, {**summaries, "id": "S1", "active": False}]}))
    assert [pool.grants(role=role, resources={"cpu": 1}) for role in ("*", "ads")] == [3, 2]
    assert pool.claims(resources={"ports": 7})[0]["resources"] == {"ports": "[1-3,6-9]"}


def test_use_beyond_what_an_agent_has_is_left_out_with_a_warning():
    agent = {"hostname": "n", "resources": {"cpus": 2, "mem": 2}, "used_resources": {"cpus": 3, "mem": 1}}
    conversion = imported("mesos", {"slaves": [agent]})
    assert conversion.warnings == ["n: uses more cpu than it has for the role *; none is adopted"]
    assert Pool(conversion).grants(resources={"memory": 1}) == 1


def test_revocable_resources_are_left_out_with_a_warning():
    conversion = imported("mesos", [scalar("cpus", 2), scalar("cpus", 8, revocable={})])
    assert data_of(conversion, "inventory.update")[0]["resources"] == {"cpu": 2}
    assert conversion.warnings == ["h: revocable cpus has no equivalent, and is left out"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("mem:1GB", "takes no units"),
        ("cpus():1", "not a valid role"),
        ("cpus(a//b):1", "not a valid role"),
        ("cpus:-1", "is negative"),
        ("cpus:0.00001", "rounds to it"),
        ("cpus", "name:value"),
        ("--resources=cpus:1", "name:value"),
        ("ports:[80]", "not a list of ranges"),
        ("ports:[9-1]", "not a range"),
        ("x:{a,a}", "repeats an item"),
        ("gpus:0.5", "not a whole number"),
        ("disk:[1-2]", "is a range here, but is already a scalar"),
    ],
)
def test_bad_text_is_refused_with_its_line(entry, cause):
    with pytest.raises(BadSource, match=f"file1, line 2: .*{cause}"):
        imported("mesos", f"disk:1;\n{entry}")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"type": "TEXT"}, "type"),
        ({"type": "SET"}, "has the field set"),
        ({"role": "*", "reservation": {}}, "means unreserved"),
        ({"reservation_type": "DYNAMIC"}, "means unreserved"),
        ({"role": "a", "reservation": {"type": "DYNAMIC"}}, "holds no type or role"),
        ({"role": "a", "reservation": {}, "reservation_type": "STATIC"}, "has no reservation field"),
        ({"reservations": [{"role": "a"}]}, "has a type and a role"),
        ({"reservations": [dynamic("*")]}, "means unreserved"),
        ({"reservations": [dynamic("a"), static("a/b")]}, "only the first"),
        ({"reservations": [static("a"), dynamic("ab")]}, "not strictly beneath"),
        ({"role": "a/b", "reservations": [static("a"), dynamic("a/b")]}, "no role or reservation field"),
        ({"role": "b", "reservations": [static("a")]}, "role is b"),
        ({"role": "a", "reservations": [dynamic("a")]}, "both role and reservation"),
        ({"role": "a", "reservation": {"principal": "p"}, "reservations": [dynamic("a")]}, "differ in principal"),
        ({"revocable": {}, "reservations": [dynamic("a")]}, "cannot be reserved dynamically"),
        ({"disk": {}}, "only disk"),
        ({"shared": {}}, "only a persistent volume"),
    ],
)
def test_an_invalid_state_is_refused_with_its_line(fields, cause):
    with pytest.raises(BadSource, match=f"file1, line 1?[0-9]: .*{cause}") as refusal:
        imported("mesos", [scalar("mem", 1), scalar("cpus", 1, **fields)])
    assert int(str(refusal.value).split()[2].rstrip(":")) >= 9  # where the second resource starts
