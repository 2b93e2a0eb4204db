"""TLS, and files that change under a running gateway."""

import ssl
import subprocess

import httpx
import pytest

from allotter import BlockingClient, Forbidden, Unreachable
from allotter.commands import Tick
from allotter_services.local.ports import LOOPBACK
from tests.gateway.stack import CALLERS, Gateway, write_tokens
from tests.support.programs import on_path
from tests.support.services import Services
from tests.support.waiting import wait_until


def issue(folder):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gateway"
    request += f" -addext subjectAltName=IP:{LOOPBACK}"
    command = [on_path("openssl"), *request.split(), "-out", "cert.pem", "-keyout", "key.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reloading")


@pytest.fixture(scope="module")
def secure(gateway, stack_settings, folder):
    issue(folder)
    files = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    with Services(stack_settings, folder) as services:
        # As from the shell of a user who is also a tenant. The gateway must not call itself, or any other.
        settings = stack_settings.model_copy(update={"gateway": "http://unused.invalid", "token": "x" * 16})
        started = Gateway(services, "--tokens", write_tokens(folder / "tokens.yaml"), *files, settings=settings)
        started.url = started.url.replace("http:", "https:")
        started.child.wait_until(lambda: '"listening"' in started.child.output())
        yield started


@pytest.fixture
def client_of(secure, folder):
    return lambda name: BlockingClient(
        secure.settings_of(name).model_copy(update={"gateway_ca_file": folder / "cert.pem"})
    )


def is_served(client_of, name):
    try:
        with client_of(name) as client:
            return client.position() > 0
    except (Forbidden, Unreachable):
        return False


def test_it_serves_tls_and_a_client_checks_the_certificate(secure, client_of):
    with client_of("ops") as client:
        assert client.submit(Tick())["causesource"] == "/gateway/ops"
    with BlockingClient(secure.settings_of("ops")) as client, pytest.raises(Unreachable, match="GATEWAY_CA_FILE"):
        client.submit(Tick())


def test_a_renewed_certificate_is_served(secure, folder, client_of):
    issue(folder)
    wait_until(lambda: is_served(client_of, "ops"))


def test_a_new_token_works_and_a_removed_one_stops_even_in_an_open_stream(secure, folder, client_of):
    with client_of("reader") as reader, client_of("ops") as ops:
        decisions = reader.follow(reader.position())
        next(decisions)
        write_tokens(folder / "next.yaml", {"ops": CALLERS["ops"], "newcomer": CALLERS["reader"]})
        (folder / "next.yaml").replace(folder / "tokens.yaml")
        wait_until(lambda: is_served(client_of, "newcomer"))
        assert not is_served(client_of, "reader")
        ops.submit(Tick())
        with pytest.raises(Forbidden, match="does not know this token"):
            next(decisions)


def test_a_faulty_tokens_file_is_reported_and_locks_nobody_out(secure, folder, client_of):
    def metrics():
        authorities = ssl.create_default_context(cafile=folder / "cert.pem")
        headers = secure.as_("ops").headers
        return httpx.get(f"{secure.url}/metrics", headers=headers, verify=authorities, trust_env=False).text

    (folder / "tokens.yaml").write_text("- {name: ops")
    wait_until(lambda: 'allotter_gateway_faulty_file{file="tokens"} 1.0' in metrics())
    assert "not valid YAML" in secure.child.output()
    write_tokens(folder / "tokens.yaml")
    wait_until(lambda: 'allotter_gateway_faulty_file{file="tokens"} 0.0' in metrics())
