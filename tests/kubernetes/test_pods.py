"""Single pods, and the nodes that they may have."""

from collections import Counter

import pytest

from allotter.commands import Release, Request
from allotter_services.views.keys import Table
from tests.kubernetes.case import GPU, HOSTNAME, apart_from, node_terms, required
from tests.support.waiting import wait_until


def test_a_pod_is_bound_by_a_decision_and_released_when_it_ends(case):
    case.node("a", gpus=2)
    uid = case.pod("first", gpus=2, more={"memory": "1G"})["metadata"]["uid"]
    assert case.bound("first") == ["a"]
    allocation = case.allocations()["first"]
    assert allocation["metadata"]["allotter/kubernetes"]["uid"] == uid
    assert allocation["charge"] == {"cpu": 1, "gpu": 2, "memory": 1e9 / 2**20, "pods": 1}
    wait_until(lambda: ("Normal", "Scheduled") in case.events("first"))

    case.pod("second", gpus=1)
    assert case.waits("second", "no_capacity", "gpu")["reason"] == "Unschedulable"
    assert "no_capacity" in wait_until(lambda: case.events("second"))["Warning", "FailedScheduling"]
    case.set_phase("first", "Succeeded")
    case.holds({"second": ["a"]})
    case.bound("second")
    case.remove("second")
    case.holds({})


def test_a_namesake_does_not_inherit_an_allocation(case):
    case.node("a")
    case.pod("web")
    case.bound("web")
    case.remove("web")
    uid = case.pod("web", cpu=2)["metadata"]["uid"]
    case.bound("web")
    assert case.allocations()["web"]["metadata"]["allotter/kubernetes"]["uid"] == uid


def test_other_schedulers_pods_take_room_until_they_have_gone(case):
    case.node("a", gpus=4)
    case.pod("ours", gpus=1)
    case.bound("ours")
    case.pod("theirs", gpus=2, on="a")
    case.call("DELETE", f"{case.pods}/theirs")
    case.pod("large", gpus=2)
    case.waits("large", "gpu")
    case.pod("small", gpus=1)
    case.bound("small")
    case.remove("theirs")
    case.holds({"ours": ["a"], "small": ["a"], "large": ["a"]})


def test_hosts_follow_their_nodes(case):
    case.node("a", unschedulable=True)
    case.pod("first")
    case.waits("first", "taint")
    case.change_node("a", {"spec": {"unschedulable": False, "taints": [{"key": "team", "effect": "NoSchedule"}]}})
    case.pod("tolerant", tolerations=[{"key": "team", "operator": "Exists"}], nodeSelector={"zone": "z"})
    case.waits("tolerant")
    case.change_node("a", {"metadata": {"labels": {"zone": "z"}}})
    case.bound("tolerant")
    case.waits("first")
    case.change_node("a", {"spec": {"taints": None}})
    case.bound("first")
    case.call("DELETE", f"/api/v1/nodes/{case.full('a')}")
    wait_until(lambda: case.full("a") not in case.stage.rows(Table.HOSTS))
    case.holds({})


def test_a_resource_is_declared_when_a_node_first_offers_it(case):
    dongle = f"example.com/{case.name}"
    case.pod("p", more={dongle: "2"})
    case.waits("p", f"no node offers {dongle}")
    case.node("a", more={dongle: "2"})
    case.bound("p")


def test_an_unhealthy_gpu_ends_no_allocation(case):
    case.node("a", gpus=2)
    case.pod("p", gpus=2)
    case.bound("p")
    before = case.allocations()["p"]["allocation_id"]
    case.change_node("a", {"status": {"allocatable": {GPU: "1"}}}, "/status")
    wait_until(lambda: case.stage.rows(Table.HOSTS)[case.full("a")]["resources"]["gpu"]["total"] == 1)
    assert case.allocations()["p"]["allocation_id"] == before


def test_host_ports_clash_by_number_protocol_and_address(case):
    def port(**fields):
        return [{"containerPort": 80, "hostPort": 80, **fields}]

    case.node("a")
    case.pod("theirs", ports=port(hostIP="10.0.0.1"), on="a")
    case.pod("other-address", ports=port(hostIP="10.0.0.2"))
    case.pod("udp", ports=port(protocol="UDP"))
    case.bound("other-address", "udp")
    case.pod("udp-again", ports=port(protocol="UDP"))
    case.pod("every-address", ports=port())
    case.waits("udp-again", "udp_ports")
    case.waits("every-address")
    case.remove("theirs", "other-address", "udp")
    case.bound("udp-again", "every-address")


def test_replicas_that_repel_each_other_take_a_node_each_with_no_grant_returned(case):
    seen = len(case.stage.scheduler.output())
    for at in range(5):
        case.pod(f"web-{at}", labels={"app": "web"}, affinity=apart_from("web"))
    for name in "abcd":
        case.node(name)
    wait_until(lambda: len(case.placed()) == 4)
    assert Counter(case.placed().values()) == Counter("abcd")
    (last,) = {f"web-{at}" for at in range(5)} - case.placed().keys()
    case.waits(last)
    assert "a grant is returned" not in case.stage.scheduler.output()[seen:]


def test_anti_affinity_binds_both_ways_and_by_any_label(case):
    for name, zone in (("a", "1"), ("b", "1"), ("c", "2")):
        case.node(name, labels={"zone": zone})
    case.pod("db", on="a", labels={"app": "db"}, affinity=apart_from("batch", "zone"))
    case.pod("cache", on="c", labels={"app": "cache"})
    case.pod("batch", labels={"app": "batch"}, affinity=apart_from("cache"))
    case.waits("batch")
    case.remove("cache")
    assert case.bound("batch") == ["c"]


def volume(case, name, modes=("ReadWriteOnce",), labels=None, **spec):
    shared = {"accessModes": list(modes), "storageClassName": ""}
    csi = {"driver": "disk.example.com", "volumeHandle": name}
    spec = {"capacity": {"storage": "1Gi"}, "csi": csi, **shared, **spec}
    case.create_global("v1", "PersistentVolume", name, {"labels": labels}, spec=spec)
    claim = {"volumeName": case.full(name), "resources": {"requests": {"storage": "1Gi"}}, **shared}
    case.create(
        "v1", "PersistentVolumeClaim", name, {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, spec=claim
    )


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def test_a_pod_goes_where_its_volume_can(case):
    for name in "abc":
        case.node(name, labels={"topology.kubernetes.io/zone": name})
    case.pod("p", volumes=mounting("data"))
    case.waits("p", "data does not exist")
    volume(case, "data", nodeAffinity={"required": node_terms((HOSTNAME, "In", [case.full("b")]))})
    volume(case, "old", labels={"failure-domain.beta.kubernetes.io/zone": "c__d"})
    case.pod("q", volumes=mounting("old"))
    assert case.bound("p", "q") == ["b", "c"]


def test_volumes_are_attached_within_their_limits(case):
    case.node("a")
    driver = {"name": "disk.example.com", "nodeID": "a", "allocatable": {"count": 1}}
    case.create_global("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": [driver]})
    volume(case, "one", ["ReadWriteOncePod"])
    volume(case, "two")
    case.pod("first", volumes=mounting("one"))
    case.bound("first")
    case.pod("same", volumes=mounting("one"))
    case.pod("other", volumes=mounting("two"))
    case.waits("same", "ReadWriteOncePod")
    case.waits("other")
    case.remove("same", "first")
    case.bound("other")


SPREAD = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
CONTRADICTION = {"nodeAffinity": required(node_terms(("case", "DoesNotExist", [])))}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"affinity": {"podAffinity": apart_from("x")["podAntiAffinity"]}}, "does not support required pod affinity"),
        ({"topologySpreadConstraints": [SPREAD]}, "does not support topology spread"),
        ({"affinity": CONTRADICTION}, "no node can meet"),
        ({"more": {"memory": "7Ei"}}, "too large"),
        ({"annotations": {"allotter/duration": "soon"}}, "allotter/duration"),
        ({"labels": {"allotter/queue": "nowhere"}}, "nowhere"),
        ({"labels": {"allotter/gang": "g"}}, "needs the annotation allotter/gang-size"),
    ],
)
def test_a_pod_that_cannot_be_asked_for_says_why_and_stops_no_other(case, fields, cause):
    case.node("a")
    case.pod("odd", **fields)
    case.pod("plain")
    case.waits("odd", cause)
    case.bound("plain")


def test_a_gated_pod_is_left_alone_until_its_gate_is_removed(case):
    case.node("a")
    case.pod("gated", schedulingGates=[{"name": "later"}])
    case.pod("plain")
    case.holds({"plain": ["a"]})
    case.call("PATCH", f"{case.pods}/gated", {"spec": {"schedulingGates": None}})
    case.bound("gated")


def test_a_running_pod_is_adopted_again_when_it_grows_or_is_released(case):
    case.node("a", cpu=4)
    case.pod("p", cpu=1)
    case.bound("p")
    containers = case.get("p")["spec"]["containers"]
    containers[0]["resources"] = {part: {"cpu": "3", GPU: "0"} for part in ("requests", "limits")}
    case.call("PATCH", f"{case.pods}/p/resize", {"spec": {"containers": containers}})
    wait_until(lambda: case.allocations().get("p", {}).get("charge", {}).get("cpu") == 3)
    case.pod("next", cpu=2)
    case.waits("next", "no_capacity")
    case.stage.client.submit(Release(name=f"{case.name}/p"))  # which grants its room to the next
    case.holds({"p": ["a"]})
    case.waits("next", "no_capacity")


def test_work_from_outside_kubernetes_shares_the_pool(case):
    case.node("a", cpu=4)
    request = Request(name=case.name, resources={"cpu": 3}, where={"hosts": [case.full("a")]})
    case.stage.client.request(request)
    case.pod("p", cpu=2)
    case.waits("p", "no_capacity")
    case.stage.client.submit(Release(name=case.name))
    case.bound("p")
