"""A real etcd and kube-apiserver on loopback. No kubelet runs, so a pod is bound and never starts."""

import os
import secrets
import shutil
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
import msgspec

from allotter.errors import AllotterError
from allotter_services.local.cache import from_conda_forge
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port

Json = dict[str, Any]

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def program(name: str) -> Path:
    """From PATH if all of them are there, and otherwise from conda-forge."""
    if all(map(shutil.which, _PROGRAMS)):
        return Path(shutil.which(name) or name)
    return from_conda_forge("kube-apiserver", "etcd", "kubernetes-server >=1.34").with_name(name)


class ApiServer(Child):
    """It checks permissions, and `token` has them all."""

    def __init__(self, folder: Path, store: str) -> None:
        port, self.token = claim_port(), secrets.token_hex()
        self.address, self.folder = f"https://{LOOPBACK}:{port}", folder
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        flags = {
            "etcd-servers": store,
            "cert-dir": folder,
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.address,
            # The key that it makes for its own certificate also signs tokens.
            "service-account-key-file": folder / "apiserver.key",
            "service-account-signing-key-file": folder / "apiserver.key",
            # These two wait for controllers that do not run.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
        }
        super().__init__("kube-apiserver", _command("kube-apiserver", flags), folder / "kube-apiserver.log")

    def ready(self) -> bool:
        with suppress(OSError, httpx.TransportError):
            paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
            return all(self.http.get(path).is_success for path in paths)
        return False

    @cached_property
    def http(self) -> httpx.Client:
        tls, headers = ssl.create_default_context(cafile=self._authority), {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=self.address, headers=headers, verify=tls, trust_env=False, timeout=60)

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        content = None if body is None else msgspec.json.encode(body)
        answer = self.http.request(method, path, content=content, headers={"Content-Type": kind})
        if not answer.is_success:
            raise AllotterError(f"the API server refused {method} {path}: {answer.text[:500]}")
        return msgspec.json.decode(answer.content, type=Json)

    def write_kubeconfig(self, name: str = "kubeconfig", token: str | None = None) -> Path:
        cluster = {"server": self.address, "certificate-authority": str(self._authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token or self.token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }
        (self.folder / name).write_bytes(msgspec.json.encode(config))
        return self.folder / name

    @property
    def _authority(self) -> Path:
        return self.folder / "apiserver.crt"


@contextmanager
def control_plane(folder: Path) -> Iterator[ApiServer]:
    """Only this user may enter the folder, which holds the token."""
    folder = folder.resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    store, peers = (f"http://{LOOPBACK}:{claim_port()}" for _ in range(2))
    flags = {"data-dir": folder / "etcd", "listen-client-urls": store, "advertise-client-urls": store}
    flags |= {"listen-peer-urls": peers, "initial-advertise-peer-urls": peers, "initial-cluster": f"default={peers}"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}
    with Child("etcd", _command("etcd", flags), folder / "etcd.log", environment), ApiServer(folder, store) as server:
        try:
            yield server
        finally:
            server.kill()  # asked to stop, it would wait a minute for its watchers
            server.http.close()


def _command(name: str, flags: dict[str, Any]) -> list[str | Path]:
    return [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
