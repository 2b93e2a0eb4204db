"""Dynamic resource allocation. The real controller makes claims from templates, and frees them."""

import pytest

from tests.support.waiting import wait_until

DRA = "resource.k8s.io/v1"
DRIVER = "gpu.nvidia.com"


@pytest.fixture(scope="module", autouse=True)
def _controller(stage):
    selectors = [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]
    config = [{"opaque": {"driver": DRIVER, "parameters": {"from": "class"}}}]
    item = {"metadata": {"name": "gpu"}, "spec": {"selectors": selectors, "config": config}}
    stage.server.call("POST", f"/apis/{DRA}/deviceclasses", item)
    with stage.controllers("resourceclaim-controller"):
        yield


def card(name, memory="16Gi", numa=0):
    return {"name": name, "attributes": {"numa": {"int": numa}}, "capacity": {"memory": {"value": memory}}}


def offer(case, node, *cards, name=None, generation=1, slices=1):
    pool = {"name": case.full(node), "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": DRIVER, "nodeName": case.full(node), "pool": pool, "devices": cards}
    case.create_global(DRA, "ResourceSlice", name or node, spec=spec)


def wanted(expression=None, **fields):
    return {
        "deviceClassName": "gpu",
        "selectors": [{"cel": {"expression": expression}}] if expression else [],
        **fields,
    }


def at_least(memory):
    return f"device.capacity['{DRIVER}'].memory.compareTo(quantity('{memory}')) >= 0"


def claim(case, name, exactly=None, **devices):
    case.create(
        DRA,
        "ResourceClaim",
        name,
        spec={"devices": {"requests": [{"name": "r", "exactly": exactly or wanted()}], **devices}},
    )
    return [{"name": "c", "resourceClaimName": name}]


def template(case, name):
    devices = {"requests": [{"name": "r", "exactly": wanted()}]}
    case.create(DRA, "ResourceClaimTemplate", name, spec={"spec": {"devices": devices}})
    return [{"name": "c", "resourceClaimTemplateName": name}]


def claims(case):
    return {
        it["metadata"]["name"]: it
        for it in case.call("GET", f"/apis/{DRA}/namespaces/{case.name}/resourceclaims")["items"]
    }


def devices_of(item):
    return [it["device"] for it in item["status"].get("allocation", {}).get("devices", {}).get("results", ())]


def test_a_claim_gets_the_device_that_the_pool_chose_by_its_selector(case):
    case.node("a")
    offer(case, "a", card("small"), card("large", "80Gi"), card("medium", "40Gi"))
    config = [{"opaque": {"driver": DRIVER, "parameters": {"from": "claim"}}}]
    uid = case.pod("p", resourceClaims=claim(case, "c", wanted(at_least("41Gi")), config=config))["metadata"]["uid"]
    case.bound("p")
    made = claims(case)["c"]
    allocation = made["status"]["allocation"]
    assert allocation["devices"]["results"] == [
        {"request": "r", "driver": DRIVER, "pool": case.full("a"), "device": "large"}
    ]
    assert [(it["source"], it["opaque"]["parameters"]["from"]) for it in allocation["devices"]["config"]] == [
        ("FromClass", "class"),
        ("FromClaim", "claim"),
    ]
    assert allocation["nodeSelector"]["nodeSelectorTerms"][0]["matchFields"][0]["values"] == [case.full("a")]
    assert made["status"]["reservedFor"] == [{"resource": "pods", "name": "p", "uid": uid}]
    assert made["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]
    granted = case.allocations()["p"]
    assert granted["members"][0]["claims"][-1]["provider"] == f"{case.full('a')}/{DRIVER}:large"
    assert granted["charge"]["gpu"] == 1


def test_no_device_is_in_two_claims_as_pods_come_and_go(case):
    case.node("a")
    offer(case, "a", *(card(f"g{at}") for at in range(4)))
    claim(case, "theirs")
    result = {"request": "r", "driver": DRIVER, "pool": case.full("a"), "device": "g0"}
    path = f"/apis/{DRA}/namespaces/{case.name}/resourceclaims/theirs/status"
    case.call("PATCH", path, {"status": {"allocation": {"devices": {"results": [result]}}}})
    each = template(case, "one")
    for at in range(6):
        case.pod(f"p{at}", resourceClaims=each)

    def three_bound(besides=frozenset()):
        placed, held = (
            case.placed().keys() - besides,
            sorted(it for item in claims(case).values() for it in devices_of(item)),
        )
        if len(held) != len(set(held)):
            raise RuntimeError(f"a device is in two claims: {held}")
        return placed if len(placed) == 3 and held == ["g0", "g1", "g2", "g3"] else None

    first = wait_until(three_bound)
    for name in first:
        case.set_phase(name, "Succeeded")
    case.holds({name: ["a"] for name in wait_until(lambda: three_bound(first))})


def test_pods_that_share_a_claim_share_its_device_and_its_node(case):
    for name in "ab":
        case.node(name)
        offer(case, name, card("g0"), card("g1"))
    shared = claim(case, "shared")
    for name in "pqr":
        case.pod(name, resourceClaims=shared)
    assert len(set(case.bound(*"pqr"))) == 1
    made = claims(case)["shared"]
    assert (len(devices_of(made)), len(made["status"]["reservedFor"])) == (1, 3)
    assert sum(it["charge"].get("gpu", 0) for it in case.allocations().values()) == 1


def test_devices_match_in_an_attribute_and_a_later_choice_serves_if_the_first_cannot(case):
    case.node("a")
    offer(case, "a", card("g0", numa=0), card("g1", numa=1), card("g2", numa=1), card("g3", "80Gi", numa=2))
    choices = [wanted(at_least("80Gi"), name="large", count=2), wanted(name="any", count=2)]
    fields = {
        "requests": [{"name": "r", "firstAvailable": choices}],
        "constraints": [{"matchAttribute": f"{DRIVER}/numa"}],
    }
    case.pod("p", resourceClaims=claim(case, "c", **fields))
    case.bound("p")
    results = claims(case)["c"]["status"]["allocation"]["devices"]["results"]
    assert sorted((it["request"], it["device"]) for it in results) == [("r/any", "g1"), ("r/any", "g2")]


def test_only_a_whole_pool_of_the_latest_generation_is_used(case):
    case.node("a")
    offer(case, "a", card("old"), name="s0")
    offer(case, "a", card("new"), name="s1", generation=2, slices=2)
    case.pod("plugin", gpus=1)
    case.pod("p", resourceClaims=claim(case, "c"))
    case.waits("p")
    offer(case, "a", name="s2", generation=2, slices=2)
    case.bound("p")
    assert devices_of(claims(case)["c"]) == ["new"]
    case.waits("plugin", "never_fits")


def test_a_gangs_claims_are_all_allocated_and_a_preemptor_waits_for_them(case):
    case.queue()
    case.node("a")
    offer(case, "a", card("g0"), card("g1"))
    each = template(case, "one")
    case.gang("g", 2, ["w0", "w1"], resourceClaims=each)
    case.bound("w0", "w1")
    assert sorted(it for item in claims(case).values() for it in devices_of(item)) == ["g0", "g1"]
    case.pod("urgent", resourceClaims=claim(case, "both", wanted(count=2)), priorityClassName=case.priority(10))
    case.waits("urgent", "once the pods that are ending there have gone")
    case.remove("w0", "w1")
    case.bound("urgent")
    assert {name: devices_of(it) for name, it in claims(case).items() if devices_of(it)} == {"both": ["g0", "g1"]}


def test_a_claim_that_was_left_reserved_for_a_pending_pod_is_allocated_afresh(case):
    case.node("full", cpu=0)
    case.node("a")
    for name in ("full", "a"):
        offer(case, name, card("g0"))
    uid = case.pod("p", resourceClaims=claim(case, "c"), schedulingGates=[{"name": "later"}])["metadata"]["uid"]
    here = {
        "nodeSelectorTerms": [
            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [case.full("full")]}]}
        ]
    }
    result = {"request": "r", "driver": DRIVER, "pool": case.full("full"), "device": "g0"}
    status = {
        "allocation": {"devices": {"results": [result]}, "nodeSelector": here},
        "reservedFor": [{"resource": "pods", "name": "p", "uid": uid}],
    }
    case.call("PATCH", f"/apis/{DRA}/namespaces/{case.name}/resourceclaims/c/status", {"status": status})
    case.call("PATCH", f"{case.pods}/p", {"spec": {"schedulingGates": None}})
    assert case.bound("p") == ["a"]


@pytest.mark.parametrize(
    ("exactly", "cause"),
    [
        (wanted(f"device.attributes['{DRIVER}'].missing == 1"), "fails"),
        (wanted(at_least("1Ti")), "no device of any node meets"),
        (wanted(deviceClassName="other"), "the DeviceClass other does not exist"),
        (wanted(allocationMode="All"), "does not support claims with allocationMode All"),
    ],
)
def test_a_claim_that_cannot_be_met_says_why(case, exactly, cause):
    case.node("a")
    offer(case, "a", card("g0"))
    case.pod("p", resourceClaims=claim(case, "c", exactly))
    case.waits("p", cause)
