"""The gateways under test, their tokens, and short ways to call them."""

import os
import signal
from contextlib import contextmanager

import httpx
import yaml
from pydantic import SecretStr

from allotter_services.local.ports import LOOPBACK, claim_port
from tests.support.cli import nowhere
from tests.support.services import answers

CALLERS = {
    "reader": {"may": "read"},
    "alice": {"may": "submit", "queues": ["research"], "roles": ["lab"]},
    "bob": {"may": "submit", "queues": ["research.vision", "default"]},
    "portal": {"may": "submit", "queues": ["default"], "any_user": True},
    "solo": {"may": "submit", "queues": ["prod"]},
    "chief": {"may": "lead", "queues": ["research"]},
    "agent": {"may": "report", "host": "reported"},
    "ops": {"may": "admin"},
    "outsider": {"may": "admin", "pools": ["other"]},
}


def token_of(name):
    return f"secret-for-tests-{name}"


def write_tokens(path, callers=CALLERS):
    path.write_text(yaml.safe_dump([{"name": name, "token": token_of(name), **may} for name, may in callers.items()]))
    return path


class Gateway:
    """A started `allotter gateway`."""

    def __init__(self, services, *arguments, settings=None):
        port = claim_port()
        self.url = f"http://{LOOPBACK}:{port}"
        self.child = services.start("gateway", "--port", port, "--log-level", "debug", *arguments, settings=settings)

    def ready(self):
        self.child.wait_until(lambda: answers(f"{self.url}/readyz"))
        return self

    def as_(self, name=None, pool="main"):
        return Caller(self.url, name, pool)

    def settings_of(self, name, pool="main"):
        """With a Kafka and a Redis that refuse every connection."""
        return nowhere().model_copy(update={"gateway": self.url, "token": SecretStr(token_of(name)), "pool": pool})


class Caller(httpx.Client):
    def __init__(self, url, name, pool):
        headers = {"Authorization": f"Bearer {token_of(name)}"} if name else {}
        # The URLs are plain HTTP, and loading the certificate authorities would take most of a test's time.
        super().__init__(base_url=url, headers=headers, timeout=70, trust_env=False, verify=False)
        self.root = f"/v1/pools/{pool}"

    def submit(self, kind, id=None, **data):
        event = {"type": f"allotter.{kind}", "data": data} | ({"id": id} if id else {})
        return self.post(f"{self.root}/commands?timeout=60", json=event)

    def decide(self, kind, id=None, **data):
        """The reply to a command that must not be refused."""
        response = self.submit(kind, id, **data)
        assert response.status_code == 200, response.text
        return response.json()

    def view(self, path, **query):
        response = self.get(f"{self.root}/{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()


@contextmanager
def paused(*processes):
    for process in processes:
        os.kill(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            os.kill(process.pid, signal.SIGCONT)


def refusal(response):
    return response.status_code, response.json().get("code")
