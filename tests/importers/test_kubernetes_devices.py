import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, data_of, imported
from tests.importers.kubernetes_objects import gpu_labels, gpus, node, pod, thing


def held(conversion):
    return {
        adopted["name"]: {claim["provider"]: claim["resources"] for claim in adopted["members"][0]["claims"]}
        for adopted in data_of(conversion, "allocation.adopt")
    }


@pytest.mark.parametrize(
    ("labels", "resource"),
    [
        (gpu_labels(count=2, replicas=3, sharing_strategy="time-slicing"), "nvidia.com/gpu"),
        (gpu_labels(replicas=3, sharing_strategy="mps"), "nvidia.com/gpu.shared"),
        (gpu_labels(count=2, product="Tesla-T4-SHARED"), "nvidia.com/gpu"),
        ({"cloud.google.com/gke-max-shared-clients-per-gpu": "3"}, "nvidia.com/gpu"),
    ],
)
def test_a_share_of_a_card_is_not_a_card(labels, resource):
    pods = [pod(name, **{resource: count}) for name, count in (("a", 1), ("b", 1), ("c", 2))]
    conversion = imported("kubernetes", [node(labels=labels, **gpus(0) | {resource: "6"}), *pods])
    assert data_of(conversion, "inventory.update")[0]["resources"] == {"gpu": 2}
    assert held(conversion)["default/c"] == {"n/gpu0": {"gpu": 0.333}, "n/gpu1": {"gpu": 0.333}}
    assert Pool(conversion).grants(resources={"gpu": 0.333}) == 2
    assert conversion.warnings == []


def test_whole_cards_may_stand_beside_shared_ones():
    offered = gpus(1) | {"nvidia.com/gpu.shared": "4"}
    pods = pod("part", **{"nvidia.com/gpu.shared": 1}), pod("whole", **gpus(1))
    conversion = imported("kubernetes", [node(labels=gpu_labels(count=2, replicas=4), **offered), *pods])
    assert held(conversion) == {"default/part": {"n/gpu1": {"gpu": 0.25}}, "default/whole": {"n/gpu0": {"gpu": 1}}}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (gpu_labels(count=1), "offers 10 nvidia.com/gpu, and its labels say 1 cards of 1 each"),
        (gpu_labels(count=4, replicas=4), "say 4 cards of 4 each"),
        (gpu_labels(sharing_strategy="time-slicing"), "no label says how many"),
        (gpu_labels(memory="24GB"), "gpu.memory is '24GB'"),
    ],
)
def test_labels_that_leave_the_cards_in_doubt_are_refused(labels, cause):
    with pytest.raises(BadSource, match=cause):
        imported("kubernetes", [node(labels=labels, **gpus(10))])


@pytest.mark.parametrize(
    ("labels", "resource", "expected"),
    [
        (gpu_labels(count=4, replicas=1, memory=46068), "nvidia.com/gpu", {"gpu": 1, "gpu_memory": 46068}),
        ({"amd.com/gpu.vram": "64G"}, "amd.com/gpu", {"amd.com/gpu": 1, "amd.com/gpu_memory": 65536}),
    ],
)
def test_a_cards_memory_comes_from_its_label(labels, resource, expected):
    pool = Pool(imported("kubernetes", [node(labels=labels, **{resource: "3"}), pod("a", **{resource: 1})]))
    assert pool.claims(resources={resource: 1})[0]["resources"] == expected


@pytest.mark.parametrize(
    "resource",
    ["amd.com/gpu", "gpu.intel.com/i915", "habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron",
     "huawei.com/Ascend910", "nvidia.com/mig-1g.10gb", "xilinx.com/fpga-u200-0"],
)  # fmt: skip
def test_another_accelerator_is_a_device(resource):
    conversion = imported("kubernetes", [node(**{resource: "4", "acme.io/seats": "2"}), pod("a", **{resource: 1})])
    pool = Pool(conversion)
    assert pool.grants(resources={resource: 0.7}) == 3
    assert pool.grants(resources={"acme.io/seats": 0.6}) == 3


def resource_slice(*names, generation=1, count=1, driver="gpu.nvidia.com", basic=False, **extra):
    fields = {"attributes": {"productName": {"string": "L40S"}}, "capacity": {"memory": {"value": "45Gi"}}} | extra
    devices = [{"name": name, **({"basic": fields} if basic else fields)} for name in names]
    pool = {"name": "n", "generation": generation, "resourceSliceCount": count}
    spec = {"driver": driver, "nodeName": "n", "pool": pool, "devices": devices}
    return thing("ResourceSlice", f"{driver}-{names[0]}-{generation}", spec=spec)


def claiming(name):
    claimer = pod(name, cpu=1)
    claimer["spec"]["resourceClaims"] = [{"name": "card"}]
    return claimer


def claim(device, *pods):
    allocation = {"devices": {"results": [{"driver": "gpu.nvidia.com", "pool": "n", "device": device}]}}
    return thing("ResourceClaim", device, status={"allocation": allocation, "reservedFor": [{"name": p} for p in pods]})


@pytest.mark.parametrize("basic", [False, True])
def test_the_newest_slices_of_a_pool_are_its_devices(basic):
    slices = [resource_slice(name, generation=2, count=2, basic=basic) for name in "ab"]
    pool = Pool(imported("kubernetes", [node(cpu="1"), resource_slice("a", "b", "c"), *slices]))
    group = {"resources": {"gpu": 1}, "where": {"labels": {"model": "L40S"}}}
    assert pool.claims(groups=[group])[0]["resources"] == {"gpu": 1, "gpu_memory": 46080}
    assert pool.grants(groups=[group]) == 1
    with pytest.raises(BadSource, match="has 2 ResourceSlices, and 1 are given"):
        imported("kubernetes", [node(cpu="1"), slices[0]])


def test_a_claim_holds_the_device_that_it_names_and_cards_offered_twice_count_once():
    objects = [node(cpu="4", **gpus(3)), resource_slice("a", "b", "c"), pod("counted", **gpus(1))]
    conversion = imported("kubernetes", [*objects, claiming("x"), claiming("y"), claim("a", "x", "y")])
    devices = {name: sorted(set(claims) - {"n"}) for name, claims in held(conversion).items()}
    assert devices == {"default/counted": ["n/b"], "default/x": ["n/a"], "default/y": []}
    assert (Pool(conversion).grants(resources={"gpu": 1}), conversion.warnings) == (1, [])


@pytest.mark.parametrize("objects", [[claiming("x")], [claim("a", "x")]])
def test_a_pod_without_its_claim_or_a_claim_without_its_pod_is_warned_of(objects):
    (warning,) = imported("kubernetes", [node(cpu="1"), resource_slice("a"), *objects]).warnings
    assert "count as free" in warning


def test_only_a_whole_untainted_card_of_a_gpu_driver_is_offered_as_a_gpu():
    mig = {"attributes": {"type": {"string": "mig"}, "profile": {"string": "1g.5gb"}}}
    tainted = resource_slice("b", count=3, taints=[{"key": "xid", "effect": "NoSchedule"}])
    slices = resource_slice("a", count=3), tainted, resource_slice("m", count=3, **mig)
    pool = Pool(imported("kubernetes", [node(cpu="1"), *slices, resource_slice("a", driver="net.acme.io")]))
    assert [pool.grants(resources={name: 1}) for name in ("gpu", "nvidia.com/mig-1g.5gb", "net.acme.io")] == [1, 1, 1]
