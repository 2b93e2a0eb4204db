"""Upgrades from the last release. They take minutes and need the repository's history, so `make upgrade` runs them."""

import json
from contextlib import ExitStack

import pytest

from allotter.settings import Settings
from allotter_services.core.engine import VERSION
from tests.allocator.driving import Allocator, Pool, command, host, kind_of, release, request
from tests.chaos.deployment import patiently
from tests.chaos.run import check
from tests.chaos.witness import Witness
from tests.chaos.workload import Stream
from tests.local.stacks import launch, variables_of
from tests.support.cli import json_lines, run_cli
from tests.support.pools import private_settings
from tests.upgrade.release import ENGINE, unpack_release

BUSY = 400  # commands, by when the chaos workload has filled its cluster and work waits


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"))


def holdings(variables, sequence):
    def current():
        listed = json.loads(run_cli("allocations", "--json", env=variables, check=False).stdout or "{}")
        return listed.get("sequence") == int(sequence) and listed["allocations"]

    return {it["name"]: (it["allocation_id"], it["queue"], it["members"]) for it in patiently(current, "the views")}


def test_a_stack_that_the_release_wrote_opens_whole_and_goes_on(released, tmp_path):
    folder, first = tmp_path / "stack", request("first", queue="a", resources={"gpu": 1}, lease="1h")
    with launch(tmp_path / "old.log", "up", "--dir", folder, ALLOTTER_SNAPSHOT_INTERVAL="1", **released) as stack:
        variables = variables_of(stack, folder)
        pool = Pool(Settings(kafka=variables["ALLOTTER_KAFKA"], redis=variables["ALLOTTER_REDIS"]))
        replies = pool.ask(
            command("pool.configure", queues={"default": {}, "a": {"guarantee": {"gpu": 1}}}),
            host("n1", cpu=8, gpu=2, gpu_memory="16Gi"),
            host("n2", cpu=8),
            command("reservation.create", name="kept", host="n2", role="ads", resources={"cpu": 2}),
            first,
            request("share", resources={"gpu": 0.5}),
            request("gang", count=2, max_per_host=1),
            request("waiter", resources={"gpu": 1}),
        )
        assert list(map(kind_of, replies[-4:])) == [*["allocation.granted"] * 3, "allocation.queued"]
        patiently(lambda: "wrote a snapshot" in (folder / "allocator.log").read_text(), "a snapshot")
        (last,) = pool.ask(command("host.drain", name="n2"))
        held, log = holdings(variables | released, last["id"]), pool.decisions()
        assert {decision["engine"] for decision in log} == {ENGINE} and len(held) == 3

    with launch(tmp_path / "new.log", "up", "--dir", folder) as stack:
        assert variables_of(stack, folder).items() >= variables.items()
        assert json_lines(run_cli("export", "decisions", env=variables).stdout) == log
        assert holdings(variables, last["id"]) == held
        again, renewed, drained, _ = pool.ask(
            first,
            command("allocation.renew", name="first"),
            request("late", where={"hosts": ["n2"]}, wait=False),
            release("share"),
        )
        assert again["data"]["reason"]["first_reply"] == held["first"][0]
        assert (kind_of(renewed), kind_of(drained)) == ("allocation.renewed", "allocation.denied")
        last = pool.decisions()[-1]
        assert (kind_of(last), last["subject"], last["engine"]) == ("allocation.granted", "waiter", VERSION)
        assert "refused a snapshot" not in (folder / "allocator.log").read_text()
        run_cli("audit", env=variables)
        run_cli("replay", "--verify", env=variables)
        run_cli("request", "from-an-old-client", "cpu=1", env=variables | released)


def test_a_rolling_upgrade_under_load_loses_nothing(released, kafka_address, redis_url, services, tmp_path):
    """With two pools, each allocator owns one, so for a while the release stands by for this version."""
    with ExitStack() as stack:
        settings = stack.enter_context(private_settings(kafka_address, redis_url))
        pools = [Pool(settings, name).create() for name in ("a", "b")]
        old = [Allocator(settings, tmp_path, "--snapshot-interval", 5, env=released, session=None) for _ in "ab"]
        for allocator in old:
            stack.enter_context(allocator)
        projector = services.start("projector", settings=settings, env=released)
        witnesses = [stack.enter_context(Witness(pool.settings)) for pool in pools]
        streams = [stack.enter_context(Stream(pool.settings, seed, pause=0.2)) for seed, pool in enumerate(pools)]

        def await_decisions(commands):
            for stream, witness in zip(streams, witnesses, strict=True):
                patiently(lambda w=witness, due=stream.last_offset + commands: w.decided_offset > due, "decisions")

        await_decisions(BUSY)
        for allocator in old:
            allocator.stop()
            stack.enter_context(Allocator(settings, tmp_path, session=None))
            await_decisions(BUSY // 4)
        projector.stop()
        services.start("projector", settings=settings)
        await_decisions(BUSY // 4)

        for pool, stream, witness in zip(pools, streams, witnesses, strict=True):
            stream.end()
            patiently(lambda w=witness, s=stream: w.decided_offset >= s.last_offset, "the last command's decisions")
            check(pool.settings, stream.acknowledged, list(witness.seen))
            assert (witness.seen[0]["engine"], witness.seen[-1]["engine"]) == (ENGINE, VERSION)
