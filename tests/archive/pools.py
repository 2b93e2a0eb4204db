"""Pools whose logs are written with no allocator, and the command line on them."""

import inspect
import io
import random
from contextlib import contextmanager
from itertools import count

import pytest
from typer.testing import CliRunner

from allotter import kafka
from allotter.archive import open_archive
from allotter.envelope import encode, read_record
from allotter_services.archive.archiver import archive_pool
from allotter_services.archive.backup import back_up
from allotter_services.cli.main import app
from allotter_services.codec.engine import Engine
from tests.allocator.driving import Pool, host, release, request
from tests.support.pools import run_apart

NOW = 2**62  # as a cutoff, it keeps only the last command in Kafka


def jobs(first, last):
    """Each runs or waits for a while."""
    for number in range(first, last):
        yield request(f"job-{number}", resources={"gpu": random.Random(number).choice([0.5, 1, 2])})
        if number >= 5:
            yield release(f"job-{number - 5}")


def hosts():
    return [host(name, gpu=2) for name in ("n1", "n2")]


class Killed(BaseException):
    pass


@contextmanager
def killed_after(owner, name, calls=1):
    """The block must die, just after so many calls of this function have taken effect."""
    function, made = getattr(owner, name), count(1)

    def finish(result):
        if next(made) == calls:
            raise Killed
        return result

    async def awaited(*arguments, **named):
        return finish(await function(*arguments, **named))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        is_async = inspect.iscoroutinefunction(function)
        patch.setattr(owner, name, awaited if is_async else lambda *arguments: finish(function(*arguments)))
        yield


class Written(Pool):
    def __init__(self, settings, name=None):
        super().__init__(settings, name)
        self.engine = Engine(self.name)

    def decide(self, *commands):
        """Sends these commands, and commits the decisions on all that are undecided as an allocator would."""
        self.send(*commands, key=None)
        decisions = []
        for record in self.records(self.topics.commands):
            if record.offset > self.engine.ledger.offset:
                decisions += self.engine.decide(
                    read_record(record.value, record.headers, record.offset, record.timestamp)
                )
        self.transact(self.topics.decisions, (map(encode, decisions), True))
        return self

    def transact(self, topic, *transactions):
        """Each is some values, and whether it commits."""

        async def write():
            producer = kafka.new_producer(self.settings, transactional_id=self.name, retry_backoff_ms=10)
            async with kafka.started(producer, self.settings):
                for values, commits in transactions:
                    await producer.begin_transaction()
                    for sent in [await producer.send(topic, value) for value in values]:
                        await sent
                    await (producer.commit_transaction() if commits else producer.abort_transaction())
            async with kafka.open_reader(self.settings, topic, fetch_max_wait_ms=10) as reader:
                reader.seek(last := sent.result().offset)
                async for _ in reader.read_to(last + 2):  # until the marker is there
                    pass

        run_apart(write())

    def archive(self, url, cutoff=NOW, segment_bytes=3000):
        return archive_pool(self.settings, str(url), cutoff, segment_bytes=segment_bytes)

    def opened_archive(self):
        return run_apart(open_archive(self.settings))

    def backup(self):
        back_up(self.settings, file := io.BytesIO())
        return file.getvalue()

    def run(self, *arguments, status=0, **options):
        """Runs the command line in this process. An AllotterError is raised as it is."""
        names = ("kafka", "redis", "pool", "topic_prefix")
        env = {f"ALLOTTER_{name.upper()}": getattr(self.settings, name) for name in names} | options.pop("env", {})
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    def exports(self):
        return [self.run("export", log).stdout for log in ("commands", "decisions")]

    def kafka_ids(self):
        return [int(decision["id"]) for decision in self.decisions()]
