"""One test's part of the cluster: a namespace, and nodes that only its pods select. It also acts as their kubelet."""

import uuid

from allotter.commands import ConfigureQueue
from allotter_services.views.keys import Table
from tests.kubernetes.stage import collection_of
from tests.support.waiting import wait_until

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"


def required(terms):
    return {"requiredDuringSchedulingIgnoredDuringExecution": terms}


def node_terms(*expressions):
    return {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": k, "operator": o, "values": v}]} for k, o, v in expressions]
    }


def apart_from(app, key=HOSTNAME):
    return {"podAntiAffinity": required([{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}])}


class Case:
    """Nodes are known to the test by their short names."""

    def __init__(self, stage):
        self.stage, self.call = stage, stage.server.call
        self.name = f"case-{uuid.uuid4().hex[:8]}"
        self.pods = f"/api/v1/namespaces/{self.name}/pods"
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})

    def full(self, name):
        return f"{self.name}-{name}"

    def create(self, version, kind, name, metadata=None, **fields):
        """An object in the namespace."""
        metadata = {"name": name, "namespace": self.name, **(metadata or {})}
        item = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        return self.call("POST", collection_of(item), item)

    def create_global(self, version, kind, name, metadata=None, **fields):
        return self.create(version, kind, self.full(name), {"namespace": None, **(metadata or {})}, **fields)

    def node(self, name, cpu=8, gpus=0, labels=None, more=None, **spec):
        size = {"cpu": str(cpu), "memory": "16Gi", "pods": "110", GPU: str(gpus), **(more or {})}
        labels = {HOSTNAME: self.full(name), "case": self.name, **(labels or {})}
        self.create_global("v1", "Node", name, {"labels": labels}, spec=spec, status={"capacity": size})

    def change_node(self, name, change, part=""):
        self.call("PATCH", f"/api/v1/nodes/{self.full(name)}{part}", change)

    def pod(self, name, cpu=1, gpus=0, *, labels=None, annotations=None, ports=(), more=None, on=None, **spec):
        """With `on`, it is another scheduler's, and already bound."""
        amounts = {"cpu": str(cpu), GPU: str(gpus), **(more or {})}
        container = {"name": "c", "image": "none", "resources": {"limits": amounts}, "ports": list(ports)}
        own = {"nodeName": self.full(on)} if on else {"schedulerName": "allotter"}
        spec = {"containers": [container], **own, **spec}
        spec["nodeSelector"] = {"case": self.name, **spec.get("nodeSelector", {})}
        return self.create("v1", "Pod", name, {"labels": labels, "annotations": annotations}, spec=spec)

    def gang(self, name, size, pods, **fields):
        fields["labels"] = {"allotter/gang": name, **fields.get("labels", {})}
        for pod in pods:
            self.pod(pod, annotations={"allotter/gang-size": str(size)}, **fields)

    def priority(self, value, **fields):
        self.create_global("scheduling.k8s.io/v1", "PriorityClass", f"p{value}", value=value, **fields)
        spec = {"priorityClassName": self.full(f"p{value}"), "containers": [{"name": "c", "image": "none"}]}
        trial = {"metadata": {"name": "trial"}, "spec": spec}  # admission learns of the class a moment later
        wait_until(lambda: self.stage.server.http.post(f"{self.pods}?dryRun=All", json=trial).is_success)
        return self.full(f"p{value}")

    def queue(self, name=None, **fields):
        """By default the one named like the namespace."""
        self.stage.client.submit(ConfigureQueue(name=name or self.name, **fields))

    def get(self, name):
        return self.call("GET", f"{self.pods}/{name}")

    def set_phase(self, name, phase):
        self.call("PATCH", f"{self.pods}/{name}/status", {"status": {"phase": phase}})

    def remove(self, *names):
        for name in names:
            self.call("DELETE", f"{self.pods}/{name}?gracePeriodSeconds=0")

    def placed(self):
        """The node of each pod that has one."""
        pods = self.call("GET", self.pods)["items"]
        nodes = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods}
        return {name: node.removeprefix(self.full("")) for name, node in nodes.items() if node}

    def terminating(self):
        pods = self.call("GET", self.pods)["items"]
        return {pod["metadata"]["name"] for pod in pods if "deletionTimestamp" in pod["metadata"]}

    def bound(self, *names):
        """The nodes of these pods, once all have one."""

        def nodes():
            placed = self.placed()
            assert placed.keys() >= set(names), {it: self.get(it)["status"] for it in names if it not in placed}
            return [placed[name] for name in names]

        return wait_until(nodes, what=f"{names} to be bound")

    def waits(self, name, *words):
        """The pod's condition, once it holds these words. It must not be bound first."""

        def condition():
            pod = self.get(name)
            if node := pod["spec"].get("nodeName"):
                raise RuntimeError(f"{name} was bound to {node}")
            found = [it for it in pod["status"].get("conditions", ()) if it["type"] == "PodScheduled"]
            assert found and all(word in found[0]["message"] for word in words), found
            return found[0]

        return wait_until(condition, what=f"{name} to say {words}")

    def events(self, name):
        items = self.call("GET", f"/api/v1/namespaces/{self.name}/events?fieldSelector=involvedObject.name={name}")
        return {(it["type"], it["reason"]): it["message"] for it in items["items"]}

    def allocations(self, table=Table.ALLOCATIONS):
        rows = self.stage.rows(table).items()
        return {name.partition("/")[2]: row for name, row in rows if name.startswith(f"{self.name}/")}

    def holds(self, expected):
        """Waits until the pool has just these allocations, with members on these nodes."""

        def is_so():
            hosts = {name: sorted(it["host"] for it in row["members"]) for name, row in self.allocations().items()}
            assert hosts == {name: sorted(map(self.full, nodes)) for name, nodes in expected.items()}
            return True

        wait_until(is_so, what="the pool to agree")
