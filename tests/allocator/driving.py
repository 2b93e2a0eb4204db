"""Drives real allocators from outside: through Kafka, their logs and their metrics."""

import json
import sys
import uuid

import httpx
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from prometheus_client.parser import text_string_to_metric_families

from allotter import kafka
from allotter.kafka import configs
from allotter.kafka.connections import client_of, new_admin
from allotter_services.history.audit import audit_pool
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.verify import verify
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.support.cli import environment
from tests.support.pools import run_apart
from tests.support.services import http
from tests.support.waiting import wait_until

SESSION_SECONDS = 2


def command(kind, **data):
    event = {"specversion": "1.0", "id": uuid.uuid4().hex, "source": "/test", "type": f"allotter.{kind}", "data": data}
    return json.dumps(event).encode()


def host(name="n1", **resources):
    return command("inventory.update", name=name, resources=resources or {"cpu": 1000})


def request(name, **fields):
    return command("allocation.request", name=name, **{"resources": {"cpu": 1}, **fields})


def release(name):
    return command("allocation.release", name=name)


def kind_of(decision):
    return decision["type"].removeprefix("allotter.")


class Allocator(Child):
    """`program` is the module to run: the command itself, or one that alters it first.

    With a `session` of None, it has the default settings.
    """

    def __init__(self, settings, folder, *arguments, program="allotter_services", env=None, session=SESSION_SECONDS):
        port = claim_port()
        self.url = f"http://{LOOPBACK}:{port}"
        flags = ["--session-timeout", str(session)] if session else []
        flags += ["--metrics-port", str(port), *map(str, arguments)]
        log = folder / f"allocator-{port}.log"
        super().__init__(
            "allocator", [sys.executable, "-m", program, "allocator", *flags], log, environment(settings, **(env or {}))
        )

    def get(self, path):
        """The response, or None from a process that is not listening."""
        try:
            return http("GET", self.url + path)
        except httpx.TransportError:
            return None

    def ready(self):
        return (response := self.get("/readyz")) is not None and response.is_success

    def metric(self, name, **labels):
        response = self.get("/metrics")
        lines = (line for line in (response.text if response else "").split("\n") if line.startswith(name))
        families = text_string_to_metric_families("\n".join(lines))
        samples = (sample for family in families for sample in family.samples)
        return next((sample.value for sample in samples if (sample.name, sample.labels) == (name, labels)), None)

    def has_role(self, role, pool):
        return self.metric("allotter_pool_role", pool=pool, role=role) == 1

    def logged(self, text):
        """The lines of its latest run whose message holds this text."""
        return [line for line in map(json.loads, self.output().split("\n")[:-1]) if text in line["message"]]

    def wait_for_log(self, text):
        self.wait_until(lambda: self.logged(text))
        return self.logged(text)[-1]


class Pool:
    def __init__(self, settings, name=None):
        self.settings = settings.model_copy(update={"pool": name or settings.pool})
        self.name = self.settings.pool
        self.topics = self.settings.topics()

    def create(self):
        run_apart(kafka.create_pool(self.settings))
        return self

    def send(self, *values, topic=None, key=b"", headers=None, stamp=None, **producer_options):
        """The offsets of these records."""

        async def send():
            async with kafka.started(kafka.new_producer(self.settings, **producer_options), self.settings) as producer:
                to = topic or self.topics.commands
                sends = [await producer.send(to, value, key, timestamp_ms=stamp, headers=headers) for value in values]
                return [(await sent).offset for sent in sends]

        return run_apart(send())

    def ask(self, *values, **options):
        """The replies to these records."""
        return self.replies(self.send(*values, **options))

    def replies(self, offsets):
        def found():
            replies = {int(decision["causeoffset"]): decision for decision in self.decisions() if decision["reply"]}
            return offsets[-1] in replies and [replies[offset] for offset in offsets]

        return wait_until(found, what=f"the reply to offset {offsets[-1]}")

    def records(self, topic, **consumer_options):
        async def read():
            async with kafka.open_reader(self.settings, topic, fetch_max_wait_ms=10, **consumer_options) as reader:
                return [record async for records in reader.read_to() for record in records]

        return run_apart(read())

    def decisions(self):
        return [json.loads(record.value) for record in self.records(self.topics.decisions)]

    def has_open_transaction(self):
        """Whether the decisions topic holds records that are neither committed nor aborted."""

        async def end(isolation):
            options = {"isolation_level": isolation, "fetch_max_wait_ms": 10, "max_partition_fetch_bytes": 1}
            async with kafka.open_reader(self.settings, self.topics.decisions, **options) as reader:
                return await reader.end()

        return run_apart(end("read_uncommitted")) > run_apart(end("read_committed"))

    def described(self, topic):
        return wait_until(lambda: self.administer(lambda admin: configs.describe(client_of(admin), [topic])).get(topic))

    def configure(self, topic, changes):
        for key, value in changes.items():
            assert not self.administer(lambda admin, k=key, v=value: configs.alter(client_of(admin), topic, k, v))
        wait_until(lambda: self.described(topic).configs.items() >= changes.items())

    def delete_records(self, topic, before):
        """What retention does."""
        self.administer(lambda admin: admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(before)}))

    def delete_topics(self, *topics):
        self.administer(lambda admin: admin.delete_topics(list(topics)))
        wait_until(lambda: not set(topics) & set(self.administer(lambda admin: admin.list_topics())))

    def assert_sound(self):
        """Every command is decided exactly once, no invariant is broken, and deciding again gives the same."""
        report = audit_pool(self.settings, views=False)
        assert not report.faults and not report.undecided, report
        with PoolLog(self.settings) as log:
            difference = verify(self.name, log.commands(), log.decisions()).difference
        assert difference is None, difference

    def administer(self, call):
        async def administer():
            async with kafka.started(new_admin(self.settings), self.settings) as admin, kafka.answered(self.settings):
                return await call(admin)

        return run_apart(administer())
