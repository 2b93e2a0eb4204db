"""`make archive`: each program works with only the rights that docs/backup.md gives it."""

import re
from pathlib import Path

from aiokafka.protocol.admin import CreateAclsRequest
from pydantic import SecretStr

from allotter_services.archive.indexing import extend_index
from tests.allocator.test_security import ALLOW, LITERAL, OPERATIONS, PASSWORD, RESOURCES, settings
from tests.archive.pools import Written, hosts, jobs

__all__ = ["settings"]  # the fixture: a broker with the authorizer

# Any five users of that broker will do.
USERS = {"backup": "historian", "archive": "lister", "restore": "creator", "pool repair": "deleter"}
USERS["projector"] = "projector"
MANUAL = (Path(__file__).parents[2] / "docs/backup.md").read_text().partition("## Rights")[2]


def grant(pool, program):
    *cells, other = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{program}`")).split("|")[2:-1]
    topics = [getattr(pool.topics, it) for it in ("commands", "decisions", "snapshots", "archive", "index")]
    rights = [
        ("topic", topic, it) for topic, cell in zip(topics, cells, strict=True) for it in re.findall(r"\w+", cell)
    ]
    if "transactional id" in other:
        rights.append(("transactional id", f"{pool.settings.topic_prefix}.{pool.name}.allocator", "Write"))

    async def create(admin):
        for resource, name, operation in rights:
            acl = RESOURCES[resource], name, LITERAL, f"User:{USERS[program]}", "*", OPERATIONS[operation], ALLOW
            assert (await admin._send_request(CreateAclsRequest(*acl))).creation_responses[0][0] == 0

    pool.administer(create)


def test_each_program_works_with_the_rights_in_the_manual(settings, tmp_path, monkeypatch):
    pool, copy = Written(settings).create().decide(*hosts(), *jobs(0, 8)), Written(settings, "copy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALLOTTER_KAFKA_SECURITY_PROTOCOL", settings.kafka_security_protocol)
    monkeypatch.setenv("ALLOTTER_KAFKA_CA_FILE", str(settings.kafka_ca_file))
    monkeypatch.setenv("ALLOTTER_KAFKA_PASSWORD", PASSWORD)

    def run(target, program, *arguments):
        grant(target, program)
        return target.run(*program.split(), *arguments, env={"ALLOTTER_KAFKA_USERNAME": USERS[program]})

    grant(pool, "projector")
    as_projector = settings.model_copy(update={"kafka_username": "projector", "kafka_password": SecretStr(PASSWORD)})
    assert extend_index(as_projector, 5) and pool.records(pool.topics.index)
    run(pool, "archive", "archive", "--keep", 0)
    assert pool.kafka_ids()[0] > 1 and pool.records(pool.topics.snapshots)
    assert extend_index(as_projector) is None and not pool.records(pool.topics.index)
    run(pool, "backup", "backup")
    run(copy, "restore", "backup")
    pool.send(b"hello", topic=pool.topics.decisions)
    assert "Repaired" in run(pool, "pool repair", "--yes").stderr
    pool.assert_sound()
    copy.assert_sound()
