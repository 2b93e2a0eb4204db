import asyncio
import re
import signal
import subprocess
import sys

import psutil
import pytest

import allotter
from allotter import AllotterError, Client, NoSuchPool, Settings, TimedOut, Unreachable, kafka
from allotter.commands import Request, Tick, UpdateInventory
from tests.support.cli import nowhere
from tests.support.servers import bootstrap, kafka_cluster
from tests.support.services import Services
from tests.support.waiting import PATIENCE, eventually

CALLS = {
    "publish": lambda client: client.publish([Tick()]),
    "submit": lambda client: client.submit(Tick()),
    "lease": lambda client: client.lease(Request(name="job")).__aenter__(),
    "follow": lambda client: anext(client.follow()),
    "group": lambda client: anext(client.follow(group="readers")),
    "position": lambda client: client.position(),
}


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, allotter; print(*{'numpy', 'faust', 'aiokafka', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_every_public_name_exists():
    assert [getattr(allotter, name).__name__ for name in allotter.__all__] == allotter.__all__


@pytest.mark.parametrize("call", CALLS)
async def test_an_unreachable_kafka_is_named(call):
    async with Client(nowhere()) as client:
        with pytest.raises(Unreachable, match=nowhere().kafka):
            await CALLS[call](client)


@pytest.mark.parametrize("attributes", [{"id": ""}, {"id": "x" * 2000}, {"source": "x" * 2000}])
async def test_a_command_whose_reply_could_not_be_found_is_not_sent(attributes):
    async with Client(nowhere()) as client:
        with pytest.raises(AllotterError, match=f"needs '{next(iter(attributes))}'"):
            await client.submit(Tick(), **attributes)


async def test_a_missing_pool_is_named_and_the_client_works_once_it_exists(settings):
    async with Client(settings) as client:
        for call in CALLS.values():
            with pytest.raises(NoSuchPool, match=f"allotter pool create {settings.pool}"):
                await call(client)
        assert await kafka.list_pools(settings) == []

        assert [await kafka.create_pool(settings) for _ in range(2)] == [True, False]
        assert await kafka.list_pools(settings) == [settings.pool]
        assert await client.publish([Tick(), Tick()]) == [0, 1]
        with pytest.raises(TimedOut, match="is an allocator running"):
            await client.submit(Tick(), timeout=0.2)


async def test_a_frozen_kafka_hangs_no_call_warns_holders_and_ends_commands_until_it_thaws(tmp_path):
    with kafka_cluster(tmp_path) as (broker,), Services(Settings(kafka=bootstrap([broker])), tmp_path) as services:
        settings = Settings(kafka=bootstrap([broker]))
        await kafka.create_pool(settings)
        services.start("allocator")
        async with asyncio.timeout(2 * PATIENCE), Client(settings) as holder:
            await holder.submit(UpdateInventory(name="n1", resources={"cpu": 2}), timeout=None)
            script = "trap '' TERM; echo run $ALLOTTER_RESTARTS is $$; exec sleep 600"
            runner = services.start("run", "cpu=1", "--host=n1", "--lease=4s", "--requeue", "--", "sh", "-c", script)
            command = psutil.Process(int((await eventually(lambda: re.search(r"run 0 is (\d+)", runner.output())))[1]))
            async with holder.lease(Request(name="job", resources={"cpu": 1}, lease="2s")) as lease:
                async with Client(settings) as caller:
                    await caller.submit(Tick())
                    broker.process.send_signal(signal.SIGSTOP)
                    with pytest.raises(Unreachable, match=settings.kafka):
                        await caller.submit(Tick(), timeout=3)
                await lease.revoking.wait()
                assert not lease.ended.is_set()
                await eventually(lambda: not command.is_running())
                assert "the pool cannot be reached" in runner.output()

                broker.process.send_signal(signal.SIGCONT)
                await eventually(lambda: not lease.revoking.is_set())
                await eventually(lambda: "run 1 is" in runner.output())
