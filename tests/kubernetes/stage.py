"""A real API server and a real pool, with the scheduler between them under the manifests' service account."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import yaml

from allotter import BlockingClient
from allotter.commands import ConfigurePool, Tick
from allotter.kafka import create_pool
from allotter_services.local.cache import CannotInstall
from allotter_services.local.child import Child
from allotter_services.local.control_plane import control_plane, program
from allotter_services.views.keys import Table
from allotter_services.views.opening import open_view
from tests.support.pools import private_settings, run_apart
from tests.support.programs import unavailable
from tests.support.services import Services
from tests.support.waiting import PATIENCE, wait_until

MANIFESTS = Path(__file__).parents[2] / "manifests"
GRACE = 1


def collection_of(item):
    version, kind, namespace = item.get("apiVersion", "v1"), item["kind"].lower(), item["metadata"].get("namespace")
    plural = f"{kind}es" if kind.endswith("s") else f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"
    return f"/{'apis' if '/' in version else 'api'}/{version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


class Stage:
    def __init__(self, server, settings, services, stack):
        self.server, self.services, self._stack = server, services, stack
        self.use(settings)
        for path in sorted(MANIFESTS.glob("*.yaml")):
            for item in yaml.safe_load_all(path.read_text()):
                server.call("POST", f"{collection_of(item)}?fieldValidation=Strict", item)
        account = server.call("POST", "/api/v1/namespaces/kube-system/serviceaccounts/allotter/token", {"spec": {}})
        self.account_token = account["status"]["token"]
        self.kubeconfig = server.write_kubeconfig("account", self.account_token)

    def use(self, settings):
        self.settings, self.client = settings, self._stack.enter_context(BlockingClient(settings))

    def start_scheduler(self, *arguments):
        return self.services.start("kubernetes", "--kubeconfig", self.kubeconfig, *arguments, settings=self.settings)

    def define(self, api_version, kind):
        """Adds a kind of custom resource."""
        (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.server.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_until(lambda: self.server.http.get(f"/apis/{api_version}/{plural}").is_success)

    def controllers(self, *names):
        flags = [f"--kubeconfig={self.server.write_kubeconfig()}", f"--controllers={','.join(names)}"]
        command = [program("kube-controller-manager"), *flags, "--leader-elect=false", "--secure-port=0"]
        return Child("controllers", command, self.server.folder / "controllers.log")

    def rows(self, table):
        """By name, as of now."""

        async def read(position):
            async with open_view(self.settings) as view:
                await view.reach(position, PATIENCE)
                return (await view.contents(table)).encoded[table]

        rows = map(msgspec.json.decode, run_apart(read(int(self.client.submit(Tick())["id"]))))
        return {row["name"]: row for row in rows}

    def allocations(self):
        return self.rows(Table.ALLOCATIONS)


@contextmanager
def staged(kafka, redis, folder):
    try:
        program("etcd")
    except CannotInstall as error:
        unavailable(str(error))
    with ExitStack() as stack:
        settings = stack.enter_context(private_settings(kafka, redis))
        run_apart(create_pool(settings))
        services = stack.enter_context(Services(settings, folder))
        allocator, _ = services.start("allocator"), services.start("projector")
        server = stack.enter_context(control_plane(folder / "kubernetes"))
        stage = Stage(server, settings, services, stack)
        stage.client.submit(ConfigurePool.model_validate({"policy": {"grace": GRACE}}), timeout=10 * PATIENCE)
        stage.allocator = allocator
        yield stage
