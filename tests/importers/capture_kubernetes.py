"""Rewrites captured/: a small cluster is stored in a real API server, and kubectl's view of it is saved.

Run `python -m tests.importers.capture_kubernetes` with etcd, kube-apiserver, kubectl and openssl on PATH
(conda-forge has etcd, kubernetes-server and kubernetes-client).
"""

import json
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port

CAPTURED = Path(__file__).parent / "captured"


def node(name, allocatable, labels, ready="True", **spec):
    status = {"capacity": allocatable, "allocatable": allocatable, "conditions": [{"type": "Ready", "status": ready}]}
    return {"kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def container(name, requests=None, limits=None, **fields):
    return {"name": name, "image": "example", "resources": {"requests": requests, "limits": limits}, **fields}


def pod(name, node_name, phase, *containers, **spec):
    namespace, name = name.split("/")
    spec = {"nodeName": node_name, "containers": containers, **spec}
    metadata = {"namespace": namespace, "name": name}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": phase}}


SMALL = {"cpu": "3920m", "memory": "16G", "pods": "110"}
LARGE = {
    "cpu": "64",
    "memory": "263921156Ki",
    "ephemeral-storage": "95491281146",
    "hugepages-1Gi": "0",
    "hugepages-2Mi": "1Gi",
    "nvidia.com/gpu": "4",
    "example.com/dongle": "1k",
    "pods": "110",
}
CLUSTER = [
    node("gpu-1", LARGE, {"zone": "a", "version": "1.10"}, taints=[{"key": "gpu", "effect": "NoSchedule"}]),
    node("web-1", SMALL, {"zone": "b", "node-role.kubernetes.io/worker": ""}),
    node("cordoned", SMALL, {}, unschedulable=True),
    node("down", SMALL, {}, ready="Unknown"),
    pod(
        "default/train", "gpu-1", "Running", container("a", limits={"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": 2})
    ),
    pod(
        "kube-system/train",
        "gpu-1",
        "Running",
        container("a", {"cpu": "250m", "ephemeral-storage": "1Gi"}, {"nvidia.com/gpu": 1, "example.com/dongle": 3}),
        container("b", {"memory": "129M"}, {"hugepages-2Mi": "128Mi"}),
        priorityClassName="system-cluster-critical",
    ),
    pod(
        "default/web",
        "web-1",
        "Running",
        container("a", {"cpu": "500m", "memory": "1Gi"}),
        initContainers=[
            container("sidecar", {"cpu": "100m", "memory": "64Mi"}, restartPolicy="Always"),
            container("migrate", {"cpu": "2", "memory": "128Mi"}),
        ],
    ),
    pod("default/best-effort", "web-1", "Running", container("a")),
    pod("default/pulling", "web-1", "Pending", container("a", {"cpu": "0.1"})),
    pod("default/done", "web-1", "Succeeded", container("a", {"cpu": "3"})),
    pod("default/unplaced", None, "Pending", container("a", {"cpu": "100"})),
    pod("default/leaving", "cordoned", "Running", container("a", {"cpu": "1", "memory": "1e9"})),
]


@contextmanager
def api_server(folder):
    """Yields a function that runs kubectl against it."""
    store, peer, port, token = f"http://{LOOPBACK}:{claim_port()}", claim_port(), claim_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True)
    etcd = ["etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://{LOOPBACK}:{peer}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    server = ["kube-apiserver", f"--etcd-servers={store}", f"--cert-dir={folder}", f"--secure-port={port}"]
    server += [f"--bind-address={LOOPBACK}", f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none"]
    server += [f"--token-auth-file={folder}/tokens.csv", "--service-account-issuer=capture"]
    server += [f"--service-account-{use}-file={folder}/key.pem" for use in ("key", "signing-key")]
    server += ["--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"]
    client = ["kubectl", "--kubeconfig=/dev/null", f"--server=https://{LOOPBACK}:{port}", f"--token={token}"]
    client += ["--insecure-skip-tls-verify", f"--cache-dir={folder}/cache"]

    def kubectl(*arguments, check=True, **options):
        return subprocess.run([*client, *arguments], capture_output=True, text=True, check=check, **options).stdout

    with Child("etcd", etcd, folder / "etcd.log"), Child("kube-apiserver", server, folder / "api.log") as child:
        child.wait_until(lambda: kubectl("get", "--raw=/readyz", check=False) == "ok")
        child.wait_until(lambda: kubectl("get", "namespace", "default", check=False))
        yield kubectl


def main():
    with tempfile.TemporaryDirectory() as folder, api_server(Path(folder)) as kubectl:
        for item in CLUSTER:
            manifest = json.dumps({"apiVersion": "v1", **item})
            kubectl("create", "-f-", input=manifest)
            if item["kind"] == "Pod":  # no kubelet runs to set it
                status = json.dumps({"status": item["status"]})
                kubectl("patch", "-f-", "--subresource=status", "--patch", status, input=manifest)
        for form in ("json", "yaml"):
            (CAPTURED / f"kubernetes.{form}").write_text(kubectl("get", "nodes,pods", "-A", "-o", form))
        # Kubernetes's own sums of what the pods on each node request.
        (CAPTURED / "kubernetes-describe.txt").write_text(kubectl("describe", "nodes"))


if __name__ == "__main__":
    main()
