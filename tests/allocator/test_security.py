"""A real broker that takes only TLS with SCRAM."""

import subprocess

import pytest
from pydantic import SecretStr

from allotter.settings import Settings
from allotter_services.local.ports import LOOPBACK
from allotter_services.local.servers import SMALL_JVM, Kafka
from tests.allocator.driving import Pool, host, kind_of, request
from tests.support.cli import run_cli
from tests.support.programs import on_path
from tests.support.waiting import wait_until

USER, PASSWORD = "allotter", "correct-horse-battery"


def self_signed(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(
        [on_path("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files],
        check=True,
        capture_output=True,
    )
    return key, certificate


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    key, certificate = self_signed(folder)
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    login = f'org.apache.kafka.common.security.scram.ScramLoginModule required username="{USER}" password="{PASSWORD}";'
    properties = {
        "listener.security.protocol.map": "PLAINTEXT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "PLAINTEXT",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-512",
        "listener.name.plaintext.scram-sha-512.sasl.jaas.config": login,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "keystore.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(certificate),
    }
    user = ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
    with Kafka(folder, properties=properties, format_arguments=user, java_options=SMALL_JVM) as broker:
        yield Settings(
            kafka=broker.address,
            kafka_security_protocol="SASL_SSL",
            kafka_username=USER,
            kafka_password=PASSWORD,
            kafka_ca_file=certificate,
            topic_prefix="corp.gpu",
        )
        broker.kill()


def test_an_allocator_decides_ticks_and_snapshots_over_tls_and_logs_no_secret(settings, start_allocator):
    pool = Pool(settings).create()
    allocator = start_allocator("--log-level", "debug", "--snapshot-interval", 0)

    assert kind_of(pool.ask(host(), request("a", duration="100ms"))[1]) == "allocation.granted"
    wait_until(lambda: "allocation.revoked" in map(kind_of, pool.decisions()))
    allocator.wait_for_log("wrote a snapshot")
    assert PASSWORD not in allocator.output() + allocator.get("/metrics").text


@pytest.mark.parametrize("wrong", [{"kafka_password": SecretStr("wrong-horse-battery")}, {"kafka_ca_file": None}])
def test_a_refused_sign_in_is_one_line_with_no_secret(settings, wrong):
    result = run_cli("allocator", settings=settings.model_copy(update=wrong), check=False)

    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert settings.kafka in line and "sign-in or certificate" in line
    assert "horse" not in line
