"""A real Kubernetes control plane on loopback: etcd, an API server and a scheduler."""

import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import httpx

from allotter_services.local.cache import from_conda_forge
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from benchmarks.harness.commands import Data
from benchmarks.run import confirm
from tests.importers.capture_kubernetes import api_server

_PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kubectl", "openssl")
_PACKAGES = ("etcd", "kubernetes-server", "kubernetes-client", "openssl")
_ATTEMPTS = re.compile(r'^scheduler_schedule_attempts_total\{.*result="(\w+)".*\} (\d+)$', re.MULTILINE)


@dataclass(frozen=True)
class ControlPlane:
    folder: Path
    url: str
    token: str
    client: httpx.Client

    def create(self, collection: str, objects: Iterable[Data]) -> None:
        def post(item: Data) -> None:
            response = self.client.post(f"{self.url}/api/v1/{collection}", json=item)
            confirm(response.is_success, f"the API server stores every object: {response.text}")

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(post, objects))

    def version(self) -> str:
        return "{major}.{minor}".format(**self.client.get(f"{self.url}/version").json())


@contextmanager
def control_plane(folder: Path) -> Iterator[ControlPlane]:
    folder.mkdir()
    with patch.dict(os.environ, PATH=_search_path()), api_server(folder) as kubectl:
        address = json.loads(kubectl("get", "--raw=/api"))["serverAddressByClientCIDRs"][0]["serverAddress"]
        token = (folder / "tokens.csv").read_text().partition(",")[0]
        # The servers sign their own certificates.
        with httpx.Client(
            headers={"Authorization": f"Bearer {token}"}, verify=False, trust_env=False, timeout=60
        ) as client:
            yield ControlPlane(folder, f"https://{address}", token, client)


class Scheduler(Child):
    def __init__(self, plane: ControlPlane) -> None:
        port, access, configuration = claim_port(), plane.folder / "access.json", plane.folder / "scheduler.json"
        self._client, self._metrics = plane.client, f"https://{LOOPBACK}:{port}/metrics"
        access.write_text(json.dumps(_access(plane)))
        configuration.write_text(json.dumps(_configuration(access)))
        command = ["kube-scheduler", f"--config={configuration}", f"--bind-address={LOOPBACK}", f"--secure-port={port}"]
        command += [f"--{step}-kubeconfig={access}" for step in ("authentication", "authorization")]
        super().__init__("kube-scheduler", [*command, "--authentication-skip-lookup"], plane.folder / "scheduler.log")

    def attempts(self) -> Counter[str]:
        """By result. There are none while it starts."""
        confirm(self.running, f"kube-scheduler runs; it last said: {self.output()[-500:]}")
        with suppress(httpx.ConnectError):
            found = _ATTEMPTS.findall(self._client.get(self._metrics).text)
            return Counter({result: int(count) for result, count in found})
        return Counter()


def _search_path() -> str:
    """Unless every program is on PATH, they all come from conda-forge, by way of the user's cache."""
    installed = [] if all(map(shutil.which, _PROGRAMS)) else [from_conda_forge("kube-scheduler", *_PACKAGES).parent]
    return os.pathsep.join([*map(str, installed), *os.get_exec_path()])


def _access(plane: ControlPlane) -> Data:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": {"server": plane.url, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "admin", "user": {"token": plane.token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
        "current-context": "local",
    }


def _configuration(access: Path) -> Data:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(access), "qps": 10_000, "burst": 10_000},
        "leaderElection": {"leaderElect": False},
    }
