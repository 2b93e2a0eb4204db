"""Pods that start together or not at all."""

import pytest

from allotter_services.views.keys import Table
from tests.kubernetes.case import apart_from
from tests.support.waiting import wait_until

WORKERS = ["w0", "w1", "w2"]


@pytest.fixture(scope="module", autouse=True)
def _pod_groups(stage):
    """Installed while the scheduler runs, which has to notice."""
    stage.define("scheduling.x-k8s.io/v1alpha1", "PodGroup")


@pytest.fixture
def running(case):
    """A gang with a worker on each of three nodes. Gives the workers by node."""
    for name in "abc":
        case.node(name, gpus=2)
    case.gang("g", 3, WORKERS, gpus=2)
    return dict(zip(case.bound(*WORKERS), WORKERS, strict=True))


def test_unlike_members_are_bound_together_or_not_at_all(case):
    case.node("a", gpus=8)
    case.node("small", labels={"role": "head"})
    case.gang("g", 3, ["w0", "w1"], gpus=8)
    assert case.waits("w0", "2 of the 3")["reason"] == "WaitingForGang"
    case.gang("g", 3, ["launcher"], cpu=2, nodeSelector={"role": "head"})
    case.waits("launcher", "never_fits")
    assert case.placed() == {}
    case.node("b", gpus=8)
    launcher, *workers = case.bound("launcher", "w0", "w1")
    assert (launcher, sorted(workers)) == ("small", ["a", "b"])
    case.holds({"gang/g": ["a", "b", "small"]})


def test_kueues_labels_make_a_gang(case):
    marks = {
        "labels": {"kueue.x-k8s.io/pod-group-name": "g"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": "2"},
    }
    case.node("a")
    case.pod("w0", **marks)
    case.waits("w0", "1 of the 2")
    case.pod("w1", **marks)
    case.holds({"gang/g": ["a", "a"]})


def test_workers_that_repel_each_other_may_still_share_a_node_with_their_launcher(case):
    case.node("a")
    case.node("b")
    case.gang("g", 3, ["w0", "w1"], labels={"app": "worker"}, affinity=apart_from("worker"))
    case.gang("g", 3, ["launcher"])
    assert sorted(case.bound("w0", "w1", "launcher")[:2]) == ["a", "b"]


def test_a_launcher_that_repels_its_workers_is_kept_from_them(case):
    case.node("a")
    case.node("b")
    case.gang("g", 2, ["worker"], labels={"app": "worker"})
    case.gang("g", 2, ["launcher"], affinity=apart_from("worker"))
    assert sorted(case.bound("worker", "launcher")) == ["a", "b"]


def test_no_member_is_bound_if_the_binding_of_one_would_be_refused(case):
    version, rule = (
        "admissionregistration.k8s.io/v1",
        {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]},
    )
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "resources": ["pods/binding"]}]},
        "validations": [
            {"expression": f"request.namespace != '{case.name}' || request.name != 'w1'", "message": "not w1"}
        ],
    }
    case.create_global(version, "ValidatingAdmissionPolicy", "p", spec=policy)
    case.create_global(
        version,
        "ValidatingAdmissionPolicyBinding",
        "p",
        spec={"policyName": case.full("p"), "validationActions": ["Deny"]},
    )
    case.gang("g", 2, ["w0", "w1"])
    trial = {"metadata": {"name": "w1"}, "target": {"name": "any"}}
    wait_until(lambda: "not w1" in case.stage.server.http.post(f"{case.pods}/w1/binding?dryRun=All", json=trial).text)
    case.node("a")
    case.waits("w0", "not w1")
    assert case.placed() == {}
    case.call("DELETE", f"/apis/{version}/validatingadmissionpolicybindings/{case.full('p')}")
    case.bound("w0", "w1")


def test_a_replacement_takes_the_place_of_a_failed_pod_ahead_of_those_that_wait(case, running):
    before = case.allocations()["gang/g"]["allocation_id"]
    case.pod("other", gpus=2)
    case.waits("other")
    case.set_phase(running["b"], "Failed")
    case.gang("g", 3, ["again"], gpus=2)
    assert case.bound("again") == ["b"]
    assert case.allocations()["gang/g"]["allocation_id"] == before
    assert "other" not in case.placed()


def test_room_is_given_back_as_members_finish_and_the_rest_keep_theirs(case, running):
    for name in ("x", "y"):
        case.pod(name, gpus=2)
        case.waits(name, "no_capacity")
    waiting = case.allocations(Table.WAITING)["y"]["allocation_id"]
    case.set_phase(running["a"], "Succeeded")
    case.holds({"gang/g": ["b", "c"], "x": ["a"]})
    assert case.allocations(Table.WAITING)["y"]["allocation_id"] == waiting
    case.set_phase(running["b"], "Succeeded")
    case.set_phase(running["c"], "Succeeded")
    case.bound("y")
    assert case.allocations().keys() == {"x", "y"}


def test_a_gang_that_loses_a_node_keeps_the_others_and_takes_its_replacement_back_in(case, running):
    case.pod("other", gpus=2, nodeSelector={"kubernetes.io/hostname": case.full("a")})
    case.waits("other")
    case.call("DELETE", f"/api/v1/nodes/{case.full('c')}")
    case.holds({"gang/g": ["a", "b"]})
    case.remove(running["c"])
    case.gang("g", 3, ["again"], gpus=2)
    case.node("d", gpus=2)
    assert case.bound("again") == ["d"]
    case.holds({"gang/g": ["a", "b", "d"]})
    assert case.terminating() == set()
    assert "other" not in case.placed()


def test_a_gang_that_is_started_again_waits_until_it_is_whole(case, running):
    case.remove(*WORKERS)
    case.gang("g", 3, ["w0", "w1"], gpus=2)
    case.waits("w1", "2 of the 3")
    case.holds({})
    case.gang("g", 3, ["w2"], gpus=2)
    case.bound(*WORKERS)


def test_a_pod_group_gives_the_size_and_pods_past_it_follow_one_by_one(case):
    case.node("a", cpu=3)
    for at in range(4):
        case.pod(f"w{at}", labels={"scheduling.x-k8s.io/pod-group": "g"})
    case.waits("w3", "the PodGroup g does not exist")
    case.create("scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", spec={"minMember": 2})
    case.holds({"gang/g": ["a", "a"], "w2": ["a"]})
    case.waits("w3", "no_capacity")
    case.set_phase("w0", "Succeeded")
    case.bound("w3")
