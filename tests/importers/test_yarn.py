import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, configured, data_of, imported
from tests.importers.yarn_files import DOMINANT, hadoop, scheduler


def types(**units):
    return hadoop(
        {"yarn.resource-types": ", ".join(["yarn.io/gpu", *units])}
        | {f"yarn.resource-types.{name}.units": unit for name, unit in units.items()}
    )


def queues(*lines, declared=()):
    return configured(imported("yarn", scheduler(*lines), *declared), "queues")


MIXED = "legacy-queue-mode.enabled=false"
ONE_QUEUE = ("root.queues=a", "root.a.capacity=100")


def test_a_gpu_in_a_vector_limits_gpus_though_yarn_would_skip_it():
    vector = "[memory=100Gi,vcores=20,gpu=1]"
    lines = "root.queues=dev", f"root.dev.capacity={vector}", f"root.dev.maximum-capacity={vector}"
    conversion = imported("yarn", scheduler(*lines), types())
    assert configured(conversion, "queues")["dev"]["guarantee"] == {"memory": 102400, "cpu": 20, "gpu": 1}
    assert "gpu is not listed in yarn.resource-types" in conversion.warnings[0]
    assert Pool(conversion).with_host(resources={"gpu": 8}).grants(queue="dev", resources={"gpu": 1}) == 1


def test_percentages_nest_and_bind_every_declared_type():
    lines = "root.queues=a,b", "root.a.capacity=40", "root.b.capacity=60", "root.a.maximum-capacity=50"
    lines += "root.a.queues=x-1", "root.a.x-1.capacity=100", "root.a.x-1.maximum-capacity=50"
    conversion = imported("yarn", scheduler(*lines, DOMINANT), types(licence=""))
    assert configured(conversion, "queues")["b"]["guarantee"] == dict.fromkeys(
        ["memory", "cpu", "gpu", "licence"], "60%"
    )
    assert Pool(conversion).with_host(resources={"licence": 20}).grants(queue="a.x-1", resources={"licence": 1}) == 5


def test_a_vector_keeps_a_mode_for_each_type_and_converts_units_exactly():
    vector = "[memory=1G, vcores=2w, yarn.io/gpu=50%, net=500M, watts=1500]"
    tree = queues(MIXED, "root.queues=a", f"root.a.capacity={vector}", declared=[types(net="G", watts="m")])
    assert tree["a"]["guarantee"] == {"memory": 10**9 / 2**20, "cpu": "2w", "gpu": "50%", "net": 0.5, "watts": 1.5}


def test_a_custom_type_in_a_vector_is_declared_and_kept():
    conversion = imported("yarn", scheduler("root.queues=a", "root.a.maximum-capacity=[com.acme/x=2k]"))
    pool = Pool(conversion).with_host(resources={"com.acme/x": 9000})
    assert pool.grants(queue="a", resources={"com.acme/x": 1000}) == 2


@pytest.mark.parametrize(("mode", "limit"), [((), {"memory": 8192, "gpu": 0}), ((MIXED,), {"memory": 8192})])
def test_zero_in_a_maximum_means_none_only_for_a_custom_type_in_legacy_mode(mode, limit):
    maximum = "root.a.maximum-capacity=[memory=8192,vcores=0,yarn.io/gpu=0]"
    assert queues(*mode, "root.queues=a", maximum)["a"]["limit"] == limit


@pytest.mark.parametrize(
    ("settings", "granted"),
    [
        (["root.a.capacity=20", "root.b.capacity=80"], 20),
        (
            ["root.a.capacity=20", "root.b.capacity=80", "root.a.user-limit-factor=1.5", "root.a.maximum-capacity=50"],
            30,
        ),
        (["root.a.capacity=20", "root.b.capacity=80", "root.a.user-limit-factor=-1"], 100),
        (["root.a.capacity=1w", "root.b.capacity=3w"], 25),
        (["root.a.capacity=[memory=1024,vcores=7]", "root.a.user-limit-factor=2"], 14),
    ],
)
def test_a_user_is_capped_at_a_multiple_of_the_guarantee(settings, granted):
    pool = Pool(imported("yarn", scheduler("root.queues=a,b", *settings, DOMINANT))).with_host(resources={"cpu": 100})
    assert pool.grants(queue="a", user="u1", resources={"cpu": 1}) == granted


def test_what_the_newer_mode_clamps_is_scaled_down_with_a_warning():
    lines = "root.queues=p", "root.p.capacity=[vcores=9]", "root.p.queues=a,b"
    conversion = imported(
        "yarn", scheduler(MIXED, DOMINANT, *lines, "root.p.a.capacity=[vcores=6]", "root.p.b.capacity=[vcores=12]")
    )
    children = configured(conversion, "queues")["p"]["queues"]
    assert [child["guarantee"] for child in children.values()] == [{"cpu": 3}, {"cpu": 6}]
    assert "scaled down" in conversion.warnings[0]
    Pool(conversion)


def test_node_labels_keep_a_queue_off_other_partitions_and_give_it_a_profile():
    lines = "root.queues=a,b", "root.a.accessible-node-labels=fast", "root.b.accessible-node-labels= "
    pool = Pool(imported("yarn", scheduler(*lines, "root.a.default-node-label-expression=fast")))
    pool.with_host("plain", resources={"cpu": 2}).with_host("quick", resources={"cpu": 3}, traits=["fast"])
    assert pool.grants(queue="b", resources={"cpu": 1}) == 2
    assert pool.claims(profile="a", resources={"cpu": 1})[0]["provider"] == "quick"


def test_a_stopped_queue_stops_those_beneath_it():
    tree = queues("root.queues=p,q", "root.p.state=STOPPED", "root.p.queues=a")
    assert tree == {"p": {"stopped": True, "queues": {"a": {"stopped": True}}}, "q": {}}


def test_properties_are_read_as_hadoop_reads_them():
    text = hadoop(
        {
            "share": "12.5",
            " yarn.scheduler.capacity.root.queues\n": "a, b",
            "yarn.scheduler.capacity.root.a.capacity": "1",
            "yarn.scheduler.capacity.root.a.capacity ": "${share}",
            "yarn.scheduler.capacity.root.a.maximum-capacity": "",
            "yarn.scheduler.capacity.root.b.capacity": "87.5",
            "yarn.scheduler.capacity.root.unlisted.capacity": "100",
        }
    )
    tree = configured(imported("yarn", text), "queues")
    assert list(tree) == ["a", "b"]
    assert tree["a"]["guarantee"]["memory"] == "12.5%"
    assert "limit" not in tree["a"]


def test_a_node_is_converted_to_each_types_unit():
    stated = {"resource-type.net": "5000M", "resource-type.watts": "2m", "resource-type.yarn.io/gpu": "2"}
    stated |= {"resource.memory-mb": "4096", "resource.cpu-vcores": "8"}
    node = hadoop({f"yarn.nodemanager.{key}": value for key, value in stated.items()})
    conversion = imported("yarn", node, types(net="G", watts="m"))
    (host,) = data_of(conversion, "inventory.update")
    assert host["resources"] == {"memory": 4096, "cpu": 8, "net": 5, "watts": 0.002, "gpu": 2}
    assert Pool(conversion).grants(resources={"net": "1G"}) == 5


@pytest.mark.parametrize(
    ("key", "harmless", "lost"),
    [
        ("root.a.ordering-policy", "fifo", "fair"),
        ("root.a.acl_submit_applications", "*", " "),
        ("root.a.minimum-user-limit-percent", "100", "25"),
        ("maximum-am-resource-percent", "1", "0.1"),
    ],
)
def test_a_setting_is_warned_of_only_where_it_has_an_effect(key, harmless, lost):
    assert imported("yarn", scheduler(*ONE_QUEUE, f"{key}={harmless}")).warnings == []
    (warning,) = imported("yarn", scheduler(*ONE_QUEUE, f"{key}={lost}")).warnings
    assert warning.startswith(f"file1, line 4: yarn.scheduler.capacity.{key}=")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (scheduler("root.queues=a,b", "root.a.capacity=33", "root.b.capacity=66"), "line 2: .* sum to 99%"),
        (scheduler("root.queues=a", "root.a.capacity=lots"), "line 3: .*is not a percentage"),
        (scheduler("root.queues=a", "root.a.capacity=[memory=1MB]"), "line 3: .*'1MB' is not a number"),
        (scheduler("root.queues=a", "root.a.capacity=[memory=9]", "root.a.maximum-capacity=[memory=8]"), "line 3: "),
        (scheduler("root.queues=a", "root.state=STOPPED", "root.a.state=RUNNING"), "line 4: .*cannot run beneath"),
        (scheduler("root.a.capacity=100"), "line 2: .*root.queues is not set"),
        (hadoop({"yarn.resource-types": "vcores"}), "line 2: .*vcores is built in"),
        (hadoop({"yarn.resource-types": "10x"}), "line 2: .*not a valid name"),
        (types(net="MB"), "line 3: .*is not one of the units"),
        ("<project/>", "line 1: starts with <project>"),
        ("<configuration>\n<property>\n</configuration>", "line 3: is not well-formed XML"),
    ],
)
def test_what_yarn_refuses_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("yarn", text)


def test_an_entity_is_not_read_from_outside(tmp_path):
    (tmp_path / "outside").write_text("leaked")
    text = f'<!DOCTYPE c [<!ENTITY x SYSTEM "{(tmp_path / "outside").as_uri()}">]>' + scheduler("root.queues=&x;")
    with pytest.raises(BadSource, match="is not well-formed XML") as refusal:
        imported("yarn", text)
    assert "leaked" not in str(refusal.value)
