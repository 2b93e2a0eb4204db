"""What YARN does where its files say nothing."""

import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, configured, data_of, imported
from tests.importers.yarn_files import DOMINANT, hadoop, scheduler

HALVES = "root.queues=a,b", "root.a.capacity=40", "root.b.capacity=60"
MONITOR = {"yarn.resourcemanager.scheduler.monitor.enable": "true"}
OFF, ON = {"preempt": False}, {"preempt": True, "grace": "15s"}


@pytest.mark.parametrize(
    ("site", "lines", "policy"),
    [
        ({}, (), OFF),
        (dict.fromkeys(MONITOR, "false"), ("root.a.disable_preemption=true",), OFF),
        (MONITOR, (), ON),
        (MONITOR | {"yarn.resourcemanager.monitor.capacity.preemption.observe_only": "true"}, (), OFF),
        (MONITOR, ("root.disable_preemption=true",), OFF),
    ],
)
def test_queues_evict_only_if_yarns_did(site, lines, policy):
    conversion = imported("yarn", scheduler(*HALVES, *lines), hadoop(site))
    assert (configured(conversion, "policy"), conversion.warnings) == (policy, [])


def test_without_preemption_a_queue_below_its_guarantee_waits():
    pool = Pool(imported("yarn", scheduler(*HALVES))).with_host(resources={"memory": 100})
    assert all(pool.claims(queue="a", user=user, resources={"memory": 40}) for user in ("one", "two"))
    pool.send("allocation.request", name="owed", queue="b", resources={"memory": 50})
    assert pool.decisions[-1]["type"] == "allotter.allocation.queued"
    assert not [one for one in pool.decisions if one["type"].endswith(".revoking")]


def test_one_protected_queue_is_warned_of_where_others_are_preempted():
    (warning,) = imported("yarn", scheduler(*HALVES, "root.a.disable_preemption=true"), hadoop(MONITOR)).warnings
    assert "root.a.disable_preemption=true" in warning


@pytest.mark.parametrize(
    ("name", "said"), [("fair.FairScheduler", "Fair Scheduler"), ("fifo.FifoScheduler", "another")]
)
def test_under_another_scheduler_the_capacity_tree_is_not_imported(name, said):
    conversion = imported("yarn", scheduler(*HALVES), hadoop({"yarn.resourcemanager.scheduler.class": name}))
    assert data_of(conversion, "pool.configure") == [{"policy": OFF}]
    assert said in conversion.warnings[0]


@pytest.mark.parametrize(
    ("calculator", "cores"), [((), 10), (("resource-calculator=DefaultResourceCalculator",), 10), ((DOMINANT,), 4)]
)
def test_only_the_dominant_calculator_counts_more_than_memory(calculator, cores):
    conversion = imported("yarn", scheduler(*HALVES, "root.a.maximum-capacity=40", *calculator))
    pool = Pool(conversion).with_host(resources={"cpu": 10, "memory": 10})
    assert [pool.grants(queue="a", user="u", resources={name: 1}) for name in ("cpu", "memory")] == [cores, 4]
    assert conversion.warnings == []


def test_an_amount_that_the_default_calculator_ignores_is_kept_with_a_warning():
    conversion = imported("yarn", scheduler("root.queues=a", "root.a.maximum-capacity=[memory=1024,vcores=2]"))
    assert configured(conversion, "queues")["a"]["limit"] == {"memory": 1024, "cpu": 2}
    assert "default calculator ignores cpu" in conversion.warnings[0]


@pytest.mark.parametrize(("key", "granted"), [("root.", 40), ("root.p.", 40), ("", 80), ("root.p.a.", 80)])
def test_a_leaf_takes_the_schedulers_user_limit_factor_but_no_parents(key, granted):
    lines = "root.queues=p,q", "root.p.capacity=40", "root.q.capacity=60", "root.p.queues=a", "root.p.a.capacity=100"
    pool = Pool(imported("yarn", scheduler(*lines, f"{key}user-limit-factor=2"))).with_host(resources={"memory": 100})
    assert pool.grants(queue="p.a", user="u", resources={"memory": 1}) == granted


def test_a_queue_with_only_a_labels_capacity_has_all_its_hosts_and_no_others():
    lines = "root.queues=etl,train", "root.etl.capacity=100", "root.train.maximum-capacity=0"
    conversion = imported("yarn", scheduler(*lines, "root.train.accessible-node-labels.big.capacity=100"))
    for order in (("etl", "train"), ("train", "etl")):
        pool = Pool(conversion).with_host("small", resources={"memory": 3})
        pool.with_host("large", resources={"memory": 5}, traits=["big"])
        assert {name: pool.grants(queue=name, user="u", resources={"memory": 1}) for name in order} == {
            "etl": 3,
            "train": 5,
        }


def node(**settings):
    return imported("yarn", hadoop({f"yarn.nodemanager.{key}": value for key, value in settings.items()}))


@pytest.mark.parametrize(
    ("settings", "resources", "warned"),
    [
        ({"resource.memory-mb": 2048}, {"memory": 2048, "cpu": 8}, ""),
        ({"resource.memory-mb": -1, "resource.cpu-vcores": 2}, {"memory": 8192, "cpu": 2}, ""),
        ({"resource.memory-mb": 9, "resource.detect-hardware-capabilities": "true"}, {"memory": 9}, "detects its cpu"),
        ({"resource-plugins": "yarn.io/fpga"}, {"memory": 8192, "cpu": 8}, "finds its own FPGAs"),
        ({"resource-plugins": "yarn.io/gpu", "resource-plugins.gpu.allowed-gpu-devices": "0:0, 1:3"},
         {"memory": 8192, "cpu": 8, "gpu": 2}, ""),
    ],
)  # fmt: skip
def test_a_node_has_yarns_defaults_and_what_it_would_detect_is_warned_of(settings, resources, warned):
    conversion = node(**settings)
    assert data_of(conversion, "inventory.update")[0]["resources"] == resources
    assert [warned in warning for warning in conversion.warnings] == ([True] if warned else [])


def test_the_fair_schedulers_file_is_refused_by_name():
    with pytest.raises(BadSource, match="is the Fair Scheduler's file"):
        imported("yarn", '<allocations><queue name="a"/></allocations>')
