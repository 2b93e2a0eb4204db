import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, configured, data_of, imported
from tests.importers.kubernetes_objects import gpu_labels, gpus, node, pod, thing


def quota(namespace, hard, name="cap", **spec):
    return thing("ResourceQuota", name, namespace, spec={"hard": hard, **spec})


def cluster_queue(name, nominal, kind="ClusterQueue", flavors=("any",), limits=None, **spec):
    resources = [{"name": "nvidia.com/gpu", "nominalQuota": nominal, **(limits or {})}]
    groups = [{"flavors": [{"name": flavor, "resources": resources} for flavor in flavors]}]
    return thing(kind, name, spec={"resourceGroups": groups, **spec})


def queues(*objects):
    return configured(imported("kubernetes", list(objects)), "queues")


def test_a_namespace_is_limited_by_the_least_of_its_quotas():
    first = quota("ml", {"requests.cpu": "12", "memory": "2Gi", "requests.nvidia.com/gpu": "0", "services": "3"})
    conversion = imported("kubernetes", [first, quota("ml", {"cpu": "7500m"}, "other")])
    assert configured(conversion, "queues") == {"ml": {"limit": {"cpu": 7.5, "memory": 2048, "gpu": 0}}}
    assert conversion.warnings == []


def test_pods_count_against_their_own_namespace_alone():
    quotas = quota("ml", {"cpu": "3"}), quota("default", {"cpu": "2"})
    pods = pod("a", namespace="ml", cpu=2), pod("b", namespace="web", cpu=5)
    pool = Pool(imported("kubernetes", [node(cpu="20"), *quotas, *pods]))
    assert [pool.grants(queue=name, resources={"cpu": 1}) for name in ("ml", "default")] == [1, 2]


def test_a_quota_of_shared_gpus_is_counted_in_cards():
    shared = node(labels=gpu_labels(replicas=4), **gpus(8))
    assert queues(shared, quota("ml", {"requests.nvidia.com/gpu": "6"}))["ml"] == {"limit": {"gpu": 1.5}}


@pytest.mark.parametrize(
    ("lossy", "loss"),
    [
        (quota("ml", {"limits.cpu": "1"}), "limits.cpu"),
        (quota("ml", {"cpu": "1"}, scopes=["BestEffort"]), "scopes"),
        (cluster_queue("a", 1, limits={"lendingLimit": 0}), "lendingLimit"),
        (cluster_queue("a", 1, flavors=("x", "y")), "each flavor"),
        (cluster_queue("a", 1, preemption={"reclaimWithinCohort": "Any"}), "Never"),
    ],
)
def test_what_a_queue_cannot_say_is_warned_of(lossy, loss):
    (warning,) = imported("kubernetes", [lossy]).warnings
    assert loss in warning


@pytest.mark.parametrize(("fields", "limit"), [({}, 5), ({"cohort": "uni", "limits": {"borrowingLimit": 4}}, 9)])
def test_a_cluster_queue_is_guaranteed_its_quota_and_limited_by_what_it_may_borrow(fields, limit):
    conversion = imported("kubernetes", [cluster_queue("nlp", 5, **fields)])
    assert configured(conversion, "queues") == {"nlp": {"guarantee": {"gpu": 5}, "limit": {"gpu": limit}}}
    assert (configured(conversion, "policy"), conversion.warnings) == ({"preempt": False}, [])


def test_a_cohort_bounds_what_its_queues_borrow_and_a_pod_goes_by_its_local_queue():
    members = cluster_queue("a.1", 2, cohortName="uni"), cluster_queue("b", 3, cohortName="uni")
    local = thing("LocalQueue", "jobs", "ml", spec={"clusterQueue": "b"})
    running = pod("p", namespace="ml", labels={"kueue.x-k8s.io/queue-name": "jobs"}, **gpus(1))
    conversion = imported("kubernetes", [node(**gpus(16)), *members, local, running])
    assert data_of(conversion, "allocation.adopt")[0]["queue"] == "uni.b"
    assert Pool(conversion).grants(queue="uni.a_1", resources={"gpu": 1}) == 4


def test_cohorts_nest_and_may_have_quota_of_their_own():
    cohorts = cluster_queue("dept", 1, "Cohort", parentName="uni"), cluster_queue("uni", 4, "Cohort")
    pool = Pool(imported("kubernetes", [node(**gpus(16)), *cohorts, cluster_queue("a", 2, cohortName="dept")]))
    assert pool.grants(queue="uni.dept.a", resources={"gpu": 1}) == 7
    with pytest.raises(BadSource, match="cycle"):
        queues(cluster_queue("x", 1, "Cohort", parentName="x"), cluster_queue("a", 2, cohortName="x"))


def test_a_flavors_labels_select_the_hosts():
    flavor = thing("ResourceFlavor", "any", spec={"nodeLabels": {"tier": "spot"}})
    nodes = node("a", {"tier": "spot"}, **gpus(2)), node("b", **gpus(4))
    pool = Pool(imported("kubernetes", [*nodes, flavor, cluster_queue("q", 9)]))
    assert pool.grants(queue="q", resources={"gpu": 1}) == 2


def test_a_queue_on_hold_keeps_its_pods_and_is_stopped():
    running = pod("p", labels={"kueue.x-k8s.io/cluster-queue-name": "q"}, **gpus(1))
    conversion = imported("kubernetes", [node(**gpus(2)), cluster_queue("q", 2, stopPolicy="Hold"), running])
    assert [one["data"]["queue"] for one in Pool(conversion).decisions if one["type"].endswith(".granted")] == ["q"]
    assert data_of(conversion, "queue.configure") == [{"name": "q", "stopped": True}]
