"""The files in captured/ are kubectl's output from a real API server; capture_kubernetes.py makes them."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from allotter.amounts import to_held
from allotter_services.importers.sources import BadSource, Source
from tests.importers.harness import Pool, data_of, imported
from tests.importers.kubernetes_objects import node, pod

CAPTURED = Path(__file__).parent / "captured"


@pytest.fixture(scope="module")
def cluster():
    return imported("kubernetes", Source.read(CAPTURED / "kubernetes.json"))


def test_yaml_gives_what_json_gives(cluster):
    assert imported("kubernetes", Source.read(CAPTURED / "kubernetes.yaml")).events() == cluster.events()


def test_adopted_pods_hold_what_kubernetes_counts_on_each_node(cluster):
    ours = {"nvidia.com/gpu": "gpu", "ephemeral-storage": "disk"}
    expected = Counter()
    for description in re.split(r"^Name: +", (CAPTURED / "kubernetes-describe.txt").read_text(), flags=re.M)[1:]:
        sums = description.partition("Allocated resources:")[2]
        for name, amount in re.findall(r"^  ([a-z]\S+) +(\S+)", sums, re.M):
            expected[description.split()[0], ours.get(name, name)] = to_held(amount, round_up=True)
    held = Counter()
    for decision in Pool(cluster).decisions:
        for member in decision["data"].get("members", ()):
            for name, amount in (item for claim in member["claims"] for item in claim["resources"].items()):
                scale = 2**20 if name in ("memory", "disk", "hugepages-2Mi") else 1
                held[member["host"], name] += round(amount * scale * 1000) if name != "pods" else 0
    assert len(+expected) == 10
    assert +held == +expected


def test_only_what_is_left_on_schedulable_nodes_is_granted(cluster):
    pool = Pool(cluster)
    assert pool.grants(resources={"nvidia.com/gpu": 1}, where={"labels": {"version": "1.10"}}) == 0
    assert pool.grants(resources={"nvidia.com/gpu": 1}, tolerates=["gpu:NoSchedule"]) == 1
    assert pool.grants(resources={"cpu": "860m"}) == 2
    assert pool.claims(resources={"memory": 16e9 / 2**20 - 1088}, where={"labels": {"zone": "b"}})
    assert not pool.claims(resources={"memory": "1k"}, where={"labels": {"zone": "b"}})


def test_pods_that_hold_a_place_are_adopted_under_their_namespace(cluster):
    adopted = {pod["name"]: pod.get("priority") for pod in data_of(cluster, "allocation.adopt")}
    ordinary = ["default/train", "default/web", "default/best-effort", "default/pulling", "default/leaving"]
    assert adopted == {**dict.fromkeys(ordinary), "kube-system/train": 2_000_000_000}


def test_nothing_of_a_plain_cluster_is_lost(cluster):
    assert cluster.warnings == []


def test_taints_of_one_key_are_kept_apart():
    taints = {"a": ("red", "NoSchedule"), "b": ("blue", "NoSchedule"), "c": ("red", "PreferNoSchedule")}
    nodes = [
        node(name, cpu="1") | {"spec": {"taints": [{"key": "owner", "value": value, "effect": effect}]}}
        for name, (value, effect) in taints.items()
    ]
    conversion = imported("kubernetes", nodes)
    assert Pool(conversion).grants(resources={"cpu": 1}, tolerates=["owner=blue:*"]) == 2
    assert conversion.notes == ["the taint owner:PreferNoSchedule: is only a preference, and is left out"]


@pytest.mark.parametrize(
    ("asked", "status", "cores"),
    [
        (1, {}, 5),
        (9, {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Deferred"}]}, 9),
        (9, {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]}, 5),
        (9, {"resize": "Infeasible"}, 5),
    ],
)
def test_a_pod_being_resized_holds_the_larger_amount_unless_the_node_refused_it(asked, status, cores):
    given = [{"name": "main", "allocatedResources": {"cpu": "3"}, "resources": {"requests": {"cpu": "5"}}}]
    resized = pod("a", cpu=asked) | {"status": {"containerStatuses": given, **status}}
    assert Pool(imported("kubernetes", [node(cpu="10"), resized])).grants(resources={"cpu": 1}) == 10 - cores


def test_a_list_in_pages_is_read_only_with_every_page():
    first, second, last = (
        {"kind": "NodeList", "metadata": {"resourceVersion": "7", **metadata}, "items": [node(name, cpu="1")]}
        for name, metadata in {
            "a": {"continue": "x", "remainingItemCount": 2},
            "b": {"continue": "y", "remainingItemCount": 1},
            "c": {"continue": ""},
        }.items()
    )
    assert len(data_of(imported("kubernetes", last, first, second), "inventory.update")) == 3
    for pages in ([first], [first, second], [first, last], [second | {"metadata": {"continue": "y"}}]):
        with pytest.raises(BadSource, match="one page of a list that goes on"):
            imported("kubernetes", *pages)


def test_names_past_the_limit_are_cut_and_stay_apart():
    conversion = imported("kubernetes", [node(cpu="3"), *(pod("x" * 252 + last, cpu=1) for last in "12")])
    assert [pod["metadata"]["pod"][-2:] for pod in data_of(conversion, "allocation.adopt")] == ["x1", "x2"]
    assert Pool(conversion).grants(resources={"cpu": 1}) == 1


@pytest.mark.parametrize("write", [json.dumps, lambda value: yaml.safe_dump(value, explicit_start=True)])
def test_joined_outputs_may_have_their_prompts_and_repeat_an_object(write):
    objects = node(labels={"odd": "}{\nkubectl get x"}, cpu="2"), pod("a", cpu=1), pod("a", cpu=1)
    pasted = "".join(f"me@box:~$ kubectl get \\\n  all\n{write(one)}\n" for one in objects)
    assert imported("kubernetes", pasted).events() == imported("kubernetes", list(objects[:2])).events()


def test_a_node_that_shrank_beneath_its_pods_keeps_them_and_takes_no_more():
    conversion = imported("kubernetes", [node(cpu="2"), pod("a", cpu="2"), pod("b", cpu="1")])
    pool = Pool(conversion)
    pool.send("allocation.release", name="default/b")
    assert len(data_of(conversion, "allocation.adopt")) == 2
    assert not pool.claims(resources={"cpu": "1m"})


def test_what_cannot_be_adopted_is_warned_of():
    gpus = {"nvidia.com/gpu": "2"}
    conversion = imported("kubernetes", [node(**gpus), pod("a", **gpus), pod("b", **gpus), pod("c", on="gone")])
    assert [warning.partition(":")[0] for warning in conversion.warnings] == ["default/c", "default/b"]
    assert not Pool(conversion).claims(resources={"gpu": 1})


def test_lists_from_the_api_itself_may_come_as_separate_documents():
    text = "kind: NodeList\nitems: [{metadata: {name: n, labels: {v: 1.10}}, status: {allocatable: {cpu: 1}}}]\n---\n"
    text += "kind: PodList\nitems: [{metadata: {name: a}, spec: {nodeName: n, containers: [], overhead: {cpu: 1}}}]"
    pool = Pool(imported("kubernetes", text))
    assert not pool.claims(resources={"cpu": 1})
    pool.send("allocation.release", name="default/a")
    assert pool.claims(resources={"cpu": 1}, where={"labels": {"v": "1.10"}})


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ([node(cpu="1", memory="4GB")], ", line 12: status.allocatable.memory: '4GB' has an unknown suffix"),
        ("kind: Node\nmetadata:\n  name: a\nstatus:\n  allocatable: 3\n", ", line 5: status.allocatable: "),
        ('{"kind": "List",\n"items": [', ", line 2: is not valid JSON"),
        ("kind: List\nitems:\n- a: [\n", ", line 4: is not valid YAML"),
        ("NAME STATUS\nn1 Ready", ", line 1: is a table.*kubectl get -o json"),
        ((CAPTURED / "kubernetes-describe.txt").read_text(), ", line 1: .*kubectl describe; use kubectl get -o json"),
        ([node(**{"x" * 300 + "/gpu": "1"})], ", line 2: resource_types"),
        ("a: 1", ", line 1: is not a Kubernetes object"),
        ("kind: NodeList\nitems: []\nkind: PodList\nitems: []", ", line 3: .*'kind' is given twice"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), ": its aliases"),
        ('{"kind": "List"}\n{"kind":\n oops}', ", line 3: is not valid JSON"),
        ([node(cpu="1"), node(cpu="2")], r", line \d+: the Node n differs from the one at file1, line 2"),
        ("a: " + "[" * 100_000, ", line 1: is not valid YAML: .*depth"),
        ("[" * 100_000, ": is nested too deep"),
        ([pod("a")], ": holds no Node"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_understood_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1{fault}"):
        imported("kubernetes", text)
