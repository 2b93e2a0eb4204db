"""The Python client with a gateway and a token, and a Kafka and a Redis that refuse every connection."""

import asyncio
from contextlib import aclosing

import pytest
from pydantic import SecretStr

from allotter import (
    AllotterError,
    BlockingClient,
    Client,
    Denied,
    Forbidden,
    NoSuchPool,
    Rejected,
    TimedOut,
    Unreachable,
)
from allotter.commands import Explain, Release, Request, Tick, UpdateInventory
from tests.gateway.stack import Gateway, write_tokens
from tests.support.cli import nowhere
from tests.support.waiting import eventually

CPU = {"cpu": 1}


@pytest.fixture
async def bob(gateway):
    async with Client(gateway.settings_of("bob")) as client:
        yield client


@pytest.fixture
async def ops(gateway):
    async with Client(gateway.settings_of("ops")) as client:
        yield client


async def state_of(client, name):
    try:
        return (await client.submit(Explain(name=name)))["data"]["state"]
    except Rejected:
        return None


async def test_replies_and_refusals_are_as_with_kafka(bob, name):
    grant = await bob.request(Request(name=name, resources=CPU), id=name)
    assert (grant.decision["causeid"], grant.decision["causesource"]) == (name, "/gateway/bob")
    assert (await bob.request(Request(name=name, resources=CPU), id=name)).decision == grant.decision
    with pytest.raises(Rejected, match="name_in_use"):
        await bob.request(Request(name=name, resources=CPU), id=name, source="/another producer")
    with pytest.raises(Denied):
        await bob.request(Request(name=f"{name}-2", resources={"cpu": 5000}, wait=False))
    with pytest.raises(Forbidden, match="may not send"):
        await bob.submit(Tick())


async def test_a_request_waits_for_its_grant(bob, ops, name):
    name += "\u2028/?&é"
    queued = asyncio.Event()
    request = Request(name=name, resources=CPU, where={"traits": ["AWAITED"]})
    with pytest.raises(TimedOut):
        await bob.request(request, id="awaited", timeout=0.3)
    waiting = asyncio.create_task(bob.request(request, id="awaited", on_queued=lambda _: queued.set()))
    await queued.wait()
    await ops.submit(UpdateInventory(name="awaited", resources=CPU, traits=["AWAITED"]))
    assert (await waiting).members[0]["host"] == "awaited"


async def test_publishing_keeps_the_order_across_batches_and_following_sees_it_all(gateway):
    async with Client(gateway.settings_of("ops", "other")) as client:
        start = await client.position() + 1
        offsets = await client.publish({"type": Tick.TYPE, "id": f"in-order-{at}"} for at in range(1010))
        async with aclosing(client.follow(start)) as decisions:
            seen = [await anext(decisions) for _ in offsets]
    assert [(each["causeid"], int(each["causeoffset"])) for each in seen] == [
        (f"in-order-{at}", offset) for at, offset in enumerate(offsets)
    ]


async def test_following_may_start_beyond_the_log_but_not_in_a_group(ops):
    start = await ops.position() + 2
    async with aclosing(ops.follow(start)) as decisions:
        first, _ = await asyncio.gather(anext(decisions), ops.publish([Tick(), Tick()]))
    assert first["id"] == str(start)
    with pytest.raises(AllotterError, match="needs Kafka"):
        await anext(ops.follow(group="mine"))


def test_a_blocking_lease_is_renewed_and_released(gateway, name):
    with BlockingClient(gateway.settings_of("bob"), source="/notebooks") as client:
        with client.lease(Request(name=name, resources=CPU, lease="1s")) as lease:
            later = client.follow(int(lease.decision["id"]))
            assert any(each["type"].endswith(".renewed") and each["subject"] == name for each in later)
        assert any(each["type"].endswith(".released") and each["subject"] == name for each in later)


async def test_a_lease_never_releases_a_namesake_of_the_same_token(bob, name):
    request = Request(name=name, resources=CPU)
    await bob.request(request)
    with pytest.raises(Rejected, match="name_in_use"):
        async with bob.lease(request):
            pass
    with pytest.raises(TimedOut):
        async with bob.lease(request, timeout=0.001):
            pass
    assert await state_of(bob, name) == "granted"


@pytest.mark.parametrize("timeout", [0.001, 0.005, 0.5])
async def test_a_timeout_withdraws_the_request_whether_or_not_its_reply_came(bob, name, timeout):
    with pytest.raises(TimedOut):
        async with bob.lease(Request(name=name, resources={"cpu": 5000}), timeout=timeout):
            pass
    assert await state_of(bob, name) is None


async def test_a_holder_hears_what_was_decided_while_its_gateway_was_away(
    ops, stack_settings, services, tmp_path, name
):
    own = Gateway(services, "--tokens", write_tokens(tmp_path / "tokens.yaml"), settings=stack_settings).ready()
    async with Client(own.settings_of("bob")) as bob, bob.lease(Request(name=name, resources=CPU)) as lease:
        await eventually(lambda: "allotter_gateway_streams 1.0" in own.as_("ops").get("/metrics").text)
        own.child.kill()
        await ops.submit(Release(name=name))
        own.child.start()
        await eventually(lease.ended.is_set)
        assert lease.reason["message"] == "/gateway/ops released it"


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"token": SecretStr("x" * 20)}, Forbidden, "does not know this token"),
        ({"token": SecretStr("two\nlines")}, AllotterError, "^setting token: should be ASCII"),
        ({"pool": "absent"}, NoSuchPool, "absent"),
        ({"gateway": "localhost:8080"}, AllotterError, "write a URL"),
        ({"gateway": f"http://{nowhere().kafka}"}, Unreachable, f"{nowhere().kafka} does not answer"),
    ],
    ids=["unknown token", "broken token", "no pool", "no scheme", "no gateway"],
)
async def test_a_wrong_setting_is_named_at_once(gateway, change, error, cause):
    async with Client(gateway.settings_of("ops").model_copy(update=change)) as client:
        with pytest.raises(error, match=cause):
            await client.submit(Tick())
