"""A real broker that takes only TLS with SCRAM, and gives all but its administrator only the rights in the manual."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from aiokafka.protocol.admin import CreateAclsRequest
from pydantic import SecretStr

from allotter import BlockingClient
from allotter.settings import Settings
from allotter_services.local.ports import LOOPBACK
from allotter_services.local.servers import SMALL_JVM, Kafka
from tests.allocator.driving import Pool, host
from tests.gateway.stack import Gateway
from tests.support.cli import run_cli
from tests.support.programs import on_path
from tests.support.services import Services

USER, PASSWORD = "allotter", "correct-horse-battery"
# Each user's row in the manual's table of rights.
ROWS = {
    "allocator": "Allocator",
    "projector": "Projector",
    "sender": "Gateway",
    "watcher": "`watch`",
    "member": "Following",
    "historian": "`export`",
    "creator": "`pool create`",
    "lister": "`pool list`",
    "deleter": "`pool delete`",
}
# Kafka's numbers for these.
RESOURCES = {"topic": 2, "group": 3, "transactional id": 5}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Delete": 6, "Describe": 8, "DescribeConfigs": 10, "AlterConfigs": 11}
LITERAL = ALLOW = 3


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
def settings(tmp_path_factory, redis_url):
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
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:{USER};User:ANONYMOUS",  # the controller's listener has no sign-in
    }
    users = [f"--add-scram=SCRAM-SHA-512=[name={user},password={PASSWORD}]" for user in (USER, *ROWS)]
    with Kafka(folder, properties=properties, format_arguments=users, java_options=SMALL_JVM) as broker:
        yield Settings(
            kafka=broker.address,
            redis=redis_url,
            kafka_security_protocol="SASL_SSL",
            kafka_username=USER,
            kafka_password=PASSWORD,
            kafka_ca_file=certificate,
            topic_prefix="corp.gpu",
        )
        broker.kill()


def rights_of(user, settings):
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text().partition("## Access to Kafka")[2]
    row = next(line for line in manual.splitlines() if line.startswith(f"| {ROWS[user]}"))
    *cells, other = row.split("|")[2:-1]
    topics = settings.topics()
    for topic, cell in zip((topics.commands, topics.decisions, topics.snapshots), cells, strict=True):
        yield from (("topic", topic, operation) for operation in re.findall(r"\w+", cell))
    for operation, resource, name in re.findall(r"(\w+) on the ([a-z ]+) `(.+?)`", other):
        yield resource, name.replace("PREFIX", settings.topic_prefix).replace("POOL", settings.pool), operation


def with_rights(settings, without=None):
    """Settings for each user, who has been given the rights in the manual."""

    async def grant(admin):
        for user in ROWS:
            for resource, name, operation in rights_of(user, settings):
                if operation != without:
                    acl = RESOURCES[resource], name, LITERAL, f"User:{user}", "*", OPERATIONS[operation], ALLOW
                    assert (await admin._send_request(CreateAclsRequest(*acl))).creation_responses[0][0] == 0

    Pool(settings).administer(grant)
    return {user: settings.model_copy(update={"kafka_username": user}) for user in ROWS}


def test_each_program_works_over_tls_with_the_rights_in_the_manual_and_logs_no_secret(
    settings, start_allocator, tmp_path
):
    users, pool = with_rights(settings), Pool(settings)
    run_cli("pool", "create", settings=users["creator"])
    pool.configure(pool.topics.decisions, {"retention.ms": "1000000000"})
    assert "changed it" in run_cli("pool", "create", settings=users["creator"]).stderr
    assert run_cli("pool", "list", settings=users["lister"]).stdout == f"{pool.name}\n"
    allocator = start_allocator("--log-level", "debug", "--snapshot-interval", 0, settings=users["allocator"])

    with Services(settings, tmp_path) as services, BlockingClient(users["sender"]) as client:
        projector = services.start("projector", settings=users["projector"])
        watch = services.start("watch", "--from", 1, settings=users["watcher"])
        gateway = Gateway(services, settings=users["sender"])
        client.submit(json.loads(host()), timeout=None)
        gateway.ready().as_(pool=pool.name).decide(
            "allocation.request", name="a", resources={"cpu": 1}, duration="100ms"
        )
        watch.wait_until(lambda: "revoked" in watch.output())
        projector.wait_until(lambda: "built the view" in projector.output())
    with BlockingClient(users["member"]) as client:
        assert next(client.follow(group="GROUP"))["id"] == "1"
    run_cli("audit", "--no-views", settings=users["historian"])
    allocator.wait_for_log("wrote a snapshot")

    assert not allocator.logged("snapshot failed") and not allocator.logged("starting over")
    assert PASSWORD not in allocator.output() + allocator.get("/metrics").text
    run_cli("pool", "delete", pool.name, "--yes", settings=users["deleter"])


def test_an_allocator_that_may_not_read_the_settings_names_the_right_and_a_sender_goes_on(settings, start_allocator):
    pool = Pool(settings.model_copy(update={"topic_prefix": "blind"})).create()
    users = with_rights(pool.settings, without="DescribeConfigs")

    allocator = start_allocator(settings=users["allocator"])

    assert Pool(users["sender"]).send(host()) == [0]
    assert "needs the right DescribeConfigs" in allocator.wait_for_log("stopped serving")["message"]


@pytest.mark.parametrize("wrong", [{"kafka_password": SecretStr("wrong-horse-battery")}, {"kafka_ca_file": None}])
def test_a_refused_sign_in_is_one_line_with_no_secret(settings, wrong):
    result = run_cli("allocator", settings=settings.model_copy(update=wrong), check=False)

    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert settings.kafka in line and "sign-in or certificate" in line
    assert "horse" not in line
