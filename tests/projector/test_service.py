"""`allotter projector` as a process, on real servers."""

import json
import os
import signal
import subprocess

import pytest

from allotter import kafka
from allotter.errors import Unreachable
from allotter_services.local.ports import LOOPBACK, claim_port
from allotter_services.local.servers import Redis
from allotter_services.operations.service import Service
from allotter_services.projector import service
from allotter_services.views.connection import connect
from allotter_services.views.reader import Views
from tests.support.cli import nowhere
from tests.support.programs import on_path
from tests.support.services import answers, http
from tests.support.waiting import eventually
from tests.views.logs import Log, append, of_pool


async def new_log(settings, pool=None):
    await kafka.create_pool(settings, pool)
    log = Log(of_pool(settings, pool or settings.pool))
    log.host("n1")
    await log.commit()
    return log


async def grant_and_see(name, *logs):
    for log in logs:
        log.grant(name)
        await log.commit()
    for log in logs:
        await log.is_shown()


def get(port, path):
    return http("GET", f"http://{LOOPBACK}:{port}{path}").text


def held_by(port):
    return (
        get(port, "/metrics").count("\nallotter_view_sequence{") if answers(f"http://{LOOPBACK}:{port}/readyz") else 0
    )


async def test_projectors_share_the_pools_and_take_over_from_a_frozen_one(settings, services):
    logs = [await new_log(settings, pool) for pool in ("east", "west")]
    ports = [claim_port(), claim_port()]
    frozen, _ = (services.start("projector", "--metrics-port", port) for port in ports)
    await eventually(lambda: [held_by(port) for port in ports] == [1, 1])
    await grant_and_see("shared", *logs)

    os.kill(frozen.pid, signal.SIGSTOP)
    await grant_and_see("taken-over", *logs)
    os.kill(frozen.pid, signal.SIGCONT)
    await eventually(lambda: [held_by(port) for port in ports] == [1, 1])
    await grant_and_see("shared-again", *logs)


async def test_a_pool_with_a_broken_log_is_reported_and_stops_no_other(settings, services):
    sound, broken = await new_log(settings, "sound"), await new_log(settings, "broken")
    projector = services.start("projector", "--metrics-port", port := claim_port())
    await broken.is_shown()
    await append(broken.settings, [b"not a decision"])
    await eventually(lambda: "pool broken: the record at offset 2" in get(port, "/readyz"))
    await grant_and_see("job", sound)
    await broken.is_shown()
    assert "pool sound" not in get(port, "/readyz")
    projector.stop()
    assert projector.process.returncode == 0


async def test_views_return_on_a_quiet_topic_to_a_redis_with_a_password_and_tls(settings, services, tmp_path):
    certificate, key, port = tmp_path / "certificate.pem", tmp_path / "key.pem", claim_port()
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:{LOOPBACK}".split()
    subprocess.run([on_path("openssl"), *request, "-out", certificate, "-keyout", key], check=True)
    tls = ["--port", "0", "--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    url = f"rediss://:hunter2@{LOOPBACK}:{port}?ssl_ca_certs={certificate}"
    log = await new_log(settings.model_copy(update={"redis": url}))

    projector = services.start("projector", settings=log.settings)
    await eventually(lambda: "waiting for Redis" in projector.output())
    arguments = [*tls, "--tls-auth-clients", "no", "--requirepass", "hunter2", "--save", ""]
    with Redis(tmp_path, arguments=arguments) as redis:
        await log.is_shown()
        async with connect(log.settings) as client:
            await client.flushall()
        await log.is_shown()
        redis.start()
        redis.wait_ready()
        await log.is_shown()
        for wrong, cause in ((url.replace("hunter2", "hunter3"), "password"), (url.split("?")[0], "certificate")):
            async with Views(settings.model_copy(update={"redis": wrong})) as views:
                with pytest.raises(Unreachable, match=f"{LOOPBACK}:{port}.*{cause}"):
                    await views.ping()
    assert "hunter2" not in projector.output()
    assert all(json.loads(line)["service"] == "projector" for line in projector.output().splitlines())


def test_an_absent_kafka_is_one_line(cli):
    result = cli("projector", "--kafka", nowhere().kafka, check=False)
    assert result.returncode == 1
    assert result.stderr == f"allotter: Kafka at {nowhere().kafka} does not answer\n"


async def test_a_redis_that_never_answers_ends_the_projector(settings, monkeypatch):
    monkeypatch.setattr(service, "_FIRST_ANSWER_SECONDS", 0)
    with pytest.raises(Unreachable, match=nowhere().redis.removeprefix("redis://")):
        await service.project(settings.model_copy(update={"redis": nowhere().redis}), Service())
