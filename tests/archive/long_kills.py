"""`make archive`: real processes under `kill -9` beside a pool at work, with the archive in a folder or on S3."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from threading import Event

import pytest

from allotter import BlockingClient, kafka
from allotter_services.history import name_index
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.archive.pools import Written, hosts, jobs
from tests.support.cli import ALLOTTER, environment, json_lines
from tests.support.pools import run_apart
from tests.support.programs import on_path
from tests.support.waiting import wait_until

KILLS = 8
# As `allotter archive URL --keep 0` in a loop, with small segments so that a kill has many steps to land in.
ARCHIVER = """
import sys, time
from allotter import Settings
from allotter_services.archive.archiver import archive_pool
print("started", flush=True)
while True:
    archive_pool(Settings(), sys.argv[1], int(time.time() * 1000), segment_bytes=100_000)
"""


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "archive")


@pytest.fixture
def s3(tmp_path, monkeypatch):
    import s3fs

    keys = {"accessKey": "test", "secretKey": "test-secret"}
    identities = {"identities": [{"name": "test", "credentials": [keys], "actions": ["Admin"]}]}
    (tmp_path / "s3.json").write_text(json.dumps(identities))
    ports = {
        f"{part}.port{kind}": claim_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    flags = ports | {"ip": LOOPBACK, "ip.bind": LOOPBACK, "dir": tmp_path, "s3.config": tmp_path / "s3.json"}
    flags |= {"s3": "true", "s3.port.iceberg": 0, "master.telemetry": "false", "master.volumeSizeLimitMB": 64}
    variables = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": LOOPBACK,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    command = [on_path("weed"), "server", *(f"-{name}={value}" for name, value in flags.items())]
    server = Child("weed", command, tmp_path / "weed.log", environment())
    server.start()
    try:
        server.wait_until(lambda: "Start Seaweed S3 API Server" in server.output())
        s3fs.S3FileSystem().mkdir("archives")
        yield "s3://archives/allotter"
    finally:
        server.kill()


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_nothing_is_lost_when_archivers_overlap_and_are_killed(place, request, served_settings, tmp_path):
    url, pool, done = request.getfixturevalue(place), Written(served_settings, place).create(), Event()
    chance, numbers = random.Random(0), count()

    def start():
        log = tmp_path / f"archiver-{next(numbers)}.log"
        child = Child("archiver", [sys.executable, "-c", ARCHIVER, url], log, environment(pool.settings))
        child.start()
        return child

    def send():
        commands, offsets = jobs(0, 10**9), pool.send(*hosts())
        while not done.wait(0.5):
            offsets += pool.send(*islice(commands, 20))
        return offsets

    async def beginning():
        async with kafka.open_reader(pool.settings, pool.topics.decisions) as reader:
            return await reader.beginning()

    with ThreadPoolExecutor() as threads:
        sending, archivers = threads.submit(send), [start(), start()]
        try:
            for _ in range(KILLS):
                victim, before = archivers[0], run_apart(beginning())
                victim.wait_until(
                    lambda victim=victim, before=before: victim.output() and run_apart(beginning()) > before
                )
                time.sleep(2 * chance.random())
                assert victim.output() == "started\n"
                archivers.pop(0).kill()
                archivers.append(start())
            pool.run("backup", tmp_path / "backup")
            pool.run("audit", "--no-views")
        finally:
            done.set()
            for archiver in archivers:
                archiver.kill()

    offsets = sending.result()
    with BlockingClient(pool.settings) as client:
        replies = (int(decision["causeoffset"]) for decision in client.follow() if decision["reply"])
        assert list(islice(replies, len(offsets))) == offsets
    assert pool.kafka_ids()[0] > 1 and pool.run("history", "job-0").stdout and pool.run("state", "--at", 50).stdout
    archive = pool.opened_archive()
    assert len(name_index.segments_with(archive, "job-0")) <= 2 < archive.count
    pool.assert_sound()
    assert_restores_though_killed(pool, tmp_path)
    print(f"{len(offsets)} commands, {archive.count} segments")


def assert_restores_though_killed(pool, folder):
    copy = Written(pool.settings, f"{pool.name}-copy").create()
    restoring = Child(
        "restore", [*ALLOTTER, "restore", str(folder / "backup")], folder / "log", environment(copy.settings)
    )
    restoring.start()
    wait_until(lambda: copy.records(copy.topics.decisions))
    restoring.kill()
    assert "Restored" not in restoring.output()
    copy.run("restore", folder / "backup")

    restored, original = (
        [(it["id"], it["time"], it["data"]) for it in json_lines(each.exports()[1])] for each in (copy, pool)
    )
    assert restored and restored == original[: len(restored)]
