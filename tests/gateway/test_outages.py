from contextlib import aclosing, asynccontextmanager

import httpx
import pytest

from allotter_services.gateway.app import create_app
from allotter_services.gateway.pools import Pools
from allotter_services.local.servers import Redis
from allotter_services.views.reader import Views
from tests.gateway.stack import Gateway, refusal
from tests.support.cli import nowhere, run_cli

TICK = {"type": "allotter.clock.tick"}


@asynccontextmanager
async def in_process(settings):
    """A gateway that skips the check of its servers at the start, as one does that has since lost them."""
    async with Views(settings) as views, aclosing(Pools(settings, views)) as pools:
        transport = httpx.ASGITransport(create_app(pools, tokens=None))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            yield client


def assert_unreachable(response, address):
    assert refusal(response) == (503, "unreachable")
    assert address in response.json()["message"]
    assert "\n" not in response.json()["message"]


async def test_without_kafka_commands_fail_in_one_line_and_views_go_on(gateway, stack_settings):
    async with in_process(stack_settings.model_copy(update={"kafka": nowhere().kafka})) as client:
        assert_unreachable(await client.post("/v1/pools/main/commands", json=TICK), nowhere().kafka)
        for path in ("/v1/pools/main/decisions", "/v1/pools", "/readyz"):
            assert_unreachable(await client.get(path), nowhere().kafka)
        assert (await client.get("/v1/pools/main/capacity")).is_success
        assert (await client.get("/healthz")).is_success


def test_without_redis_views_fail_in_one_line_and_commands_go_on(gateway, stack_settings, services, tmp_path):
    with Redis(tmp_path / "redis") as redis:
        caller = Gateway(services, settings=stack_settings.model_copy(update={"redis": redis.url})).ready().as_()
        assert refusal(caller.get(f"{caller.root}/capacity")) == (503, "no_view")
        redis.kill()
        for path in (f"{caller.root}/capacity", f"{caller.root}/map", "/readyz"):
            assert_unreachable(caller.get(path), f":{redis.port}")
        assert caller.decide("clock.tick")["reply"]
        redis.start()
        redis.wait_ready()
        assert caller.get("/readyz").is_success


async def test_without_an_allocator_the_caller_learns_the_id_to_retry_with(settings, pool):
    async with in_process(settings) as client:
        named = await client.post(f"/v1/pools/{pool}/commands?timeout=1", json=TICK | {"id": "mine"})
        unnamed = await client.post(f"/v1/pools/{pool}/commands?timeout=1", json=TICK)
    assert refusal(named) == refusal(unnamed) == (504, "no_reply")
    assert named.json()["id"] == "mine" != unnamed.json()["id"]


async def test_a_view_that_does_not_catch_up_says_where_it_is(gateway, stack_settings, monkeypatch):
    monkeypatch.setattr("allotter_services.gateway.routes.views._CATCH_UP_SECONDS", 0.1)
    async with in_process(stack_settings) as client:
        assert refusal(await client.get("/v1/pools/main/capacity?at_least=1000000")) == (412, "view_behind")


def test_a_signal_ends_open_streams_and_stops_it_cleanly(gateway, stack_settings, services):
    stopping = Gateway(services, settings=stack_settings).ready()
    caller = stopping.as_()
    with caller.stream("GET", f"{caller.root}/decisions?from=1&subject=n1") as response:
        lines = response.iter_lines()
        assert any(line.startswith("data: ") for line in lines)
        stopping.child.stop()
        assert "event: problem" not in lines  # this reads to the end, and would raise if the stream were cut
    assert stopping.child.process.returncode == 0
    assert '"level":"error"' not in stopping.child.output()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], nowhere().kafka),
        (["--host", "192.0.2.1"], "needs --tokens"),  # an address kept for documentation, which no machine has
        (["--tokens", "absent.yaml"], "cannot read absent.yaml"),
        (["--tls-cert", "absent.pem"], "cannot read absent.pem"),
        (["--tls-cert", __file__], "as PEM"),
        (["--tls-key", "key.pem"], "needs --tls-cert"),
    ],
    ids=["no servers", "off loopback without tokens", "no tokens file", "no certificate", "no PEM", "a key alone"],
)
def test_it_refuses_to_start_in_one_line(arguments, cause):
    result = run_cli("gateway", "--port", 0, *arguments, check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line
