"""A real OpenStack Placement on loopback. It is installed into the user's cache, apart from allotter's dependencies."""

import hashlib
import os
import subprocess
import uuid
import venv
from contextlib import contextmanager
from pathlib import Path

from allotter_services.local.cache import CannotInstall, install_once
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.support.programs import unavailable
from tests.support.services import answers, http

TOKEN = "admin"
_REQUIREMENTS = Path(__file__).with_name("placement-requirements.txt")


class Placement:
    """Fills a Placement. Providers are known by name."""

    def __init__(self, url):
        self.url = url
        self._headers = {"X-Auth-Token": TOKEN, "OpenStack-API-Version": "placement 1.39"}
        self._uuids = {}

    def call(self, method, path, body=None):
        response = http(method, self.url + path, json=body, headers=self._headers, timeout=60)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def add(self, name, parent=None, traits=(), aggregates=(), **inventories):
        body = {"name": name, "parent_provider_uuid": self._uuids.get(parent)}
        self._uuids[name] = self.call("POST", "/resource_providers", body)["uuid"]
        for kind, names in (("traits", traits), ("resource_classes", inventories)):
            for custom in (name for name in names if name.startswith("CUSTOM_")):
                self.call("PUT", f"/{kind}/{custom}")
        self.put(name, inventories=inventories, traits=list(traits), aggregates=list(aggregates))

    def put(self, name, **parts):
        path = f"/resource_providers/{self._uuids[name]}"
        for part, value in parts.items():
            if value:
                generation = self.call("GET", path)["generation"]
                self.call("PUT", f"{path}/{part}", {part: value, "resource_provider_generation": generation})

    def allocate(self, held):
        consumer = str(uuid.uuid4())
        body = {"project_id": "p1", "user_id": "u1", "consumer_generation": None, "consumer_type": "INSTANCE"}
        allocations = {self._uuids[name]: {"resources": resources} for name, resources in held.items()}
        self.call("PUT", f"/allocations/{consumer}", {**body, "allocations": allocations})
        return consumer

    def has_candidates(self, resources):
        query = ",".join(f"{name}:{amount}" for name, amount in resources.items())
        return bool(self.call("GET", f"/allocation_candidates?resources={query}")["allocation_requests"])


@contextmanager
def running_placement(folder):
    address = f"{LOOPBACK}:{claim_port()}"
    (folder / "placement.conf").write_text(
        "[api]\nauth_strategy=noauth2\n"
        f"[placement_database]\nconnection=sqlite:///{folder}/db\nsync_on_startup=true\nsqlite_synchronous=false\n"
    )
    command = [_installed() / "bin/gunicorn", "--bind", address, "placement.wsgi.api:application"]
    environment = {**os.environ, "OS_PLACEMENT_CONFIG_DIR": str(folder), "HOME": str(folder)}
    with Child("placement", command, folder / "log", environment) as server:
        server.wait_until(lambda: answers(f"http://{address}"))
        yield Placement(f"http://{address}")


def _installed():
    def install(folder):
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", _REQUIREMENTS], check=True)

    version = hashlib.sha256(_REQUIREMENTS.read_bytes()).hexdigest()[:12]
    try:
        return install_once(f"placement-{version}", "OpenStack Placement", install)
    except CannotInstall as error:
        return unavailable(str(error))
